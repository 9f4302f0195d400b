/*
 * One pass over all of a module's code and pointers, which answers two questions that must be
 * settled before code is patched.
 *
 * Which instructions are entered from elsewhere? Those that a call, a jump from another fragment,
 * an exception table, a pointer or a jump table names. This list is never taken to be complete:
 * `goto *(&&base + offset)` goes where no table says.
 *
 * How far can an indirect jump reach? A compiler may split a function into fragments, such as f and
 * f.cold, which together we call its family. The jump can reach anywhere in that. Symbols may be
 * stripped, so families are found from the code. The linker places each fragment on its own, so one
 * can lead to another only through something that the linker filled in: a jump, an address in an
 * instruction, a table entry or a landing pad. Each of those ties two fragments together, unless it
 * names the start of what is known to be a function.
 *
 *	handle:       lea rdx, [table]         table:  .long .L1 - table, .L2 - table
 *	              ...
 *	              jmp rax
 *	.L1:          ...
 *	handle.cold:  ...                      Only the table ties this fragment to handle.
 *	.L2:          ...
 *
 * Every doubt is settled towards more entries and larger families, which costs room or time but
 * never safety.
 */
#include "common/code/targets.h"

#include <gelf.h>

#include "common/code/jump_tables.h"

enum code_reference_kind {
	REFERENCE_JUMP,
	REFERENCE_PAD,	   /* an exception's landing pad; basic-block sections list false ones */
	REFERENCE_ADDRESS, /* of code or of a table */
	REFERENCE_NUMBER,  /* that may be such an address */
	REFERENCE_ACCESS,  /* a load or a store */
};

struct reference {
	uint32_t from, to;
	enum code_reference_kind kind;
};

struct target_search {
	struct targets *targets;
	struct code *code;
	VEC(struct vaddr_range) text; /* the executable sections, without the PLT */
	VEC(struct reference) references;
	u32_vec offset_tables; /* the GOT, from which the large code model counts addresses */
	byte_vec starts;       /* a bit for each vaddr at which an instruction starts */
	bool is_fixed;	       /* not position-independent, so a constant can be an address */
	bool has_packed_relocations;
};

struct fragment *targets_fragment(const struct targets *targets, const struct function *function)
{
	return &targets->fragments.items[function - targets->code->functions.items];
}

static struct fragment *fragment_at(const struct target_search *scan, uint64_t vaddr)
{
	const struct function *function = code_function_find(scan->code, vaddr);

	return function ? targets_fragment(scan->targets, function) : NULL;
}

static struct fragment *leader_of(const struct targets *targets, const struct fragment *fragment)
{
	return &targets->fragments.items[fragment->family];
}

static void families_join(struct targets *targets, struct fragment *a, struct fragment *b)
{
	struct fragment *items = targets->fragments.items, *in_a = a, *in_b = b;

	if (a->family == b->family)
		return;
	/* Walks both rings in step to find the smaller, which is the one to renumber. */
	do {
		in_a = &items[in_a->next];
		in_b = &items[in_b->next];
	} while (in_a != a && in_b != b);

	struct fragment *small = in_a == a ? a : b, *large = in_a == a ? b : a;
	uint32_t next = small->next;

	leader_of(targets, large)->has_jumps |= leader_of(targets, small)->has_jumps;
	for (struct fragment *at = small; at->family != large->family; at = &items[at->next])
		at->family = large->family;
	small->next = large->next;
	large->next = next;
}

static bool is_text(const struct target_search *scan, uint64_t vaddr)
{
	vec_for_each(range, &scan->text)
		if (vaddr >= range->start && vaddr < range->end)
			return true;
	return false;
}

/* Whether an instruction starts at VADDR, or may: some code does not decode. */
static bool is_start(const struct target_search *scan, uint64_t vaddr)
{
	return vaddr / 8 < scan->starts.count && scan->starts.items[vaddr / 8] >> vaddr % 8 & 1;
}

