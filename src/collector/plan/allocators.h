/* Probes on malloc, free and their kin, from which the agent keeps its map of the heap. */
#pragma once

#include "collector/plan/planner.h"

void allocators_plan(struct planner *planner);
