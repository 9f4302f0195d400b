/* Types and probes for the macros of refcnt.h that a module uses. */
#pragma once

#include "collector/plan/planner.h"

void annotations_plan(struct planner *planner);
