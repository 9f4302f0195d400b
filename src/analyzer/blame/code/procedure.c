#include "analyzer/blame/code/procedure.h"

#include <fnmatch.h>

#include "analyzer/blame/code/copies.h"
#include "analyzer/blame/code/origins.h"
#include "common/code/jump_tables.h"

enum {
	MAX_VALUE_DEPTH = 6,
	MAX_CLOBBER_DEPTH = 3,
	MAX_RESULT_DISTANCE = 24, /* instructions from a call to the use of its result */
	MAX_TABLE_EDGES = 4,	  /* for each instruction; an interpreter would have thousands */
};

static void procedure_free(struct procedure *procedure)
{
	typing_fini(&procedure->typing);
	vec_fini(&procedure->ops);
	vec_fini(&procedure->next.starts);
	vec_fini(&procedure->next.ends);
	vec_fini(&procedure->previous.starts);
	vec_fini(&procedure->previous.ends);
	vec_fini(&procedure->words);
	map_fini(&procedure->word_index);
	free(procedure);
}

void program_fini(struct program *program)
{
	map_for_each(entry, &program->flows)
		pointer_flow_free(entry->pointer);
	map_for_each(entry, &program->origins)
		origins_free(entry->pointer);
	map_for_each(entry, &program->modules) {
		struct code_module *module = entry->pointer;

		map_for_each(procedure, &module->procedures)
			procedure_free(procedure->pointer);
		map_fini(&module->procedures);
		debug_index_fini(&module->index);
		code_fini(&module->code);
		vec_fini(&module->unwind);
		free(module);
	}
	map_fini(&program->flows);
	map_fini(&program->origins);
	map_fini(&program->modules);
	map_fini(&program->count_changes);
	map_fini(&program->probed);
	map_fini(&program->exporters);
}

void program_note_event(struct program *program, struct code_address at, bool is_get)
{
	map_findnew(&program->count_changes, key_pair(at.module, at.vaddr))->value = is_get ? 3 : 1;
}

/* Calls are followed into the user's modules, and into the libraries that have tracked types. */
static void program_index(struct program *program)
{
	const struct trace *trace = program->input->trace;
	auto_map struct map followed = { 0 };

	program->is_indexed = true;
	vec_for_each(probe, &trace->probes) {
		if (probe->type) {
			map_findnew(&program->probed, key_pair(probe->module, probe->vaddr))
				->value = 1;
			map_findnew(&followed, probe->module)->value = 1;
		}
	}
	for (uint32_t id = 1; id < trace->modules.count; id++) {
		struct binary *binary = trace->modules.items[id].flags & MODULE_OWN ||
							map_find(&followed, id) ||
							module_is_runtime(&trace->modules.items[id])
						? symbolizer_binary(program->input->symbolizer, id)
						: NULL;

		if (!binary)
			continue;
		vec_for_each(symbol, binary_symbols(binary)) {
			if (!symbol->is_exported || !symbol->is_function)
				continue;

			struct map_entry *entry =
				map_findnew(&program->exporters, hash_string(symbol->name, 0));

			entry->value = entry->value ?: id;
		}
	}
}

static struct code_module *module_open(struct program *program, uint32_t id)
{
	struct code_module *module = map_find_pointer(&program->modules, id);
	struct binary *binary = module ? NULL : symbolizer_binary(program->input->symbolizer, id);

	if (!binary)
		return module;
	if (!program->is_indexed)
		program_index(program);
	module = XCNEW(struct code_module);
	module->program = program;
	module->id = id;
	module->is_own = program->input->trace->modules.items[id].flags & MODULE_OWN;
	unwind_table_build(binary, &module->unwind);
	code_init(&module->code, binary, (const struct unwind_table *)module->unwind.items);
	debug_index_init(&module->index, &module->code,
			 module->is_own ? binary_dwarf(binary) : NULL);
	return map_findnew(&program->modules, id)->pointer = module;
}

