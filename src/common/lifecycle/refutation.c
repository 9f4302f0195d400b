/* Judges, after a replay, whether the members that discovery chose behaved as reference counts. */
#include "common/lifecycle/tracker.h"

const char *lifecycle_type_refuted(const struct lifecycle *lifecycle, uint32_t type)
{
	const struct type_conduct *conduct = &lifecycle->conduct[type];
	unsigned flags = lifecycle->trace->types.items[type].flags;

	if (!(flags & TYPE_DISCOVERED) || !conduct->objects)
		return NULL;
	if (conduct->unseen * 3 > conduct->changes && conduct->unseen > 3)
		return "its count mostly changes in ways that are no get or put";
	if (!(flags & TYPE_DOUBTFUL))
		return NULL;
	/* If every object leaks, none falls to zero; so that refutes only what the code left open.
	 */
	if (!conduct->falls_to_zero && !(flags & TYPE_ENDS_AT_ZERO) &&
	    (!conduct->frees_at_one || (flags & TYPE_UNPROVEN && conduct->faulty_objects)))
		return "no object's count ever fell to zero";
	if ((conduct->deaths_at_zero - conduct->late_deaths) * 2 < conduct->falls_to_zero)
		return "objects live on after their count has fallen to zero";
	if (conduct->faulty_objects * 2 > conduct->objects)
		return "most objects outlive their count, or die before it";
	return NULL;
}

bool lifecycle_fault_stands(const struct lifecycle *lifecycle, uint32_t type, enum fault fault)
{
	const struct type_conduct *conduct = &lifecycle->conduct[type];
	bool is_pool = conduct->revivals * 4 > conduct->frees_at_zero;

	if (lifecycle_type_refuted(lifecycle, type))
		return false;
	if (fault == FAULT_USE_AFTER_FREE)
		return !is_pool;
	return fault != FAULT_FREED_WHILE_HELD ||
	       conduct->frees_while_held <= conduct->frees_at_zero;
}
