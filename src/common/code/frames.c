/*
 * Reads a module's call frame information (CFI), which is there even when it is stripped, because
 * exceptions need it. It gives three things:
 *
 * - The extent of each function: .eh_frame has one entry, an FDE, for each. Symbols add the few
 *   that lack one.
 * - Its landing pads, where exceptions enter it. The FDE points at a table of them, the LSDA.
 * - The unwind table. CFI is a small program that is too slow to run at each event, so it is run
 *   here for every address, and each result is reduced to a struct unwind_rule.
 *
 *	1130  push rbx       from 1130: CFA = sp + 8
 *	1131  ...            from 1131: CFA = sp + 16
 *	1150  pop rbx
 *	1151  ret            from 1151: CFA = sp + 8
 *	1152                 from 1152: RULE_END, until the next function
 *
 * The CFA is the caller's stack pointer. libdw runs the CFI, but does not decode an FDE's own
 * addresses or the LSDA, so the first half of this file does.
 */
#include "common/code/frames.h"

#include <dwarf.h>
#include <gelf.h>

#include "common/base/map.h"
#include "common/machine/cfi.h"
#include "common/trace/fields.h"

/* Bytes of the module, and the vaddr of the first. */
struct mapped {
	struct fields in;
	const uint8_t *start;
	uint64_t vaddr;
};

static int64_t fixed_read(struct fields *in, unsigned size, bool is_signed)
{
	struct fields bytes = field_slice(in, size);
	uint64_t value = 0;
	unsigned spare = 64 - size * 8;

	memcpy(&value, bytes.at, bytes.end - bytes.at);
	return is_signed ? (int64_t)(value << spare) >> spare : (int64_t)value;
}

/* A DW_EH_PE_* value. Only positive LEB128 ones occur in what is read here. */
static uint64_t encoded_read(struct mapped *mapped, unsigned encoding)
{
	static const uint8_t sizes[8] = { [DW_EH_PE_absptr] = 8,
					  [DW_EH_PE_udata2] = 2,
					  [DW_EH_PE_udata4] = 4,
					  [DW_EH_PE_udata8] = 8 };
	uint64_t here = mapped->vaddr + (mapped->in.at - mapped->start);

	if (encoding == DW_EH_PE_omit)
		return 0;

	uint64_t value = sizes[encoding & 7]
				 ? (uint64_t)fixed_read(&mapped->in, sizes[encoding & 7],
							encoding & DW_EH_PE_signed)
				 : field_number(&mapped->in);

	return value && (encoding & 0x70) == DW_EH_PE_pcrel ? value + here : value;
}

static unsigned byte_read(struct mapped *mapped)
{
	return fixed_read(&mapped->in, 1, false);
}

/* Returns the encoding of addresses, with that of LSDA pointers in the next byte, and a set bit. */
static unsigned cie_encodings(const Dwarf_CIE *cie, struct mapped section)
{
	unsigned address = DW_EH_PE_absptr, lsda = DW_EH_PE_omit;

	section.in = fields_of(cie->augmentation_data, cie->augmentation_data_size);
	for (const char *letter = cie->augmentation; *letter && fields_left(&section.in);
	     letter++) {
		if (*letter == 'R')
			address = byte_read(&section);
		else if (*letter == 'L')
			lsda = byte_read(&section);
		else if (*letter == 'P')
			encoded_read(&section, byte_read(&section));
	}
	return 1U << 16 | lsda << 8 | address;
}

static void fde_add(const Dwarf_FDE *fde, unsigned encodings, struct mapped section,
		    function_vec *functions)
{
	section.in = fields_of(fde->start, fde->end - fde->start);

	uint64_t start = encoded_read(&section, encodings & 0xff);
	uint64_t size = encoded_read(&section, encodings & 0x0f);
	unsigned lsda = encodings >> 8 & 0xff;
	uint64_t table = lsda != DW_EH_PE_omit && field_number(&section.in)
				 ? encoded_read(&section, lsda)
				 : 0;

	if (!section.in.is_bad && start && size && size < INT32_MAX && start < INT32_MAX - size)
		vec_push(functions, { start, start + size, table });
}

static Elf_Data *eh_frame_find(Elf *elf, uint64_t *vaddr)
{
	size_t names;
	GElf_Shdr header;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
		    strcmp(elf_strptr(elf, names, header.sh_name) ?: "", ".eh_frame") != 0)
			continue;
		*vaddr = header.sh_addr;
		return elf_rawdata(section, NULL);
	}
	return NULL;
}