// NOLINTNEXTLINE(misc-no-recursion): to MAX_VALUE_DEPTH
static uint64_t value_key_to(const struct dataflow *flow, uint32_t id, int depth)
{
	const struct step *load = depth ? flow_load_of(flow, id) : NULL;
	const struct sum *sum = depth ? flow_sum_of(flow, id) : NULL;

	if (load)
		return key_mix(value_key_to(flow, load->address.id, depth - 1),
			       load->address.addend);
	if (sum)
		return key_mix(value_key_to(flow, sum->base, depth - 1) + sum->scale,
			       value_key_to(flow, sum->index, depth - 1));
	return id;
}

uint64_t value_key(const struct procedure *procedure, uint32_t id)
{
	return value_key_to(&procedure->typing.flow, id, MAX_VALUE_DEPTH);
}

static struct value value_offset(struct value value, int32_t offset)
{
	return (struct value){ value.id, (int32_t)((uint32_t)value.addend + offset) };
}

struct value value_root(const struct procedure *procedure, struct value value)
{
	const struct dataflow *flow = &procedure->typing.flow;
	struct value incoming;
	bool is_looping;

	for (int depth = 0; depth < MAX_VALUE_DEPTH; depth++) {
		const struct sum *sum = flow_sum_of(flow, value.id);

		/* Of two terms, the one that has been multiplied is the index. */
		if (sum && sum->scale == 1 && flow_factor_of(flow, sum->base) > 1)
			value.id = sum->index;
		else if (sum)
			value.id = sum->base;
		else if (flow_merge_of(flow, value.id, &incoming, &is_looping))
			value = value_offset(incoming, value.addend);
	}
	return value;
}

uint16_t procedure_word(struct procedure *procedure, struct value address, uint32_t op)
{
	uint64_t key = key_mix(value_key(procedure, address.id), address.addend);
	uint64_t location = map_find(&procedure->word_index, key);

	if (location || END_REGISTERS + procedure->words.count == NO_LOCATION)
		return location ?: NO_LOCATION;
	vec_push(&procedure->words, { address, op });
	return map_findnew(&procedure->word_index, key)->value =
		       END_REGISTERS + procedure->words.count - 1;
}

static uint16_t end_location(struct procedure *procedure, uint32_t op, unsigned end)
{
	const struct step *step = op_step(procedure, op);

	if (end < END_REGISTERS || end == END_NONE)
		return end == END_NONE ? NO_LOCATION : end;
	return procedure_word(
		procedure,
		end == END_PUSHED
			? value_offset(step->registers[REG_STACK], -WORD_SIZE)
			: value_offset(step->address, (int32_t)(end - END_MEMORY) * WORD_SIZE),
		op);
}

/* An instruction that never ran is known as a get or put by its probe. */
static int8_t count_change_of(const struct procedure *procedure, uint32_t op)
{
	const struct program *program = procedure->module->program;
	uint64_t key = key_pair(procedure->module->id, op_insn(procedure, op)->vaddr);
	int32_t delta = 0;

	if (!op_insn(procedure, op)->has_memory ||
	    op_step(procedure, op)->address.id == VALUE_FRAME)
		return 0;
	if (map_find(&program->count_changes, key))
		return (int8_t)(map_find(&program->count_changes, key) - 2);
	if (op_insn(procedure, op)->store_width && map_find(&program->probed, key))
		flow_shape(&procedure->typing.flow, op, &delta);
	return (int8_t)compare(delta, 0);
}

