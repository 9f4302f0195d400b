/* Types and probes for the sections of the spec. */
#pragma once

#include "collector/plan/planner.h"

/* Needs the matches and the survey. */
void sections_plan(struct planner *planner);