static void start_add(struct target_search *scan, uint32_t vaddr)
{
	if (vaddr / 8 >= scan->starts.count)
		vec_resize(&scan->starts, vaddr / 8 + 4096);
	scan->starts.items[vaddr / 8] |= 1 << vaddr % 8;
}

static void entry_add(struct target_search *scan, uint32_t vaddr)
{
	map_findnew(&scan->targets->entries, vaddr)->value = true;
}

static void address_note(struct target_search *scan, uint32_t from, uint64_t address,
			 enum code_reference_kind kind)
{
	if (address && address < INT32_MAX)
		vec_push(&scan->references, { from, address, kind });
}

static void outline_note(struct target_search *scan, const struct outline *outline,
			 struct vaddr_range within)
{
	const struct insn *insn = &outline->insn;

	start_add(scan, insn->vaddr);
	if (insn->target && insn->flow == FLOW_CALL) {
		entry_add(scan, insn->target);
	} else if (insn->target && (insn->target < within.start || insn->target >= within.end)) {
		vec_push(&scan->references, { insn->vaddr, insn->target, REFERENCE_JUMP });
	}
	if (!outline->is_accessed)
		address_note(scan, insn->vaddr, outline->address, REFERENCE_ADDRESS);
	else if (is_text(scan, outline->address))
		address_note(scan, insn->vaddr, outline->address, REFERENCE_ACCESS);
	if (scan->is_fixed) {
		address_note(scan, insn->vaddr, outline->displacement, REFERENCE_NUMBER);
		address_note(scan, insn->vaddr, outline->immediate, REFERENCE_NUMBER);
	}
	if (outline->is_wide)
		vec_for_each(table, &scan->offset_tables)
			address_note(scan, insn->vaddr, *table + outline->immediate,
				     REFERENCE_NUMBER);
}

/* Where it is not known how the bytes divide into instructions, one may start at any of them. */
static void unknown_code_scan(struct target_search *scan, uint32_t start, uint32_t end)
{
	size_t size = 0;
	const uint8_t *bytes = binary_bytes(scan->code->binary, start, &size);
	struct outline outline;

	size = MIN(size, end - start);
	for (size_t at = 0; at < size; at += INSN_ALIGNMENT) {
		start_add(scan, start + at);
		if (!insn_outline(bytes + at, size - at, start + at, &outline))
			continue;
		/*
		 * Most calls found this way are chance bytes, and a call joins no families anyway.
		 */
		if (outline.insn.flow != FLOW_CALL)
			outline_note(scan, &outline, (struct vaddr_range){ start, end });
	}
}

static bool sets_return_address(const struct code *code, uint32_t vaddr)
{
	struct insn insn;

	return binary_insn_at(code->binary, vaddr, &insn) && insn_sets_return_address(&insn);
}

/* Notes what the instructions of RANGE refer to, and returns the vaddr at which decoding ends. */
static uint32_t range_scan(struct target_search *scan, struct vaddr_range range,
			   struct fragment *fragment)
{
	size_t size = 0, at = 0;
	const uint8_t *bytes = binary_bytes(scan->code->binary, range.start, &size);
	struct outline outline;
	const struct insn *insn = &outline.insn;

	size = MIN(size, range.end - range.start);
	for (uint32_t previous = 0;
	     at < size && insn_outline(bytes + at, size - at, range.start + at, &outline);
	     previous = insn->vaddr, at += insn->size) {
		bool is_thunk = insn->flow == FLOW_RETURN && previous &&
				sets_return_address(scan->code, previous);
		const struct function *callee =
			insn->flow == FLOW_CALL ? code_function_find(scan->code, insn->target)
						: NULL;

		outline_note(scan, &outline, range);
		if (callee && callee->start == insn->target)
			targets_fragment(scan->targets, callee)->is_called = true;
		if (fragment && (is_thunk || (insn->flow == FLOW_JUMP && !insn->target))) {
			vec_push(&scan->targets->jumps, { insn->vaddr, insn->has_memory });
			fragment->has_jumps = true;
			fragment->is_thunk |= is_thunk;
		}
	}
	return range.start + at;
}

