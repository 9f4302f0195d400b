/*
 * Plans one module: decides which types to track and which instructions to probe, and writes the
 * patches. It runs in refcnt-collect, on the file, and the result is cached by build-id.
 *
 * For a program whose struct conn has an `int refs`, and no spec, the steps do this:
 *
 *	match          finds the functions that specs and presets name: none
 *	survey         lists the stores to conn.refs: a set, three increments, a decrement
 *	annotations    adds the types of refcnt.h: none
 *	named          adds the types of specs: none
 *	discover       adds conn, since refs is named and used like a count
 *	writes         makes a site of each of the five stores
 *	untracked      notes any counting that no site will see
 *	allocators     adds sites on malloc and free, if this module has them
 *	hooks          adds the agent's own sites, as on exec and exit
 *	site           writes a patch and a trampoline for each site
 *	site_report    notes the sites for which there was no room
 *
 * The order matters. A type that an earlier step has claimed is left alone by later ones, and sites
 * at one instruction fire in the order in which they were added.
 */
#include <gelf.h>

#include "collector/plan/allocators.h"
#include "collector/plan/annotations.h"
#include "collector/plan/debug_gaps.h"
#include "collector/plan/discover.h"
#include "collector/plan/hooks.h"
#include "collector/plan/inlined_free.h"
#include "collector/plan/match.h"
#include "collector/plan/named.h"
#include "collector/plan/planner.h"
#include "collector/plan/site_report.h"
#include "collector/plan/untracked.h"
#include "collector/plan/writes.h"

static struct vaddr_range extent_of(Elf *elf, unsigned flags)
{
	struct vaddr_range extent = { UINT32_MAX, 0 };
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type != PT_LOAD || (header.p_flags & flags) != flags)
			continue;
		extent.start = MIN(extent.start, header.p_vaddr);
		extent.end = MIN(MAX(extent.end, header.p_vaddr + header.p_memsz), UINT32_MAX);
	}
	return extent;
}

/* The debug info of a distribution's libraries is large, and presets are made to do without. */
static bool wants_dwarf(const struct planner *planner)
{
	const struct plan_request *request = planner->request;

	if (planner->code.is_libc)
		return false;
	vec_for_each(section, &planner->sections) {
		bool is_users = !(section->spec->layout.flags & TYPE_PRESET);

		if (request->is_system
			    ? is_users && section->matches.count
			    : is_users ||
				      (section->matches.count &&
				       section->spec->count_source != COUNT_ABSENT) ||
				      (section->is_imported && section->spec->is_inlined))
			return true;
	}
	return request->should_discover;
}

static bool exports_preset(const struct planner *planner)
{
	vec_for_each(section, &planner->sections)
		vec_for_each(match, &section->matches)
			if (section->spec->layout.flags & TYPE_PRESET &&
			    match->call->role == ROLE_PUT && match->symbol->is_exported)
				return true;
	return false;
}

static void planner_survey(struct planner *planner)
{
	survey_typed(&planner->survey, &planner->code, &planner->index);
	if (!counters_find_headers(&planner->index.counters))
		return;
	survey_fini(&planner->survey);
	vec_fini(&planner->inlined_frees);
	survey_typed(&planner->survey, &planner->code, &planner->index);
}

static void planner_fini(struct planner *planner)
{
	vec_for_each(section, &planner->sections) {
		vec_for_each(match, &section->matches)
			vec_fini(&match->writes);
		vec_fini(&section->matches);
		vec_fini(&section->aliases);
		vec_fini(&section->inlined);
	}
	vec_fini(&planner->sections);
	vec_fini(&planner->sites);
	vec_fini(&planner->constructors);
	vec_fini(&planner->inlined_frees);
	map_fini(&planner->probed_writes);
	map_fini(&planner->atomic_types);
	survey_fini(&planner->survey);
	debug_index_fini(&planner->index);
	code_fini(&planner->code);
}

void plan_build(struct plan *plan, struct binary *binary, const struct unwind_table *unwind,
		const struct plan_request *request)
{
	struct planner planner = { .request = request,
				   .plan = plan,
				   .survey = { .visit = inlined_frees_find, .context = &planner } };

	plan->extent = extent_of(binary_elf(binary), 0);
	plan->data = extent_of(binary_elf(binary), PF_W);
	code_init(&planner.code, binary, unwind);
	vec_for_each(type, &request->spec->types)
		if (planner_wants(&planner, type->name) || type->layout.flags & TYPE_TAGGED ||
		    spec_is_helpers(type))
			vec_push(&planner.sections, { .spec = type });
	sections_match_symbols(&planner);
	plan->has_preset = exports_preset(&planner);

	bool is_typed = wants_dwarf(&planner);

	debug_index_init(&planner.index, &planner.code, is_typed ? binary_dwarf(binary) : NULL);
	plan->has_debug_info = planner.index.functions.count;
	if (is_typed && request->is_subject && !request->is_system)
		debug_gaps_find(&planner);
	sections_match_inlined(&planner);
	planner_survey(&planner);
	annotations_plan(&planner);
	sections_plan(&planner);
	if (request->should_discover)
		discover(&planner);
	writes_plan(&planner);
	untracked_find(&planner);
	/* Only the plan of the library that defines a type says where its count is read. */
	vec_for_each(section, &planner.sections)
		if (section->has_unchecked_offset)
			planner_layout(&planner, section->type)->count_width = 0;
	/* Last, so that a probe on a function such as munmap fires before the agent acts on it. */
	allocators_plan(&planner);
	hooks_plan(&planner);
	if (planner.sites.count && planner.code.has_text_relocations) {
		planner_gap(
			&planner, GAP_CODE, plan->types.count,
			"it cannot be probed, because the loader rewrites its code; link it without text relocations");
	} else {
		if (planner.sites.count)
			sites_place(&planner.code, &planner.sites, planner.constructors.items,
				    planner.constructors.count, &plan->image);
		sites_describe(&planner);
	}
	planner_fini(&planner);
}
