/*
 * From an address to its unit, its function and the inlined copies around it, each by a sorted
 * table. libdw's own lookups need .debug_aranges, which clang leaves out, miss functions in
 * namespaces and under LTO, and walk the unit anew for every address.
 */
#include "analyzer/symbolize/module.h"

/* Linkers give discarded code the address 0, 1, -1 or -2. */
static bool is_discarded(uint64_t low, uint64_t high)
{
	return low <= 1 || high <= low;
}

static bool ranges_add(range_vec *ranges, Dwarf_Die *die, uint32_t item)
{
	size_t before = ranges->count;
	Dwarf_Addr base, low, high;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;)
		if (!is_discarded(low, high))
			vec_push(ranges, (struct range){ .low = low, .high = high, .item = item });
	return ranges->count > before;
}

/* Items are numbered parents first, so an inner range sorts after the one around it. */
static int range_compare(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return compare(a->low, b->low) ?: compare(a->item, b->item);
}

static uint32_t range_covering(const range_vec *ranges, uint32_t last, uint64_t vaddr)
{
	while (last && ranges->items[last - 1].high <= vaddr)
		last = ranges->items[last - 1].enclosing;
	return last;
}

static void ranges_sort(range_vec *ranges)
{
	vec_sort(ranges, range_compare);
	for (size_t i = 0; i < ranges->count; i++)
		ranges->items[i].enclosing = range_covering(ranges, i, ranges->items[i].low);
}

static const struct range *ranges_find(const range_vec *ranges, uint64_t vaddr)
{
	uint32_t found = range_covering(ranges, vec_partition(ranges, it->low <= vaddr), vaddr);

	return found ? &ranges->items[found - 1] : NULL;
}

void code_index_build(struct module *module)
{
	auto_vec unit_vec units = { 0 };

	if (module->has_units)
		return;
	module->has_units = true;
	units_list(binary_dwarf(module->binary), &units);
	vec_for_each(unit, &units) {
		ranges_add(&module->unit_ranges, &unit->skeleton, module->units.count);
		vec_push(&module->units, (struct code_unit){ .dies = *unit });
	}
	ranges_sort(&module->unit_ranges);
}

void code_index_fini(struct module *module)
{
	vec_for_each(unit, &module->units) {
		vec_for_each(function, &unit->functions) {
			vec_fini(&function->scopes);
			vec_fini(&function->scope_ranges);
		}
		vec_fini(&unit->functions);
		vec_fini(&unit->function_ranges);
	}
	vec_fini(&module->units);
	vec_fini(&module->unit_ranges);
}

struct code_unit *code_unit_find(struct module *module, uint64_t vaddr)
{
	code_index_build(module);

	const struct range *range = ranges_find(&module->unit_ranges, vaddr);

	return range ? &module->units.items[range->item] : NULL;
}

/* gcc puts the code of lambdas and local classes inside the function that declares them. */
static bool function_note(Dwarf_Die *die, Dwarf_Die *parent, void *context)
{
	struct code_unit *unit = context;
	int tag = dwarf_tag(die);

	if (die_is_record(die))
		return dwarf_tag(parent) != DW_TAG_namespace &&
		       dwarf_tag(parent) != DW_TAG_compile_unit;
	if (tag != DW_TAG_subprogram)
		return tag == DW_TAG_namespace || tag == DW_TAG_module ||
		       tag == DW_TAG_lexical_block;
	if (dwarf_hasattr(die, DW_AT_declaration))
		return false;
	if (ranges_add(&unit->function_ranges, die, unit->functions.count))
		vec_push(&unit->functions, (struct code_function){ .die = *die });
	return true;
}

struct code_function *unit_function_find(struct code_unit *unit, uint64_t vaddr)
{
	if (!unit)
		return NULL;
	if (!unit->is_indexed) {
		unit->is_indexed = true;
		die_walk(&unit->dies.root, function_note, unit);
		ranges_sort(&unit->function_ranges);
	}

	const struct range *range = ranges_find(&unit->function_ranges, vaddr);

	return range ? &unit->functions.items[range->item] : NULL;
}

/* A function with a cold part has no low_pc, and lists the part with its entry first. */
uint64_t code_function_entry(struct code_function *function)
{
	Dwarf_Addr base, low, high;

	return dwarf_ranges(&function->die, 0, &base, &low, &high) > 0 ? low : 0;
}

static void scopes_add(struct code_function *function, Dwarf_Die *die, uint32_t scope, int depth)
{
	if (depth == DIE_DEPTH_MAX)
		return;
	die_for_each_child(child, die) {
		int tag = dwarf_tag(child);
		uint32_t inner = function->scopes.count;

		if (tag == DW_TAG_inlined_subroutine) {
			ranges_add(&function->scope_ranges, child, inner);
			vec_push(&function->scopes, (struct code_scope){ *child, scope });
			scopes_add(function, child, inner, depth + 1);
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
			   tag == DW_TAG_catch_block) {
			scopes_add(function, child, scope, depth + 1);
		}
	}
}

uint32_t code_scope_find(struct code_function *function, uint64_t vaddr)
{
	if (!function->scopes.count) {
		vec_push(&function->scopes, (struct code_scope){ .die = function->die });
		scopes_add(function, &function->die, 0, 0);
		ranges_sort(&function->scope_ranges);
	}

	const struct range *range = ranges_find(&function->scope_ranges, vaddr);

	return range ? range->item : 0;
}