static struct operation operation_describe(struct procedure *procedure, uint32_t op,
					   bool has_tables)
{
	const struct insn *insn = op_insn(procedure, op);
	struct code *code = &procedure->module->code;
	struct transfer transfers[2];
	size_t size, count = insn_transfers(insn, binary_bytes(code->binary, insn->vaddr, &size),
					    transfers);
	bool is_switch =
		insn_is_computed_jump(insn) && has_tables && (!insn->has_memory || insn->scale);
	struct operation operation = {
		.copies = { { NO_LOCATION }, { NO_LOCATION } },
		.tested = end_location(procedure, op, insn_zero_tested(insn)),
		.count_change = count_change_of(procedure, op),
		.is_call = flow_is_call(&procedure->typing.flow, op) && !is_switch,
	};

	for (size_t i = 0; i < count; i++) {
		operation.copies[i].to = end_location(procedure, op, transfers[i].to);
		if (transfers[i].to == END_PUSHED && operation.copies[i].to != NO_LOCATION)
			procedure->words.items[operation.copies[i].to - END_REGISTERS].is_pushed =
				true;
		operation.copies[i].from = end_location(procedure, op, transfers[i].from);
		operation.copies[i].also = end_location(procedure, op, transfers[i].also);
	}
	return operation;
}

static void edge_add(struct procedure *procedure, uint32_t vaddr)
{
	ssize_t to = insn_find(&procedure->typing.flow.insns, vaddr);

	if (to >= 0)
		vec_push(&procedure->next.ends, to);
}

static void edges_reverse(const struct edges *edges, struct edges *reversed)
{
	size_t count = edges->starts.count - 1;

	vec_resize(&reversed->starts, count + 2);
	vec_resize(&reversed->ends, edges->ends.count);
	vec_for_each(end, &edges->ends)
		reversed->starts.items[*end + 2]++;
	for (size_t op = 2; op < count + 2; op++)
		reversed->starts.items[op] += reversed->starts.items[op - 1];
	for (uint32_t op = 0; op < count; op++)
		edges_for_each(end, edges, op)
			reversed->ends.items[reversed->starts.items[*end + 1]++] = op;
}

/* The compiler knows of functions that never return, and leaves nothing of ours after a call. */
static bool call_returns(struct procedure *procedure, const struct insn *call)
{
	struct code *code = &procedure->module->code;
	Dwarf_Die *callee = debug_index_function(&procedure->module->index, call->target);

	return code_continues(code, call) && !(callee && die_flag(callee, DW_AT_noreturn));
}

static void operations_describe(struct procedure *procedure)
{
	const insn_vec *insns = &procedure->typing.flow.insns;
	auto_vec u32_vec labels = { 0 };

	jump_targets_list(&procedure->module->code, insns, &labels);
	for (uint32_t op = 0; op < insns->count; op++) {
		const struct insn *insn = &insns->items[op];

		vec_push(&procedure->ops, operation_describe(procedure, op, labels.count));
		vec_push(&procedure->next.starts, procedure->next.ends.count);
		if (insn->flow == FLOW_CALL ? call_returns(procedure, insn)
					    : insn_falls_through(insn))
			edge_add(procedure, insn->vaddr + insn->size);
		if (insn->flow != FLOW_CALL && insn->target)
			edge_add(procedure, insn->target);
		else if (insn->flow == FLOW_JUMP && !vec_last(&procedure->ops)->is_call &&
			 procedure->next.ends.count < MAX_TABLE_EDGES * insns->count)
			vec_for_each(label, &labels)
				edge_add(procedure, *label);
	}
	vec_push(&procedure->next.starts, procedure->next.ends.count);
	edges_reverse(&procedure->next, &procedure->previous);
}

/* How many registers may give the caller a pointer, or a handle such as a descriptor. */
static uint8_t result_words(const struct program *program, const struct ctype *result)
{
	bool has_handles = false;

	vec_for_each(type, &program->input->trace->types)
		has_handles |= type->flags & TYPE_HANDLE;
	if (!result || (result->kind == CTYPE_INTEGER && result->size < WORD_SIZE && !has_handles))
		return 0;
	return result->size == 2 * WORD_SIZE ? 2 : 1;
}

/* NULL if no code decodes at ENTRY. */
static struct procedure *procedure_findnew(struct code_module *module, uint32_t entry)
{
	struct procedure *procedure = map_find_pointer(&module->procedures, entry);

