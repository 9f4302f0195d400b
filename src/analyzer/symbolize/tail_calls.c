/*
 * Restores the frames that tail calls leave out of a stack.
 *
 * A call instruction says which function was entered. If the next frame lies in another one, the
 * first was left by a jump, and where only one of its jumps can lead there, that is the missing
 * frame:
 *
 *	main:		call	close_all		the stack has this frame,
 *	close_all:	jmp	log_error		not this one, which cannot lead to file_put,
 *			jmp	file_put		nor this one, which is restored,
 *	file_put:	decl	(%rdi)			and this one
 *
 * The jumps are read from the machine code and not from DW_TAG_call_site: the code names clones and
 * functions of other units exactly, and is there when the debug info is not.
 */
#include "analyzer/symbolize/module.h"

#include "common/code/code.h"
#include "common/code/relocations.h"

enum {
	SEARCH_STEPS_MAX = 256, /* functions looked into for one jump */
};

/* Where a call or jump goes: an address in its own module, an import, or neither if indirect. */
struct destination {
	uint64_t vaddr;
	const char *import;
};

struct jump {
	uint64_t vaddr;
	struct destination to;
};

typedef VEC(struct jump) jump_vec;

/* A function's machine code. */
struct routine {
	struct module *module;
	uint64_t entry;
	struct jump *exits;
	size_t exit_count;
	bool has_exits;
	uint64_t last_search;
};

struct search {
	struct symbolizer *symbolizer;
	struct code_address callee;
	const struct source_frame *callee_frame;
	uint32_t caller_module;
	int steps;
};

static void links_read(struct module *module)
{
	if (module->has_links)
		return;
	module->has_links = true;

	auto_vec relocation_vec relocations = { 0 };

	relocations_list(module->binary, &relocations);
	vec_for_each(relocation, &relocations)
		if (relocation->kind == RELOCATION_IMPORT && *relocation->import)
			map_findnew(&module->imports, relocation->vaddr)->pointer =
				(char *)relocation->import;
	vec_for_each(symbol, binary_symbols(module->binary))
		if (symbol->is_exported && symbol->is_function)
			map_findnew(&module->exports, hash_string(symbol->name, 0))->pointer =
				symbol;
}

static const struct source_frame *outermost_frame(struct module *module, uint64_t vaddr)
{
	const struct source_frames *frames =
		symbolizer_frames(module->symbolizer, module->id, vaddr);

	return &frames->items[frames->count - 1];
}

static struct destination branch_destination(struct module *module, const struct insn *branch)
{
	uint32_t slot = insn_fixed_address(branch);

	if (branch->target && !binary_symbol_find(module->binary, branch->target))
		slot = binary_stub_slot(module->binary, branch->target);
	if (slot)
		links_read(module);

	const char *import = slot ? map_find_pointer(&module->imports, slot) : NULL;

	return (struct destination){ import ? 0 : branch->target, import };
}

/* Code cannot be read backwards, but bytes that only look like a call lead to no function. */
static struct destination call_destination(struct module *module, uint64_t last_byte)
{
	for (size_t size = PATCH_SIZE_MIN; module && size <= PATCH_SIZE_MAX; size++) {
		struct insn call;

		if (!binary_insn_at(module->binary, last_byte + 1 - size, &call) ||
		    call.flow != FLOW_CALL || call.size != size)
			continue;

		struct destination to = branch_destination(module, &call);

		if (to.import ||
		    (to.vaddr && outermost_frame(module, to.vaddr)->function_vaddr == to.vaddr))
			return to;
	}
	return (struct destination){ 0 };
}

/* A switch jumps to a table's entry, or to the sum of the table's address and its entry. */
static bool is_switch(const struct insn *jump, const struct insn *previous)
{
	if (jump->has_memory)
		return jump->scale && jump->base == BASE_NONE;
	return previous->op == INSN_ADD && previous->from.kind != PLACE_IMMEDIATE;
}

static void exits_scan(const struct routine *routine, uint64_t low, uint64_t high, jump_vec *exits)
{
	struct insn at, previous = { 0 };
	struct module *module = routine->module;

	for (uint64_t vaddr = low; vaddr < high && binary_insn_at(module->binary, vaddr, &at);
	     vaddr += at.size, previous = at) {
		if (at.flow != FLOW_JUMP && at.flow != FLOW_BRANCH)
			continue;

		bool stays = at.target
				     ? (at.target >= low && at.target < high) ||
					       outermost_frame(module, at.target)->function_vaddr ==
						       routine->entry
				     : is_switch(&at, &previous);

		if (!stays)
			vec_push(exits, (struct jump){ vaddr, branch_destination(module, &at) });
	}
}

static void exits_find(struct routine *routine)
{
	if (routine->has_exits)
		return;
	routine->has_exits = true;

	struct module *module = routine->module;
	struct code_function *code =
		unit_function_find(code_unit_find(module, routine->entry), routine->entry);
	const struct symbol *symbol = binary_symbol_find(module->binary, routine->entry);
	auto_vec jump_vec exits = { 0 };
	Dwarf_Addr base, low, high;

	for (ptrdiff_t at = 0; code && (at = dwarf_ranges(&code->die, at, &base, &low, &high)) > 0;)
		exits_scan(routine, low, high, &exits);
	if (!code && symbol)
		exits_scan(routine, symbol->vaddr, symbol->vaddr + symbol->size, &exits);
	routine->exits =
		arena_copy(module->symbolizer, exits.items, exits.count * sizeof(*exits.items));
	routine->exit_count = exits.count;
}

/* NULL if no known function starts at VADDR. */
static struct routine *routine_findnew(struct module *module, uint64_t vaddr)
{
	if (outermost_frame(module, vaddr)->function_vaddr != vaddr)
		return NULL;

