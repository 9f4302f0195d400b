/*
 * Finds the code of a module that debug info gives no types for. Discovery is blind there.
 *
 * If that is the whole module, or a unit whose .dwo file is gone, the plan gets a `debug_obstacle`.
 * Single functions only get a note, since they may come from a static library or the toolchain.
 */
#include "collector/plan/debug_gaps.h"

#include <libiberty/demangle.h>

typedef VEC(struct vaddr_range) range_vec;

/* Line tables and -g1 name functions too, but give none of them a type or a prototype. */
static bool type_seek(Dwarf_Die *die, Dwarf_Die *parent, void *context)
{
	bool *is_found = context;

	(void)parent;
	*is_found = *is_found || dwarf_hasattr_integrate(die, DW_AT_type) ||
		    dwarf_hasattr_integrate(die, DW_AT_prototyped);
	return !*is_found;
}

static bool unit_has_types(struct unit *unit)
{
	bool is_found = false;

	die_walk(&unit->root, type_seek, &is_found);
	return is_found;
}

static bool lost_type_seek(Dwarf_Die *die, Dwarf_Die *parent, void *context)
{
	bool *is_found = context;
	Dwarf_Attribute reference;
	Dwarf_Die type;

	(void)parent;
	if ((dwarf_attr(die, DW_AT_signature, &reference) ||
	     dwarf_attr(die, DW_AT_type, &reference)) &&
	    reference.form == DW_FORM_ref_sig8 && !dwarf_formref_die(&reference, &type))
		*is_found = true;
	return !*is_found && dwarf_tag(die) == DW_TAG_namespace;
}

/* gcc gives each type unit of a .dwo file a section of its own, and libdw reads only the first. */
static bool unit_is_lost(struct unit *unit)
{
	uint8_t type = 0;
	bool has_lost_type = false;

	dwarf_cu_info(unit->root.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL);
	if (type == DW_UT_split_compile)
		die_walk(&unit->root, lost_type_seek, &has_lost_type);
	return type == DW_UT_skeleton || has_lost_type;
}

static void unit_ranges_add(struct planner *planner, struct unit *unit, range_vec *ranges)
{
	Dwarf_Addr base, start, end;

	/* The linker leaves the ranges of discarded functions at or near address 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit->skeleton, at, &base, &start, &end)) > 0;)
		if (start > 1 && end <= planner->plan->extent.end)
			vec_push(ranges, { start, end });
}

static bool ranges_cover(const range_vec *ranges, uint64_t vaddr)
{
	size_t after = vec_partition(ranges, it->start <= vaddr);

	return after && vaddr < ranges->items[after - 1].end;
}

/*
 * The start-up files, libgcc and the C++ library use the names that the languages reserve for
 * them. The rest are the few functions that glibc links into every program that calls them.
 */
static bool is_of_toolchain(const struct symbol *symbol)
{
	static const char *const linked_in[] = { "atexit", "at_quick_exit", "pthread_atfork" };
	const char *name = symbol->name;

	for (size_t i = 0; i < ARRAY_SIZE(linked_in); i++)
		if (!strcmp(name, linked_in[i]))
			return true;
	if (strncmp(name, "_Z", 2) != 0)
		return *name == '_' && name[1] != 'R';
	/* _ZT is a thunk, St is std::, and an ordinary name comes after its length. */
	name += 2 + strspn(name + 2, "NKLZ");
	return *name == 'T' || *name == 'S' || name[strspn(name, "0123456789")] == '_';
}

/* If the user's crates have types, the Rust code without any is the prebuilt standard library. */
static bool is_from_rustc(const struct symbol *symbol)
{
	auto_free char *demangled = cplus_demangle(symbol->name, DMGL_RUST);

	return demangled || !strcmp(symbol->name, "main") ||
	       !strncmp(symbol->name, "rust_", strlen("rust_"));
}

static char *lost_unit_describe(struct planner *planner, struct unit *unit)
{
	auto_free char *package = concat(binary_path(planner->code.binary), ".dwp", NULL);

	if (!access(package, F_OK))
		return xasprintf("its types are in %s, and this libdw cannot read a .dwp package; "
				 "keep the .dwo files",
				 lbasename(package));
	return xasprintf("%s, which has some of its types, is missing or unreadable; rebuild it, "
			 "without -fdebug-types-section or -gz=zstd",
			 split_file_name(&unit->skeleton) ?: "a .dwo file");
}

/* Lists the code that has types. Returns whether any unit has. */
static bool ranges_list(struct planner *planner, range_vec *ranges, bool *has_rust)
{
	struct plan *plan = planner->plan;
	bool has_types = false;

	vec_for_each(unit, &planner->index.units) {
		if (!plan->debug_obstacle && unit_is_lost(unit)) {
			plan->debug_obstacle = lost_unit_describe(planner, unit);
			plan->has_lost_unit = true;
		} else if (!die_is_of_rust_library(&unit->root) && unit_has_types(unit)) {
			*has_rust |= dwarf_srclang(&unit->root) == DW_LANG_Rust;
			unit_ranges_add(planner, unit, ranges);
			has_types = true;
		}
	}
	vec_sort(ranges, vaddr_range_compare);
	return has_types;
}

static void untyped_note(struct planner *planner, const char *symbol, size_t count)
{
	auto_free char *demangled = cplus_demangle(symbol, DMGL_ANSI);
	auto_free char *others = count > 1 ? xasprintf(" and %zu more functions", count - 1) : NULL;

	planner_gap(planner, GAP_DEBUG_INFO, false, "the debug info has no types for %s%s",
		    demangled ?: symbol, others ?: "");
}

void debug_gaps_find(struct planner *planner)
{
	struct binary *binary = planner->code.binary;
	struct plan *plan = planner->plan;
	auto_vec range_vec ranges = { 0 };
	bool has_rust = false;
	const struct symbol *example = NULL;
	size_t typed = 0, untyped = 0;

	if (!binary_dwarf(binary)) {
		plan->debug_obstacle = binary_dwarf_obstacle(binary);
		plan->lacks_dwarf = !binary_has_dwarf(binary);
		return;
	}

	bool has_types = ranges_list(planner, &ranges, &has_rust);

	if (plan->debug_obstacle)
		return;
	vec_for_each(symbol, binary_symbols(binary)) {
		if (!symbol->is_function || !symbol->size || is_of_toolchain(symbol))
			continue;
		if (ranges_cover(&ranges, symbol->vaddr))
			typed++;
		else if (!(has_rust && is_from_rustc(symbol)) && !untyped++)
			example = symbol;
	}
	if (!has_types || (untyped && !typed))
		plan->debug_obstacle = xstrdup("its debug info has no types for its code, as with "
					       "-g1 or line tables only; build it with -g");
	else if (example)
		untyped_note(planner, example->name, untyped);
}