	if (procedure)
		return procedure->ops.count ? procedure : NULL;
	procedure = XCNEW(struct procedure);
	*procedure = (struct procedure){ .module = module,
					 .typing = { &module->index, &module->code },
					 .entry_vaddr = entry,
					 .result_words = 1 };
	map_findnew(&module->procedures, entry)->pointer = procedure;
	if (debug_index_function(&module->index, entry)) {
		Dwarf_Die die = *debug_index_function(&module->index, entry);
		const struct ctype *result = ctype_of(&module->index.types, &die);

		typing_run(&procedure->typing, &die);
		procedure->has_dwarf = true;
		die_for_each_child(child, &die)
			procedure->may_be_variadic |=
				dwarf_tag(child) == DW_TAG_unspecified_parameters;
		procedure->result_words = result_words(module->program, result);
	} else {
		procedure->may_be_variadic = true;
		code_decode_whole(&module->code, entry, &procedure->typing.flow.insns);
		flow_run(&procedure->typing.flow, &module->code, entry);
	}
	procedure->entry = MAX(insn_find(&procedure->typing.flow.insns, entry), 0);
	operations_describe(procedure);
	return procedure->ops.count ? procedure : NULL;
}

struct procedure *program_locate(struct program *program, struct code_address at, uint32_t *op)
{
	struct code_module *module = module_open(program, at.module);
	const struct function *part = module ? code_function_find(&module->code, at.vaddr) : NULL;

	if (!part)
		return NULL;

	/* The debug info knows which function a cold part belongs to. */
	uint32_t entry =
		module->is_own ? symbolizer_frames(program->input->symbolizer, at.module, at.vaddr)
					 ->items[0]
					 .function_vaddr
			       : 0;
	struct procedure *procedure = procedure_findnew(module, entry ?: part->start);

	if (!procedure)
		return NULL;
	*op = vec_partition(&procedure->typing.flow.insns, it->vaddr + it->size <= at.vaddr);
	return *op < procedure->ops.count && op_insn(procedure, *op)->vaddr <= at.vaddr ? procedure
											: NULL;
}

static enum role role_of(const struct trace *trace, const char *name)
{
	vec_for_each(named, &trace->functions)
		if (named->role >= ROLE_GET && !fnmatch(named->name, name, 0))
			return named->role;
	return ROLE_COUNT;
}

struct procedure *procedure_callee(struct procedure *procedure, uint32_t op)
{
	struct operation *call = &procedure->ops.items[op];
	struct code_module *module = procedure->module;

	if (call->has_callee)
		return call->callee;
	call->has_callee = true;

	const char *name = code_callee_name(&module->code, op_insn(procedure, op));
	uint32_t entry = code_callee(&module->code, op_insn(procedure, op));

	call->callee_role = *name ? role_of(module->program->input->trace, name) : ROLE_COUNT;
	if (!entry && *name) {
		struct program *program = module->program;
		uint32_t id = map_find(&program->exporters, hash_string(name, 0));

		call->calls_libc = module_is_runtime(&program->input->trace->modules.items[id]);
		module = call->calls_libc ? NULL : module_open(program, id);
		entry = module ? code_export_find(&module->code, name) : 0;
	}
	return call->callee = entry ? procedure_findnew(module, entry) : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): to MAX_CLOBBER_DEPTH
static register_set call_clobbers(struct procedure *caller, uint32_t op, int depth)
{
	const struct insn *call = op_insn(caller, op);
	struct procedure *callee = call->target ? procedure_callee(caller, op) : NULL;

	if (!callee || callee->module != caller->module || callee->entry_vaddr != call->target ||
	    depth == MAX_CLOBBER_DEPTH)
		return CALL_CLOBBERS;
	if (!callee->clobbers) {
		register_set written = 1U << REG_RESULT;

		callee->clobbers = CALL_CLOBBERS;
		for (uint32_t at = 0; at < callee->ops.count && ~written & CALL_CLOBBERS; at++)
			written |= callee->ops.items[at].is_call
					   ? call_clobbers(callee, at, depth + 1)
					   : op_insn(callee, at)->written;
		callee->clobbers = written & CALL_CLOBBERS;
	}
	return callee->clobbers;
}

