/* Reports the code of a module for which the debug info has no types. */
#pragma once

#include "collector/plan/planner.h"

void debug_gaps_find(struct planner *planner);
