/* Probes the allocator, wherever it is. */
#include "collector/plan/planner.h"

void allocators_plan(struct planner *planner)
{
	uint32_t function;

	/* Any module may bring the allocator. Others that define free only pass it on. */
	if (code_export_find(&planner->code, "malloc") &&
	    (function = code_export_find(&planner->code, "free")))
		probe_entry(planner, function,
			    (struct probe){ .kind = HOOK_FREE, .subject.base = RDI });
}