bool procedure_call_clobbers(struct procedure *procedure, uint32_t op, uint16_t location)
{
	if (location >= REG_COUNT)
		return location < END_REGISTERS;
	return CALL_CLOBBERS >> location & 1 && call_clobbers(procedure, op, 0) >> location & 1;
}

static bool operation_reads(const struct procedure *procedure, uint32_t op, unsigned reg)
{
	const struct insn *insn = op_insn(procedure, op);
	const struct operation *operation = &procedure->ops.items[op];

	if (insn->flow == FLOW_RETURN)
		return procedure->result_words > (reg != REG_RESULT);
	if (operation->is_call && end_is_argument(reg))
		return true;
	for (int i = 0; i < 2; i++)
		if (operation->copies[i].to != NO_LOCATION &&
		    (operation->copies[i].from == reg || operation->copies[i].also == reg))
			return true;
	return false;
}

/* A result that is only tested, or read through, has not been taken over. */
bool procedure_uses_result(const struct procedure *procedure, uint32_t op, unsigned result)
{
	uint32_t queue[MAX_RESULT_DISTANCE] = { op };
	size_t count = 1;

	if (op_leaves(procedure, op))
		return procedure->result_words;
	for (size_t i = 0; i < count; i++) {
		edges_for_each(next, &procedure->next, queue[i]) {
			if (operation_reads(procedure, *next, result))
				return true;
			if (count < MAX_RESULT_DISTANCE && !procedure->ops.items[*next].is_call &&
			    !(op_insn(procedure, *next)->written >> result & 1))
				queue[count++] = *next;
		}
	}
	return false;
}

bool procedure_writes_to(const struct procedure *procedure, uint16_t location)
{
	vec_for_each(operation, &procedure->ops)
		if (operation->copies[0].to == location || operation->copies[1].to == location)
			return true;
	return false;
}

void passages_add(passage_vec *passages, struct passage passage)
{
	vec_for_each(known, passages)
		if (known->kind == passage.kind && known->reg == passage.reg &&
		    known->offset == passage.offset)
			return;
	vec_push(passages, passage);
}

uint16_t passage_in_caller(struct procedure *caller, uint32_t op, struct passage passage)
{
	if (passage.kind <= PASSAGE_ARGUMENT)
		return passage.reg;
	if (passage.kind == PASSAGE_STACK) {
		passage.reg = REG_STACK;
		passage.offset += call_argument_offset(op_insn(caller, op));
	}
	return procedure_word(
		caller, value_offset(op_step(caller, op)->registers[passage.reg], passage.offset),
		op);
}

uint16_t passage_in_callee(struct procedure *callee, struct passage passage)
{
	uint32_t base = passage.kind == PASSAGE_STACK ? VALUE_FRAME : VALUE_ENTRY + passage.reg;

	return passage.kind <= PASSAGE_ARGUMENT
		       ? passage.reg
		       : procedure_word(callee, (struct value){ base, passage.offset },
					callee->entry);
}

bool location_passage(const struct procedure *procedure, uint16_t location, struct passage *passage)
{
	const struct memory_word *word = word_at(procedure, location);

	if (!word) {
		*passage = (struct passage){ PASSAGE_ARGUMENT, location, 0 };
		return end_is_argument(location);
	}
	if (word->address.id == VALUE_FRAME) {
		*passage = (struct passage){ PASSAGE_STACK, 0, word->address.addend };
		return word->address.addend >= 0;
	}
	*passage = (struct passage){ PASSAGE_INDIRECT, word->address.id - VALUE_ENTRY,
				     word->address.addend };
	return end_is_argument(passage->reg);
}
