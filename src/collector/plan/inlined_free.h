/* Finds the places where a destructor that the spec names was inlined. */
#pragma once

#include "collector/plan/planner.h"

/* A visitor for the survey. CONTEXT is the planner, whose inlined_frees it fills. */
void inlined_frees_find(struct typing *typing, void *context);