static void function_scan(struct target_search *scan, const struct function *function)
{
	struct fragment *fragment = targets_fragment(scan->targets, function);
	uint32_t end =
		range_scan(scan, (struct vaddr_range){ function->start, function->end }, fragment);
	auto_vec u32_vec pads = { 0 };

	if (end < function->end) {
		fragment->undecoded = end;
		fragment->is_opaque = fragment->has_jumps = true;
		unknown_code_scan(scan, end, function->end);
	}
	landing_pads_list(scan->code->binary, function, &pads);
	vec_for_each(pad, &pads)
		vec_push(&scan->references, { function->start, *pad, REFERENCE_PAD });
}

/* Scans the code that has neither a symbol nor call frame information. Most is padding. */
static void gaps_scan(struct target_search *scan, struct vaddr_range text)
{
	const function_vec *functions = &scan->code->functions;
	size_t next = vec_partition(functions, it->end <= text.start);

	for (uint32_t at = text.start; at < text.end; next++) {
		bool is_last = next == functions->count;
		uint32_t end = is_last ? text.end : MIN(functions->items[next].start, text.end);

		while (at < end)
			at = range_scan(scan, (struct vaddr_range){ at, end }, NULL) +
			     INSN_ALIGNMENT;
		at = is_last ? text.end : functions->items[next].end;
	}
}

/* Compilers name a fragment after its function: f.cold, f.cold.1, f.__part.2, f.eh. */
static const char *symbol_name(const struct code *code, const struct function *function)
{
	const struct symbol *symbol = binary_symbol_find(code->binary, function->start);

	return symbol && symbol->vaddr == function->start ? symbol->name : "";
}

/* Whether FUNCTION is shown to be where a call begins. */
static bool is_entry(const struct targets *targets, const struct function *function)
{
	const char *name = symbol_name(targets->code, function);

	return targets_fragment(targets, function)->is_called || (*name && !strchr(name, '.'));
}

bool targets_is_fragment(const struct targets *targets, const struct function *function)
{
	const char *name = symbol_name(targets->code, function);

	return !code_is_frameless(targets->code, function->start) || strstr(name, ".cold") ||
	       strstr(name, ".__part.");
}

/*
 * Notes the entry that a jump between fragments makes, and joins their families unless it is a tail
 * call. A family that is tied to code outside any known function becomes opaque.
 */
static void jump_follow(struct target_search *scan, const struct reference *jump)
{
	const struct function *function = code_function_find(scan->code, jump->to);
	struct fragment *from = fragment_at(scan, jump->from), *to = fragment_at(scan, jump->to);

	/* Bytes that may be no jump at all are believed only if they lead to an instruction. */
	bool is_sure = from && !from->undecoded && jump->kind == REFERENCE_JUMP;

	if (!is_text(scan, jump->to) || !(is_sure || is_start(scan, jump->to)))
		return;
	entry_add(scan, jump->to);
	if (!to) {
		if (from && jump->kind == REFERENCE_JUMP)
			from->is_opaque = true;
	} else if (!from) {
		to->is_opaque |= jump->to != function->start;
	} else if (jump->to != function->start || to->is_thunk ||
		   !is_entry(scan->targets, function)) {
		families_join(scan->targets, from, to);
	}
}

/* Notes that the code at VADDR has its address taken. False if that starts a function. */
static bool label_add(struct target_search *scan, uint32_t vaddr)
{
	const struct function *function = code_function_find(scan->code, vaddr);

	if (function && vaddr == function->start && is_entry(scan->targets, function))
		return false;
	entry_add(scan, vaddr);
	if (function)
		targets_fragment(scan->targets, function)->has_labels = true;
	return true;
}

