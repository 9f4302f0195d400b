/* Picks the reference counts among the integers that the survey found. */
#pragma once

#include "collector/plan/planner.h"

/* Adds a type for each that no spec has claimed, and a note for each that it leaves out. */
void discover(struct planner *planner);
