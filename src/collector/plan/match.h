/* Finds the functions that the spec names in one module. */
#pragma once

#include "collector/plan/planner.h"

/* Fills the matches of each section from the symbols, and notes which are imported. */
void sections_match_symbols(struct planner *planner);
/* Adds the functions that were inlined. The debug index must have been built. */
void sections_match_inlined(struct planner *planner);
