/* Walks the top level of each compilation unit once. Bodies and types are read on demand. */
#include "common/code/debug_index.h"

struct indexing {
	struct debug_index *index;
	const struct code *code;
};

uint32_t function_entry(Dwarf_Die *function)
{
	Dwarf_Addr base, start, end;

	if (!dwarf_entrypc(function, &start))
		return start;
	return dwarf_ranges(function, 0, &base, &start, &end) > 0 ? start : 0;
}

uint32_t variable_vaddr(Dwarf_Die *variable)
{
	Dwarf_Attribute attribute, indexed;
	Dwarf_Addr address;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(variable, DW_AT_location, &attribute) ||
	    dwarf_getlocation(&attribute, &ops, &count) || count != 1)
		return 0;
	if (ops[0].atom == DW_OP_addr)
		return ops[0].number;
	if ((ops[0].atom == DW_OP_addrx || ops[0].atom == DW_OP_GNU_addr_index) &&
	    !dwarf_getlocation_attr(&attribute, ops, &indexed) &&
	    !dwarf_formaddr(&indexed, &address))
		return address;
	return 0;
}

void debug_index_add_function(struct debug_index *index, const struct code *code, Dwarf_Die *die)
{
	uint32_t entry = function_entry(die);

	/*
	 * The linker leaves the DIEs of discarded copies, at address 0 or at that of the one it
	 * kept.
	 */
	if (entry && code_function_find(code, entry) && !map_find(&index->function_at, entry)) {
		vec_push(&index->functions, *die);
		map_findnew(&index->function_at, entry)->value = index->functions.count;
	}
}

static bool die_add(Dwarf_Die *die, Dwarf_Die *parent, void *context)
{
	struct indexing *indexing = context;
	int tag = dwarf_tag(die);
	uint32_t vaddr;

	(void)parent;
	if (tag == DW_TAG_subprogram && dwarf_hasattr(die, DW_AT_inline))
		vec_push(&indexing->index->inlined, *die);
	else if (tag == DW_TAG_subprogram && !dwarf_hasattr(die, DW_AT_declaration))
		debug_index_add_function(indexing->index, indexing->code, die);
	else if (tag == DW_TAG_variable && (vaddr = variable_vaddr(die)))
		vec_push(&indexing->index->globals, { vaddr, *die });
	return tag == DW_TAG_namespace;
}

static int global_compare(const void *a, const void *b)
{
	return compare(((const struct global *)a)->vaddr, ((const struct global *)b)->vaddr);
}

void debug_index_init(struct debug_index *index, const struct code *code, Dwarf *dwarf)
{
	struct indexing indexing = { index, code };

	*index = (struct debug_index){ .types.units = &index->units,
				       .counters.types = &index->types };
	if (dwarf)
		units_list(dwarf, &index->units);
	vec_for_each(unit, &index->units)
		die_walk(&unit->root, die_add, &indexing);
	vec_sort(&index->globals, global_compare);
}

void debug_index_fini(struct debug_index *index)
{
	counters_fini(&index->counters);
	ctypes_fini(&index->types);
	vec_fini(&index->units);
	vec_fini(&index->functions);
	vec_fini(&index->globals);
	vec_fini(&index->inlined);
	map_fini(&index->function_at);
}

Dwarf_Die *debug_index_function(const struct debug_index *index, uint32_t entry)
{
	uint64_t found = map_find(&index->function_at, entry);

	return found ? &index->functions.items[found - 1] : NULL;
}

struct ctype *debug_index_global(struct debug_index *index, uint32_t vaddr, int64_t *offset)
{
	size_t after = vec_partition(&index->globals, it->vaddr <= vaddr);
	struct ctype *type =
		after ? ctype_of(&index->types, &index->globals.items[after - 1].die) : NULL;

	if (!type)
		return NULL;
	*offset = vaddr - index->globals.items[after - 1].vaddr;
	return *offset < type->size ? type : NULL;
}

Dwarf_Die *parameter_find(Dwarf_Die *function, unsigned number, Dwarf_Die *result)
{
	if (!function)
		return NULL;
	die_for_each_child(child, function) {
		if (dwarf_tag(child) == DW_TAG_formal_parameter && !number--) {
			*result = *child;
			return result;
		}
	}
	return NULL;
}

struct ctype *parameter_pointee(struct debug_index *index, Dwarf_Die *function, unsigned number)
{
	Dwarf_Die parameter;

	return ctype_target(&index->types,
			    ctype_of(&index->types, parameter_find(function, number, &parameter)));
}