/* A compiler may point a switch's unreachable case just past the end of a fragment. */
static bool is_fragment_end(const struct target_search *scan, uint64_t vaddr)
{
	const struct function *function = code_function_find(scan->code, vaddr - 1);

	return function && function->end == vaddr;
}

/* Reads what may be a jump table, for as long as its entries lead to instructions. */
static void table_follow(struct target_search *scan, const struct reference *table,
			 struct jump_table_format format)
{
	const struct function *owner = code_function_find(scan->code, table->from);
	uint64_t target;

	for (size_t i = 0; jump_table_entry(scan->code, table->to, format, i, &target); i++) {
		const struct function *function = code_function_find(scan->code, target);

		if (!is_start(scan, target) || !function) {
			if (is_start(scan, target) || is_fragment_end(scan, target) ||
			    (!target && !format.is_relative && i < UINT8_MAX))
				continue; /* A table of labels may have holes. */
			return;
		}
		/* One function's table does not lead into another. This is the next table. */
		if (function != owner && is_entry(scan->targets, function) &&
		    is_entry(scan->targets, owner) && !is_fragment_end(scan, target))
			return;
		if (label_add(scan, target))
			families_join(scan->targets, targets_fragment(scan->targets, owner),
				      targets_fragment(scan->targets, function));
	}
}

/* An address in an instruction is either a label's, or may be a jump table's. */
static void address_follow(struct target_search *scan, const struct reference *address)
{
	struct fragment *from = fragment_at(scan, address->from);
	bool has_jumps = from && leader_of(scan->targets, from)->has_jumps;

	if (is_start(scan, address->to)) {
		struct fragment *to = fragment_at(scan, address->to);

		if (label_add(scan, address->to) && has_jumps && to)
			families_join(scan->targets, from, to);
	} else if (has_jumps) {
		for (unsigned i = 0; i < JUMP_TABLE_FORMATS; i++)
			table_follow(scan, address, jump_table_format(i));
	}
}

/*
 * Code that is read as data, or has an address taken in the middle of an instruction, is not what
 * it decodes as. The unwind entry of glibc's signal return starts a byte before its code, for one.
 */
static void doubt_note(struct target_search *scan, const struct reference *reference)
{
	const struct fragment *from = fragment_at(scan, reference->from);
	struct fragment *to = fragment_at(scan, reference->to);

	if (!to || !from || (from->undecoded && reference->from >= from->undecoded))
		return;
	if (reference->kind == REFERENCE_ACCESS ||
	    (reference->kind == REFERENCE_ADDRESS && !is_start(scan, reference->to))) {
		to->doubtful = MIN(to->doubtful ?: UINT32_MAX, reference->to);
		to->is_opaque = true;
	}
}

/* Where no relocation lists the pointers one by one, any word of SECTION may be one. */
static void words_scan(struct target_search *scan, const GElf_Shdr *section)
{
	size_t size = 0;
	const uint8_t *bytes = binary_bytes(scan->code->binary, section->sh_addr, &size);
	uint64_t word;

	size = MIN(size, section->sh_size);
	for (size_t at = -section->sh_addr % sizeof(word); at + sizeof(word) <= size;
	     at += sizeof(word)) {
		memcpy(&word, bytes + at, sizeof(word));
		if (is_start(scan, word))
			label_add(scan, word);
	}
}

static void pointers_scan(struct target_search *scan)
{
	Elf *elf = binary_elf(scan->code->binary);
	GElf_Shdr header;

	map_for_each(pointer, &scan->code->pointers)
		if (is_start(scan, pointer->value))
			label_add(scan, pointer->value);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
		    (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
		    (scan->is_fixed ||
		     (scan->has_packed_relocations && header.sh_flags & SHF_WRITE)))
			words_scan(scan, &header);
}

