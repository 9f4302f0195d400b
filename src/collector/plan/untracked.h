/* Reports reference counting that names give away and that no probe sees. */
#pragma once

#include "collector/plan/planner.h"

/* Call it once the sites of all types have been chosen. */
void untracked_find(struct planner *planner);
