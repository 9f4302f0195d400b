/*
 * Nothing in a binary says where a jump table is or how long. So each address that a function with
 * an indirect jump mentions is tried as one, in each format that compilers use, and is read for as
 * long as its entries lead into code.
 *
 * A table also ends where the next one begins. Entries are often offsets from their own table, so
 * read from the wrong one they name the wrong instruction:
 *
 *	first:   .long .L1 - first, .L2 - first
 *	second:  .long .L3 - second		as entry 2 of first, 8 bytes before .L3
 *
 * Such a false target splits a basic block, and value flow then loses track of a count in it.
 */
#include "common/code/jump_tables.h"

enum {
	MAX_TABLE_ENTRIES = 1 << 16,
	MIN_TABLE_VADDR = 4096, /* a smaller constant is just a number */
};

bool jump_table_entry(const struct code *code, uint32_t table, struct jump_table_format format,
		      size_t index, uint64_t *target)
{
	size_t size = 0, at = index * format.width;
	const uint8_t *bytes = binary_bytes(code->binary, table, &size);
	unsigned spare = 64 - format.width * 8;
	uint64_t word = 0;

	if (!bytes || at + format.width > size)
		return false;
	memcpy(&word, bytes + at, format.width);
	if (format.is_relative)
		*target = table + (uint64_t)((int64_t)(word << spare) >> spare);
	else
		*target = map_find(&code->pointers, table + at) ?: word;
	return true;
}

/* Whether TARGET is no entry of a jump table: it is not code, or is a pointer to a function. */
static bool table_ends_at(const struct code *code, uint64_t target, struct jump_table_format format)
{
	const struct function *function = code_function_find(code, target);

	return function ? !format.is_relative && function->start == target
			: !code_function_find(code, target - 1);
}

static void table_read(const struct code *code, const insn_vec *insns, struct vaddr_range table,
		       struct jump_table_format format, u32_vec *targets)
{
	size_t count = MIN((table.end - table.start) / format.width, MAX_TABLE_ENTRIES);
	uint64_t target;

	for (size_t i = 0; i < count && jump_table_entry(code, table.start, format, i, &target);
	     i++) {
		if (insn_find(insns, target) >= 0)
			vec_push(targets, target);
		else if (table_ends_at(code, target, format))
			return;
	}
}

/* A constant may lie inside a table by chance, so only an address is taken to end one. */
static struct vaddr_range table_extent(uint32_t table, const u32_vec *addresses)
{
	struct vaddr_range extent = { table, UINT32_MAX };

	vec_for_each(address, addresses)
		if (*address > table)
			extent.end = MIN(extent.end, *address);
	return extent;
}

void jump_targets_list(const struct code *code, const insn_vec *insns, u32_vec *targets)
{
	auto_map struct map is_listed = { 0 };
	auto_vec u32_vec tables = { 0 };
	auto_vec u32_vec addresses = { 0 };
	bool jumps_indirectly = false;

	vec_for_each(insn, insns)
		jumps_indirectly |= insn_is_computed_jump(insn);
	vec_for_each(insn, insns) {
		bool is_address =
			insn->has_memory &&
			(insn->scale || (insn->op == INSN_LEA && insn->base == BASE_MODULE));
		bool is_constant = insn->op == INSN_MOVE && insn->from.kind == PLACE_IMMEDIATE;
		uint32_t address = is_constant ? insn->immediate : insn->displacement;

		if (!is_address && !(is_constant && jumps_indirectly))
			continue;
		if (insn_find(insns, address) > 0) {
			vec_push(targets, address);
		} else if (jumps_indirectly && address >= MIN_TABLE_VADDR &&
			   !map_findnew(&is_listed, address)->value++) {
			vec_push(&tables, address);
			if (!is_constant)
				vec_push(&addresses, address);
		}
	}
	vec_for_each(table, &tables)
		for (unsigned i = 0; i < JUMP_TABLE_FORMATS; i++)
			table_read(code, insns, table_extent(*table, &addresses),
				   jump_table_format(i), targets);
}
