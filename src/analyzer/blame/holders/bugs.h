/* Says which causes are one bug, so that they make one finding. It never excuses a cause. */
#pragma once

#include "analyzer/blame/holders/causes.h"

/* Sets `parent` in the causes from FIRST on, which are those of the process that has POINTERS. */
void bugs_group(struct blame *blame, uint32_t first, const struct graph *pointers);
