/* Tells the plan which probes were placed, and notes those that could not be. */
#include "collector/plan/planner.h"

static enum action action_of(const struct probe *probe)
{
	switch (probe->kind) {
	case PROBE_ADD:
	case PROBE_SUBTRACT:
	case PROBE_SWAP:
		return ACTION_CHANGE;
	case PROBE_STORE:
	case PROBE_WRITTEN:
		return probe->is_derived ? ACTION_CHANGE : ACTION_SET;
	case PROBE_GET:
	case PROBE_BEFORE_GET:
		return ACTION_GET;
	case PROBE_PUT:
	case PROBE_LAST_PUT:
	case PROBE_BEFORE_PUT:
		return ACTION_PUT;
	case PROBE_NEW:
		return ACTION_NEW;
	case PROBE_FREE:
		return ACTION_FREE;
	case PROBE_KEEP:
		return ACTION_KEEP;
	case PROBE_CHECKPOINT:
		return ACTION_CHECKPOINT;
	default:
		return 0;
	}
}

void sites_describe(struct planner *planner)
{
	vec_for_each(site, &planner->sites) {
		const struct probe *probe = &site->probe;
		const struct symbol *symbol =
			binary_symbol_find(planner->code.binary, probe->vaddr);
		bool is_weak = !probe->type && probe->kind <= PROBE_WRITTEN;
		bool is_check = probe->kind == PROBE_BEFORE_GET || probe->kind == PROBE_BEFORE_PUT;

		/*
		 * A change that these would have seen shows as an unseen one, or is seen by a
		 * write.
		 */
		if (!site->is_placed && !is_weak && !is_check)
			planner_note(planner, !(probe->flags & SITE_GUESSED),
				     "%s cannot be probed at 0x%x: %s",
				     symbol ? symbol->name : "a function", site->vaddr,
				     code_function_find(&planner->code, site->vaddr)
					     ? "there is no room for a jump"
					     : "its extent is unknown");
		if (site->is_placed && action_of(probe))
			vec_push(&planner->plan->probes,
				 { xstrdup(symbol ? symbol->name : ""), site->vaddr, probe->type,
				   action_of(probe),
				   probe->flags | (is_weak ? SITE_WEAK : 0) |
					   (is_check ? SITE_SUSPECT : 0) });
	}
}
