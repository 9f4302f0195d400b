/* Probes the writes that the survey found. */
#pragma once

#include "collector/plan/planner.h"

/* Call it once all types are known. */
void writes_plan(struct planner *planner);
