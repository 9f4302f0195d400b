/* Finds the system calls that the agent must follow, wherever a module makes them itself. */
#pragma once

#include "collector/plan/planner.h"

void system_calls_plan(struct planner *planner);