	struct map_entry *entry = map_findnew(&module->routines, vaddr);
	struct routine routine = { .module = module, .entry = vaddr };

	if (!entry->pointer)
		entry->pointer = arena_copy(module->symbolizer, &routine, sizeof(routine));
	return entry->pointer;
}

/*
 * An import is looked for where the call came from and where it ended, and then in the user's own
 * modules. Any other would be a guess at what the loader chose.
 */
static struct routine *routine_resolve(const struct search *search, struct module *from,
				       struct destination to)
{
	const struct trace *trace = search->symbolizer->trace;
	const uint32_t near[] = { search->callee.module, from->id, search->caller_module };

	if (!to.import)
		return to.vaddr ? routine_findnew(from, to.vaddr) : NULL;
	for (size_t i = 0; i < ARRAY_SIZE(near) + trace->modules.count; i++) {
		uint32_t id = i < ARRAY_SIZE(near) ? near[i] : i - ARRAY_SIZE(near);
		struct module *module =
			i < ARRAY_SIZE(near) || trace->modules.items[id].flags & MODULE_OWN
				? module_findnew(search->symbolizer, id)
				: NULL;

		if (!module)
			continue;
		links_read(module);

		const struct symbol *symbol =
			map_find_pointer(&module->exports, hash_string(to.import, 0));

		if (symbol)
			return symbol->is_ifunc ? NULL : routine_findnew(module, symbol->vaddr);
	}
	return NULL;
}

static bool is_callee(const struct search *search, const struct routine *routine)
{
	return routine->module->id == search->callee.module &&
	       routine->entry == search->callee_frame->function_vaddr;
}

/* Whether JUMP, in FROM, can end in the callee. One through a pointer can end anywhere. */
static bool jump_can_arrive(struct search *search, struct module *from, const struct jump *jump)
{
	struct routine *routine = routine_resolve(search, from, jump->to);

	if (!routine)
		return !jump->to.import;
	if (is_callee(search, routine) || ++search->steps > SEARCH_STEPS_MAX)
		return true;
	if (routine->last_search == search->symbolizer->searches)
		return false;
	routine->last_search = search->symbolizer->searches;
	exits_find(routine);
	for (size_t i = 0; i < routine->exit_count; i++)
		if (jump_can_arrive(search, routine->module, &routine->exits[i]))
			return true;
	return false;
}

/* Compilers duplicate the end of a function, so several jumps can be one call in the source. */
static bool is_same_source(struct module *module, uint64_t first, uint64_t second)
{
	const struct source_frames *a = symbolizer_frames(module->symbolizer, module->id, first);
	const struct source_frames *b = symbolizer_frames(module->symbolizer, module->id, second);
	bool is_same = a->count == b->count;

	for (uint32_t i = 0; is_same && i < a->count; i++)
		is_same = a->items[i].line == b->items[i].line &&
			  a->items[i].path == b->items[i].path;
	return is_same;
}

/* Returns the address of ROUTINE's frame, and in NEXT the routine it jumped to if that is sure. */
static uint64_t routine_leave(struct search *search, struct routine *routine, struct routine **next)
{
	const struct jump *taken = NULL;
	bool is_one_line = true, is_one_destination = true;

	exits_find(routine);
	for (size_t i = 0; i < routine->exit_count; i++) {
		const struct jump *jump = &routine->exits[i];

		search->steps = 0;
		routine->last_search = ++search->symbolizer->searches;
		if (!jump_can_arrive(search, routine->module, jump))
			continue;
		taken = taken ?: jump;
		is_one_line &= is_same_source(routine->module, taken->vaddr, jump->vaddr);
		is_one_destination &=
			taken->to.vaddr == jump->to.vaddr && taken->to.import == jump->to.import;
	}
	*next = taken && is_one_destination ? routine_resolve(search, routine->module, taken->to)
					    : NULL;
	return taken && is_one_line ? taken->vaddr : routine->entry | TAIL_CALL_NAME_ONLY;
}

size_t symbolizer_tail_calls(struct symbolizer *symbolizer, struct code_address caller,
			     struct code_address callee,
			     struct code_address missing[TAIL_CALLS_MAX])
{
	struct module *from = module_findnew(symbolizer, caller.module);
	struct module *to = module_findnew(symbolizer, callee.module);
	size_t count = 0;

	if (!from || !to)
		return 0;

	struct search search = {
		.symbolizer = symbolizer,
		.callee = callee,
		.callee_frame = outermost_frame(to, callee.vaddr),
		.caller_module = caller.module,
	};
	struct routine *routine =
		routine_resolve(&search, from, call_destination(from, caller.vaddr));

	for (int i = 0; i < TAIL_CALLS_MAX && routine && !is_callee(&search, routine); i++) {
		struct module *module = routine->module;
		uint64_t vaddr = routine_leave(&search, routine, &routine);
		const struct source_frames *frames =
			symbolizer_frames(symbolizer, module->id, vaddr);

		/* A jump from one part of a function to another is no call in the source. */
		if (frames->count > 1 || frames->items[0].function != search.callee_frame->function)
			missing[count++] = (struct code_address){ vaddr, module->id };
	}
	return count;
}

const char *symbolizer_called_name(struct symbolizer *symbolizer, struct code_address caller)
{
	struct module *module = module_findnew(symbolizer, caller.module);
	struct destination to = call_destination(module, caller.vaddr);

	if (to.import)
		return function_from_symbol(module, to.import)->name;

	const struct source_function *function =
		to.vaddr ? outermost_frame(module, to.vaddr)->function : NULL;

	return function ? function->name : NULL;
}