static void sections_read(struct target_search *scan)
{
	Elf *elf = binary_elf(scan->code->binary);
	GElf_Ehdr file;
	GElf_Shdr header;
	size_t names = 0;

	scan->is_fixed = gelf_getehdr(elf, &file) && file.e_type == ET_EXEC;
	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_addr + header.sh_size > INT32_MAX)
			continue;

		const char *name = elf_strptr(elf, names, header.sh_name) ?: "";
		size_t size = 0;

		/* A damaged header may claim more bytes than the file has. */
		binary_bytes(scan->code->binary, header.sh_addr, &size);
		size = MIN(size, header.sh_size);
		scan->has_packed_relocations |= header.sh_type == SHT_RELR;
		if (!strcmp(name, ".got") || !strcmp(name, ".got.plt"))
			vec_push(&scan->offset_tables, header.sh_addr);
		if (header.sh_flags & SHF_EXECINSTR && strncmp(name, ".plt", 4) != 0 &&
		    strcmp(name, ".iplt") != 0)
			vec_push(&scan->text, { header.sh_addr, header.sh_addr + size });
	}
}

void targets_init(struct targets *targets, struct code *code)
{
	struct target_search scan = { .targets = targets, .code = code };

	*targets = (struct targets){ .code = code };
	for (uint32_t i = 0; i < code->functions.count; i++)
		vec_push(&targets->fragments, { .family = i, .next = i });
	sections_read(&scan);
	vec_for_each(function, &code->functions)
		function_scan(&scan, function);
	vec_for_each(text, &scan.text)
		gaps_scan(&scan, *text);
	vec_for_each(reference, &scan.references)
		if (reference->kind == REFERENCE_JUMP || reference->kind == REFERENCE_PAD)
			jump_follow(&scan, reference);
	vec_for_each(reference, &scan.references) {
		doubt_note(&scan, reference);
		if (reference->kind == REFERENCE_ADDRESS || reference->kind == REFERENCE_NUMBER)
			address_follow(&scan, reference);
	}
	pointers_scan(&scan);
	vec_fini(&scan.text);
	vec_fini(&scan.references);
	vec_fini(&scan.offset_tables);
	vec_fini(&scan.starts);
}

void targets_fini(struct targets *targets)
{
	vec_fini(&targets->fragments);
	vec_fini(&targets->jumps);
	map_fini(&targets->entries);
}

void targets_family(const struct targets *targets, const struct function *function,
		    function_list *family)
{
	const struct function *at = function;

	do {
		vec_push(family, at);
		at = &targets->code->functions.items[targets_fragment(targets, at)->next];
	} while (at != function);
}

void targets_fragments(const struct targets *targets, const struct function *function,
		       function_list *fragments)
{
	auto_vec function_list family = { 0 };
	const char *name = symbol_name(targets->code, function);
	size_t length = strlen(name), functions = 0;

	targets_family(targets, function, &family);
	vec_for_each(member, &family)
		functions += !targets_is_fragment(targets, *member);
	vec_for_each(member, &family) {
		const char *other = symbol_name(targets->code, *member);
		bool is_named_so = length && !strncmp(other, name, length) && other[length] == '.';

		if (*member != function && targets_is_fragment(targets, *member) &&
		    (functions == 1 || is_named_so))
			vec_push(fragments, *member);
	}
}

bool targets_open_jumps(const struct targets *targets, const struct function *function,
			u32_vec *jumps)
{
	auto_vec function_list family = { 0 };
	bool has_labels = false;

	targets_family(targets, function, &family);
	vec_for_each(member, &family) {
		if (targets_fragment(targets, *member)->is_opaque)
			return false;
		has_labels |= targets_fragment(targets, *member)->has_labels;
	}
	vec_for_each(member, &family) {
		size_t at = vec_partition(&targets->jumps, it->vaddr < (*member)->start);

		/* If nothing has an address inside the family, a pointer leads out of it. */
		for (; at < targets->jumps.count && targets->jumps.items[at].vaddr < (*member)->end;
		     at++)
			if (has_labels || !targets->jumps.items[at].loads_pointer)
				vec_push(jumps, targets->jumps.items[at].vaddr);
	}
	return true;
}
