/* Works out where this module keeps the count of a spec's type. */
#pragma once

#include "collector/plan/planner.h"

/* Fills LAYOUT. Returns the member that the debug info has for the count, or NULL. */
struct counter *section_layout(struct planner *planner, struct section *section,
			       struct probe_type *layout);
