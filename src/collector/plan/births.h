/* Finds births in the code, for a type whose constructors have no names. */
#pragma once

#include "collector/plan/planner.h"

/* Probes where TYPE gets its first count, in any function. False if there is no such place. */
bool births_plan(struct planner *planner, uint16_t type);
