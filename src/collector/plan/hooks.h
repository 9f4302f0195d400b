/* The agent's own probes, by which it follows libraries, exec, exit and unmapping. */
#pragma once

#include "collector/plan/planner.h"

void hooks_plan(struct planner *planner);
