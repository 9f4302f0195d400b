/* Looks up a module's functions, names the targets of their calls, and decodes them. */
#include "common/code/code.h"

#include "common/code/relocations.h"
#include "common/code/targets.h"

enum {
	MAX_PARTS = 8,
};

static void relocations_note(struct code *code)
{
	auto_vec relocation_vec relocations = { 0 };

	relocations_list(code->binary, &relocations);
	vec_for_each(entry, &relocations) {
		code->has_text_relocations |= code_function_find(code, entry->vaddr) != NULL;
		if (entry->kind == RELOCATION_POINTER && code_function_find(code, entry->target))
			map_findnew(&code->pointers, entry->vaddr)->value = entry->target;
		else if (entry->kind == RELOCATION_IMPORT)
			map_findnew(&code->imports, entry->vaddr)->pointer = (void *)entry->import;
	}
}

static bool is_definition(const struct symbol *symbol)
{
	return symbol->is_function && symbol->is_exported && !symbol->is_ifunc;
}

uint32_t code_export_find(const struct code *code, const char *name)
{
	const struct symbol *symbol = map_find_pointer(&code->definitions, hash_string(name, 0));

	return symbol ? symbol->vaddr : 0;
}

void code_exports_find(const struct code *code, const char *name, u32_vec *vaddrs)
{
	if (!code_export_find(code, name))
		return;
	/* The list has each pair of name and address once. */
	vec_for_each(symbol, binary_symbols(code->binary))
		if (is_definition(symbol) && !strcmp(symbol->name, name))
			vec_push(vaddrs, symbol->vaddr);
}

void code_init(struct code *code, struct binary *binary, const struct unwind_table *unwind)
{
	*code = (struct code){ .binary = binary, .unwind = unwind };
	functions_list(binary, &code->functions);
	relocations_note(code);
	vec_for_each(symbol, binary_symbols(binary))
		if (is_definition(symbol))
			map_findnew(&code->definitions, hash_string(symbol->name, 0))->pointer =
				symbol;
	code->is_libc = code_export_find(code, "gnu_get_libc_version");
	code->is_loader = code_export_find(code, "_dl_debug_state");
}

void code_fini(struct code *code)
{
	if (code->targets)
		targets_fini(code->targets);
	free(code->targets);
	vec_fini(&code->functions);
	map_fini(&code->imports);
	map_fini(&code->pointers);
	map_fini(&code->definitions);
	map_fini(&code->callee_names);
}

const struct targets *code_targets(struct code *code)
{
	if (!code->targets) {
		code->targets = XNEW(struct targets);
		targets_init(code->targets, code);
	}
	return code->targets;
}

const struct function *code_function_find(const struct code *code, uint64_t vaddr)
{
	size_t at = vec_partition(&code->functions, it->end <= vaddr);

	return at < code->functions.count && code->functions.items[at].start <= vaddr
		       ? &code->functions.items[at]
		       : NULL;
}

bool binary_insn_at(const struct binary *binary, uint64_t vaddr, struct insn *insn)
{
	size_t size = 0;
	const uint8_t *bytes = binary_bytes(binary, vaddr, &size);

	return bytes && insn_decode(bytes, size, vaddr, insn);
}

void code_decode(const struct code *code, uint32_t start, uint32_t end, insn_vec *insns)
{
	size_t size = 0;
	const uint8_t *bytes = binary_bytes(code->binary, start, &size);

	size = bytes && end > start ? MIN(size, end - start) : 0;
	for (size_t at = 0; at < size; at += insns->items[insns->count++].size) {
		vec_reserve(insns, insns->count + 1);
		if (!insn_decode(bytes + at, size - at, start + at, &insns->items[insns->count]))
			return;
	}
}

uint32_t binary_stub_slot(const struct binary *binary, uint64_t vaddr)
{
	size_t size = 0;
	const uint8_t *bytes = binary_bytes(binary, vaddr, &size);

	return bytes ? insn_stub_slot(bytes, size, vaddr) : 0;
}

