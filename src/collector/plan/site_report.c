/* Tells the plan which probes were placed, and notes those that could not be. */
#include "collector/plan/site_report.h"

#include "common/code/targets.h"

enum {
	NAMES_MAX = 8
};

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

static const char *function_name(const struct planner *planner, uint32_t vaddr)
{
	const struct symbol *symbol = binary_symbol_find(planner->code.binary, vaddr);

	return symbol ? symbol->name : "a function";
}

/* Names the first few of the functions that hold VADDRS, which are sorted. The caller frees it. */
static char *functions_name(const struct planner *planner, const u32_vec *vaddrs)
{
	const struct function *previous = NULL;
	char *text = NULL;
	size_t count = 0;

	vec_for_each(vaddr, vaddrs) {
		const struct function *function = code_function_find(&planner->code, *vaddr);

		if (count && function == previous)
			continue;
		previous = function;
		if (count++ >= NAMES_MAX)
			continue;

		auto_free char *before = text;

		text = xasprintf("%s%s%s at 0x%x", before ?: "", before ? ", " : "",
				 function_name(planner, *vaddr), *vaddr);
	}
	if (count <= NAMES_MAX)
		return text;

	auto_free char *first = text;

	return xasprintf("%s and %zu more functions", first, count - NAMES_MAX);
}

static void gap_sum_up(struct planner *planner, const char *what, const u32_vec *vaddrs)
{
	auto_free char *names = functions_name(planner, vaddrs);

	if (names)
		planner_gap(planner, GAP_CODE, false, "%s: %s", what, names);
}

/*
 * A count that changes in such code shows as an unseen change at its next event. The system's
 * libraries have data among their code, which matters only in a function that has a probe.
 */
static void undecoded_describe(struct planner *planner)
{
	auto_vec u32_vec vaddrs = { 0 };
	const site_vec *sites = &planner->sites;
	bool is_all_wanted = !planner->request->is_system && planner->plan->has_debug_info;

	if (!is_all_wanted && !sites->count)
		return;
	vec_for_each(function, &planner->code.functions) {
		uint32_t vaddr =
			targets_fragment(code_targets(&planner->code), function)->undecoded;
		size_t site = vec_partition(sites, it->vaddr < function->start);

		if (vaddr && (is_all_wanted ||
			      (site < sites->count && sites->items[site].vaddr < function->end)))
			vec_push(&vaddrs, vaddr);
	}
	gap_sum_up(planner,
		   "cannot decode an instruction, so the rest of its function is not probed",
		   &vaddrs);
}

static const char *obstacle(struct planner *planner, const struct site *site)
{
	const struct function *function = code_function_find(&planner->code, site->vaddr);

	if (!function)
		return "its extent is unknown";
	return targets_fragment(code_targets(&planner->code), function)->undecoded
		       ? "it has an instruction that refcnt cannot decode"
		       : "there is no safe place for a jump";
}

void sites_describe(struct planner *planner)
{
	auto_vec u32_vec weak = { 0 };
	auto_vec u32_vec checks = { 0 };

	undecoded_describe(planner);
	vec_for_each(site, &planner->sites) {
		const struct probe *probe = &site->probe;
		const struct symbol *symbol =
			binary_symbol_find(planner->code.binary, probe->vaddr);
		bool is_weak = !probe->type && probe_is_write(probe->kind);
		bool is_check = probe_is_entry_check(probe->kind);

		if (site->is_placed) {
			if (action_of(probe))
				vec_push(&planner->plan->probes,
					 { xstrdup(symbol ? symbol->name : ""), site->vaddr,
					   probe->type, action_of(probe),
					   probe->flags | (is_weak ? SITE_WEAK : 0) |
						   (is_check ? SITE_SUSPECT : 0) });
		} else if (is_weak || is_check) {
			/* No loss: another probe sees the change, or it shows as unseen. */
			u32_vec *unplaced = is_weak ? &weak : &checks;

			vec_push(unplaced, site->vaddr);
		} else {
			planner_gap(planner, GAP_CODE, !(probe->flags & SITE_GUESSED),
				    "%s cannot be probed at 0x%x: %s",
				    function_name(planner, probe->vaddr), site->vaddr,
				    obstacle(planner, site));
		}
	}
	gap_sum_up(planner, "a write that may be of a count cannot be probed", &weak);
	gap_sum_up(planner, "the check for a get or put of a dead object cannot be placed",
		   &checks);
}