static void fdes_list(Elf *elf, function_vec *functions)
{
	struct mapped section = { 0 };
	Elf_Data *data = eh_frame_find(elf, &section.vaddr);
	const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
	auto_map struct map encodings = { 0 };
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0, next; data && !dwarf_next_cfi(ident, data, true, at, &next, &entry);
	     at = next) {
		section.start = data->d_buf;
		if (dwarf_cfi_cie_p(&entry))
			map_findnew(&encodings, at)->value = cie_encodings(&entry.cie, section);
		else if (map_find(&encodings, entry.fde.CIE_pointer))
			fde_add(&entry.fde, map_find(&encodings, entry.fde.CIE_pointer), section,
				functions);
	}
}

static int function_compare(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return compare(a->start, b->start) ?: compare(b->end, a->end);
}

/* Sorts FUNCTIONS, and drops each that overlaps an earlier one. */
static void functions_tidy(function_vec *functions)
{
	size_t kept = 0;

	vec_sort(functions, function_compare);
	vec_for_each(function, functions)
		if (!kept || function->start >= functions->items[kept - 1].end)
			functions->items[kept++] = *function;
	functions->count = kept;
}

void functions_list(struct binary *binary, function_vec *functions)
{
	auto_vec function_vec undescribed = { 0 };

	fdes_list(binary_elf(binary), functions);
	functions_tidy(functions);
	vec_for_each(symbol, binary_symbols(binary)) {
		size_t next = vec_partition(functions, it->end <= symbol->vaddr);
		uint64_t end = symbol->vaddr + symbol->size;

		if (symbol->is_function && symbol->size && end < INT32_MAX &&
		    (next == functions->count || functions->items[next].start >= end))
			vec_push(&undescribed, { symbol->vaddr, end, 0 });
	}
	vec_append(functions, undescribed.items, undescribed.count);
	functions_tidy(functions);
}

void landing_pads_list(const struct binary *binary, const struct function *function, u32_vec *pads)
{
	size_t size = 0;
	const uint8_t *bytes = function->exception_table
				       ? binary_bytes(binary, function->exception_table, &size)
				       : NULL;

	if (!bytes)
		return;

	struct mapped table = { fields_of(bytes, size), bytes, function->exception_table };
	uint64_t base = encoded_read(&table, byte_read(&table)) ?: function->start;

	if (byte_read(&table) != DW_EH_PE_omit)
		field_number(&table.in);

	unsigned encoding = byte_read(&table);

	for (table.in = field_bytes(&table.in); fields_left(&table.in); field_number(&table.in)) {
		encoded_read(&table, encoding);
		encoded_read(&table, encoding);

		uint64_t pad = encoded_read(&table, encoding);

		if (pad)
			vec_push(pads, base + pad);
	}
}

/* Appends a row, in place of one at the same VADDR, unless the rule before it is the same. */
static void row_add(byte_vec *table, uint32_t vaddr, struct unwind_rule rule)
{
	struct unwind_table *rows = (struct unwind_table *)table->items;
	struct unwind_row row = { vaddr, rule };

	if (rows->count && rows->rows[rows->count - 1].vaddr == vaddr) {
		rows->count--;
		table->count -= sizeof(row);
	}
	if (rows->count && !memcmp(&rows->rows[rows->count - 1].rule, &rule, sizeof(rule)))
		return;
	rows->count++;
	vec_append(table, &row, sizeof(row));
}

/* False if CFI does not describe FUNCTION. */
static bool function_rows_add(Dwarf_CFI *cfi, const struct function *function, byte_vec *table)
{
	/* After DW_CFA_restore_state, libdw gives a wrong start for a row, but the right end. */
	for (Dwarf_Addr at = function->start, end; at < function->end; at = MAX(end, at + 1)) {
		auto_free Dwarf_Frame *frame = NULL;
		bool is_signal;

		if (!cfi || dwarf_cfi_addrframe(cfi, at, &frame) ||
		    dwarf_frame_info(frame, NULL, &end, &is_signal) < 0)
			return at > function->start;
		row_add(table, at, unwind_rule_from_cfi(frame, is_signal));
	}
	return true;
}

void unwind_table_build(struct binary *binary, byte_vec *table)
{
	auto_vec function_vec functions = { 0 };
	Dwarf_CFI *cfi = dwarf_getcfi_elf(binary_elf(binary));

	functions_list(binary, &functions);
	vec_resize(table, sizeof(struct unwind_table));
	vec_for_each(function, &functions) {
		/* Code built without unwind tables has them in its debug info. */
		if (!function_rows_add(cfi, function, table) && binary_dwarf(binary))
			function_rows_add(dwarf_getcfi(binary_dwarf(binary)), function, table);
		row_add(table, function->end, (struct unwind_rule){ .kind = RULE_END });
	}
	if (cfi)
		dwarf_cfi_end(cfi);
}