static const char *import_name(const struct code *code, uint32_t slot)
{
	return slot ? map_find_pointer(&code->imports, slot) : NULL;
}

/* The name of the function that starts at VADDR, or that the PLT stub there leads to; or NULL. */
static const char *name_at(const struct code *code, uint32_t vaddr)
{
	const struct symbol *symbol = binary_symbol_find(code->binary, vaddr);

	if (symbol && symbol->vaddr == vaddr)
		return symbol->name;
	return import_name(code, binary_stub_slot(code->binary, vaddr));
}

const char *code_callee_name(struct code *code, const struct insn *insn)
{
	if (!insn->target)
		return import_name(code, insn_fixed_address(insn)) ?: "";

	struct map_entry *entry = map_findnew(&code->callee_names, insn->target);

	if (!entry->pointer)
		entry->pointer = (void *)(name_at(code, insn->target) ?: "");
	return entry->pointer;
}

uint32_t code_callee(struct code *code, const struct insn *insn)
{
	const struct function *function =
		insn->target ? code_function_find(code, insn->target) : NULL;
	const char *name = code_callee_name(code, insn);
	const struct symbol *here =
		function ? binary_symbol_find(code->binary, insn->target) : NULL;

	if (function && function->start == insn->target && (here || !*name))
		return insn->target;
	return code_export_find(code, name);
}

bool code_continues(struct code *code, const struct insn *insn)
{
	static const char *const endings[] = {
		"abort",
		"exit",
		"_exit",
		"__assert_fail",
		"__stack_chk_fail",
		"_Unwind_Resume",
		"__cxa_throw",
		"__cxa_rethrow",
		"longjmp",
		"__longjmp_chk",
		"siglongjmp",
		"pthread_exit",
		"g_assertion_message_expr",
	};

	if (insn->flow != FLOW_CALL)
		return insn_falls_through(insn);

	const char *name = code_callee_name(code, insn);

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (*name == *endings[i] && !strcmp(name, endings[i]))
			return false;
	return true;
}

bool code_is_frameless(const struct code *code, uint32_t vaddr)
{
	struct unwind_rule rule = unwind_table_find(code->unwind, vaddr);

	return rule.kind == RULE_END ||
	       (rule.kind == REG_STACK && rule.cfa_offset == ENTRY_CFA_OFFSET);
}

/*
 * Whether JUMP leads from WHOLE to a cold part of it, and is no tail call. It does if it leaves a
 * frame on the stack, or if PART is named as a cold part, or jumps back into the middle of WHOLE.
 */
static bool is_part_of(const struct code *code, const struct function *part,
		       const struct insn *jump, const struct function *whole)
{
	const struct symbol *symbol = binary_symbol_find(code->binary, part->start);
	auto_vec insn_vec insns = { 0 };

	if (!code_is_frameless(code, jump->vaddr))
		return true;
	if (symbol)
		return strstr(symbol->name, ".cold");
	code_decode(code, part->start, MIN(part->end, part->start + 4096), &insns);
	vec_for_each(insn, &insns)
		if (insn->target > whole->start && insn->target < whole->end)
			return true;
	return false;
}

void code_decode_whole(const struct code *code, uint32_t entry, insn_vec *insns)
{
	const struct function *parts[MAX_PARTS] = { code_function_find(code, entry) };
	size_t count = 1;

	if (!parts[0])
		return;
	code_decode(code, entry, parts[0]->end, insns);
	for (size_t i = 0, hot = insns->count; i < hot && count < MAX_PARTS; i++) {
		const struct insn jump = insns->items[i];
		bool leaves = jump.target && jump.flow != FLOW_CALL &&
			      (jump.target < entry || jump.target >= parts[0]->end);
		const struct function *part = leaves ? code_function_find(code, jump.target) : NULL;

		for (size_t known = 0; known < count; known++)
			if (parts[known] == part)
				part = NULL;
		if (part && is_part_of(code, part, &jump, parts[0])) {
			parts[count++] = part;
			code_decode(code, part->start, part->end, insns);
		}
	}
	if (count > 1)
		vec_sort(insns, insn_compare);
}
