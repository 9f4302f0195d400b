/* Lists the probes that were placed, and reports those that could not be. */
#pragma once

#include "collector/plan/planner.h"

/* Call it after sites_place. */
void sites_describe(struct planner *planner);
