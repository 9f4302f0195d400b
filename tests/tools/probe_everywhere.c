/*
 * refcnt-collect, with probes that do nothing at the instructions of every module but the
 * loader and the agent.
 * A program that behaves differently under it has been harmed by patching. It must lie beside
 * refcnt-agent.so and presets, and needs an empty cache for each choice of these variables:
 *
 *	PROBE_ONE_IN	probe one instruction in so many, chosen at random; by default all
 *	PROBE_SEED	of that choice
 *	PROBE_OWN	if set, leave the system's libraries alone
 *	PROBE_LOG	a file that gets a line for each module: functions, probes wanted, probes
 *placed
 */
/* NOLINTBEGIN(bugprone-suspicious-include): the analyzer has functions of the same names. */
#include "collector/main.c"
#include "collector/options.c"
/* NOLINTEND(bugprone-suspicious-include) */
#include "collector/plan/annotations.h"

static unsigned long setting(const char *name)
{
	return strtoul(getenv(name) ?: "1", NULL, 10);
}

static void sites_choose(const struct code *code, site_vec *sites)
{
	unsigned long one_in = setting("PROBE_ONE_IN") ?: 1, seed = setting("PROBE_SEED");
	auto_vec insn_vec insns = { 0 };

	vec_for_each(function, &code->functions)
		code_decode(code, function->start, function->end, &insns);
	vec_for_each(insn, &insns) {
		uint64_t random = hash_bytes(&insn->vaddr, sizeof(insn->vaddr), seed) >> 8;
		bool is_after = insn->flow == FLOW_NEXT && random & 1;

		if ((random >> 1) % one_in == 0 && insn->op != INSN_PADDING &&
		    insn->op != INSN_LANDING)
			vec_push(sites, { .vaddr = insn->vaddr,
					  .when = is_after ? WHEN_AFTER : WHEN_BEFORE });
	}
}

static bool is_agent(struct binary *binary)
{
	vec_for_each(symbol, binary_symbols(binary))
		if (!strcmp(symbol->name, "probe_fire"))
			return true;
	return false;
}

/* Takes the place of the planner's step of this name, which the linker then leaves out. */
void annotations_plan(struct planner *planner)
{
	static const struct probe never_fires = {
		.kind = PROBE_TAG_KEPT,
		.subject.base = BASE_NONE,
		.conditions = { { .tested.base = BASE_NONE, .comparison = IF_NOT_EQUAL } },
	};
	auto_vec site_vec sites = { 0 };
	auto_vec byte_vec image = { 0 };
	size_t placed = 0;

	/* These two are running while they would be patched. */
	if (planner->code.is_loader || is_agent(planner->code.binary) ||
	    (getenv("PROBE_OWN") && planner->request->is_system))
		return;
	sites_choose(&planner->code, &sites);
	/* A trial run, so that the collector has few sites to complain about. */
	sites_place(&planner->code, &sites, NULL, 0, &image);
	vec_for_each(site, &sites) {
		if (site->is_placed)
			probe_instruction(planner, site->vaddr, site->when, never_fires);
		placed += site->is_placed;
	}

	FILE *log = fopen(getenv("PROBE_LOG") ?: "/dev/null", "ae");

	if (log) {
		fprintf(log, "%zu %zu %zu\n", planner->code.functions.count, sites.count, placed);
		fclose(log);
	}
}
