#include "collector/plan/survey.h"

enum {
	MAX_STEP = 4,		 /* a compiler merges a few gets or puts, no more */
	DESTRUCTION_REACH = 256, /* instructions from a decrement */
	UPDATE_REACH = 8,	 /* instructions from a load to its store */
	HINT_ARGUMENTS = 2,
};

struct pass {
	struct survey *survey;
	struct typing typing;
	VEC(struct counter *) set_here;
};

static void vaddr_note(u32_vec *vaddrs, uint32_t vaddr)
{
	vec_for_each(known, vaddrs)
		if (*known == vaddr)
			return;
	vec_push(vaddrs, vaddr);
}

/* Returns whether the call destroys the object. */
static bool destruction_note(struct pass *pass, const struct insn *call, struct counter *counter)
{
	struct code *code = pass->typing.code;
	uint32_t callee = code_callee(code, call);
	const char *name = die_name(debug_index_function(pass->typing.index, callee))
				   ?: code_callee_name(code, call);

	if (is_deallocator_name(name))
		counter->is_freed_after_decrement = true;
	else if (!is_destructor_name(name) && *name != '~' && (call->target || *name))
		return false;
	else if (callee && *name != '~')
		vaddr_note(&counter->destructors, callee);
	return counter->is_destroyed_after_decrement = true;
}

/* Looks for a call on the object, from the instruction at INDEX on. */
static void destruction_find(struct pass *pass, size_t index, struct value object,
			     struct counter *counter)
{
	const struct dataflow *flow = &pass->typing.flow;
	auto_vec u32_vec pending = { 0 };
	auto_map struct map is_seen = { 0 };

	vec_push(&pending, index);
	for (size_t next = 0; next < MIN(pending.count, DESTRUCTION_REACH); next++) {
		size_t at = pending.items[next];

		if (at >= flow->insns.count || map_findnew(&is_seen, at)->value++)
			continue;

		const struct insn *insn = &flow->insns.items[at];

		if (flow_is_call(flow, at) &&
		    flow_same(flow, flow->steps.items[at].registers[RDI], object) &&
		    destruction_note(pass, insn, counter))
			continue;
		if (insn->flow != FLOW_JUMP && code_continues(pass->typing.code, insn))
			vec_push(&pending, at + 1);
		if (insn->target && !flow_is_call(flow, at))
			vec_push(&pending, insn_find(&flow->insns, insn->target));
	}
}

/* A swap's or a helper's test of the count cannot be told from its other tests, so any will do. */
static void destruction_find_after(struct pass *pass, size_t index, struct value object,
				   struct counter *counter)
{
	const struct dataflow *flow = &pass->typing.flow;
	const struct insn *insn = &flow->insns.items[index];
	struct zero_test test;

	if (insn->flow == FLOW_NEXT && insn->op != INSN_COMPARE_SWAP) {
		/* An assertion may test the count first. */
		for (int nth = 0; zero_test_find(flow, index, nth, &test); nth++) {
			counter->is_length |= zero_test_ends_loop(flow, &test);
			destruction_find(pass, test.if_zero, object, counter);
		}
		return;
	}
	while (++index < flow->insns.count && flow->insns.items[index].flow <= FLOW_CALL)
		;
	if (index < flow->insns.count && flow->insns.items[index].flow == FLOW_BRANCH)
		destruction_find(pass, index, object, counter);
}

static struct value object_of(struct value count, const struct counter *counter)
{
	return (struct value){ count.id,
			       (int32_t)((uint32_t)count.addend - counter->layout.count_offset) };
}

/* Whether the store at INDEX may put back what was just read, as `n += up ? 1 : -1` does. */
static bool follows_load(const struct dataflow *flow, size_t index)
{
	const struct step *store = &flow->steps.items[index];

	for (size_t at = index - MIN(index, UPDATE_REACH); at < index; at++)
		if (flow->insns.items[at].from.kind == PLACE_MEMORY &&
		    flow_same(flow, flow->steps.items[at].address, store->address))
			return store->moved.id != VALUE_CONSTANT;
	return false;
}

static bool stores_one(const struct step *step, const struct write *write)
{
	unsigned spare = 64 - write->counter->layout.count_bits;

	return step->moved.id == VALUE_CONSTANT && write->skip >= 0 && write->skip < 8 &&
	       (uint64_t)step->moved.addend >> write->skip * 8 << spare >> spare == 1;
}

static void use_note(struct pass *pass, size_t index, const struct write *write)
{
	struct counter *counter = write->counter;
	int32_t delta = counter->layout.is_negated ? -write->delta : write->delta;

	if (write->shape == SHAPE_SET && !delta && !counter->layout.count_shift &&
	    counter->layout.count_bits % 8 == 0) {
		counter->sets++;
		counter->starts_at_one |= stores_one(&pass->typing.flow.steps.items[index], write);
		counter->other_changes +=
			counter->rank == NAME_SURE && follows_load(&pass->typing.flow, index);
		vec_push(&pass->set_here, counter);
		return;
	}
	vec_for_each(sum, &pass->typing.flow.sums)
		counter->is_length |= write->insn.op == INSN_MOVE && write->shape == SHAPE_STEP &&
				      sum->scale > 1 &&
				      sum->index == pass->typing.flow.steps.items[index].moved.id;

	/* A swap of unknown size may go either way. */
	bool is_swap = write->shape == SHAPE_CHANGE && write->insn.op == INSN_COMPARE_SWAP &&
		       counter->rank;

	counter->increments += is_swap || (delta > 0 && delta <= MAX_STEP);
	counter->decrements += is_swap || (delta < 0 && delta >= -MAX_STEP);
	counter->other_changes += (write->shape != SHAPE_STEP && !delta && !is_swap) ||
				  delta > MAX_STEP || delta < -MAX_STEP;
	if (delta == -1 || (write->shape != SHAPE_STEP && counter->rank >= NAME_LIKELY))
		destruction_find_after(
			pass, index,
			object_of(pass->typing.flow.steps.items[index].address, counter), counter);
}

struct write write_describe(const struct dataflow *flow, size_t index)
{
	struct write write = { .insn = flow->insns.items[index],
			       .offset = flow->steps.items[index].address.addend };

	write.shape = flow_shape(flow, index, &write.delta);
	if (write.shape == SHAPE_STEP && write.delta < 0 && powerof2(-(uint32_t)write.delta))
		write.bypass = zero_test_bypass(flow, index);
	return write;
}

static bool is_count_like(const struct dataflow *flow, size_t index, const struct write *write)
{
	if (flow->steps.items[index].address.id <= VALUE_MODULE)
		return false;
	if (write->shape == SHAPE_STEP)
		return write->delta >= -MAX_STEP && write->delta <= MAX_STEP &&
		       (write->delta || write->insn.op == INSN_MOVE);
	return write->shape == SHAPE_CHANGE ? write->insn.is_locked : write->delta != 0;
}

/* A count in a bit-field is changed in a local copy of its word, which is then swapped in. */
static bool is_scratch_word(const struct counter *counter, struct value address)
{
	return address.id == VALUE_FRAME && counter->layout.count_bits % 8;
}

/* A wide store may cover several members. */
static void store_survey(struct pass *pass, size_t index)
{
	const struct dataflow *flow = &pass->typing.flow;
	struct write write = write_describe(flow, index);
	struct value address = flow->steps.items[index].address;
	int32_t start;

	for (int32_t at = 0; at < write.insn.store_width;) {
		struct scalar scalar = typing_scalar(
			&pass->typing,
			(struct value){ address.id, (int32_t)((uint32_t)address.addend + at) },
			index, &start);

		write.target = scalar.kind;
		write.counter = scalar.counter;
		write.skip = (int16_t)(at - start);
		if (scalar.counter && !is_scratch_word(scalar.counter, address)) {
			if (write.shape == SHAPE_STEP && write.delta == -1 && !write.skip)
				write.guard = zero_test_guard(flow, pass->typing.code, index);
			vec_push(&pass->survey->writes, write);
			if (!at || write.shape == SHAPE_SET)
				use_note(pass, index, &write);
		} else if (!at && scalar.kind != SCALAR_OTHER && !scalar.counter &&
			   (is_count_like(flow, index, &write) ||
			    (scalar.kind == SCALAR_WRAPPED && address.id > VALUE_MODULE))) {
			vec_push(&pass->survey->writes, write);
		}
		at += scalar.kind ? MAX((int32_t)scalar.size - start, 1) : 4;
	}
}

/* Whether the callee takes this argument for a bare count, as refcount_inc does. */
static bool takes_count(struct pass *pass, const struct insn *call, unsigned argument,
			uint32_t offset)
{
	struct debug_index *index = pass->typing.index;
	Dwarf_Die *callee = debug_index_function(index, code_callee(pass->typing.code, call));

	if (!callee)
		return !argument && !offset &&
		       is_count_helper_name(code_callee_name(pass->typing.code, call));

	enum scalar_kind kind =
		scalar_find(&index->counters, parameter_pointee(index, callee, argument), offset)
			.kind;

	return kind == SCALAR_WRAPPED || kind == SCALAR_INTEGER;
}

/* Notes a call whose ARGUMENT points OFFSET bytes before a count. */
static void hint_survey(struct pass *pass, size_t index, unsigned argument, uint32_t offset)
{
	const struct insn *call = &pass->typing.flow.insns.items[index];
	unsigned reg = argument_register(argument);
	struct value address = pass->typing.flow.steps.items[index].registers[reg];
	int32_t start;

	address.addend = (int32_t)(address.addend + offset);

	struct counter *counter = typing_scalar(&pass->typing, address, index, &start).counter;

	if (!counter || !counter->rank || start || !takes_count(pass, call, argument, offset))
		return;
	counter->hints++;
	vec_push(&pass->survey->hints, { call->vaddr, reg, offset, counter });
	destruction_find_after(pass, index, object_of(address, counter), counter);
}

static void call_survey(struct pass *pass, size_t index)
{
	for (unsigned argument = 0; argument < HINT_ARGUMENTS; argument++) {
		hint_survey(pass, index, argument, 0);
		vec_for_each(header, &pass->typing.index->counters.headers)
			if (header->count_offset)
				hint_survey(pass, index, argument, header->count_offset);
	}
}

/* A constructor that stores no count has copied it, or left it as calloc did. */
static void constructor_note(struct pass *pass, Dwarf_Die *function)
{
	struct debug_index *index = pass->typing.index;
	struct ctype *made = ctype_target(&index->types, ctype_of(&index->types, function));

	if (!made || made->kind != CTYPE_RECORD || !is_constructor_name(die_name(function)))
		return;
	for (uint32_t offset = 0; offset < MIN(made->size, 4096);) {
		struct scalar scalar = scalar_find(&index->counters, made, offset);
		bool is_set = false;

		offset = MAX(scalar.offset + scalar.size, offset + 1);
		vec_for_each(counter, &pass->set_here)
			is_set |= *counter == scalar.counter;
		if (scalar.counter && scalar.counter->rank && !is_set &&
		    scalar.offset == (uint32_t)scalar.counter->layout.count_offset)
			vaddr_note(&scalar.counter->constructors, function_entry(function));
	}
}

static void function_survey(struct pass *pass, Dwarf_Die *function)
{
	const struct dataflow *flow = &pass->typing.flow;
	const struct function *part = NULL;

	pass->set_here.count = 0;
	typing_run(&pass->typing, function);
	for (size_t i = 0; i < flow->insns.count; i++) {
		const struct insn *insn = &flow->insns.items[i];

		if (!part || insn->vaddr >= part->end) {
			part = code_function_find(pass->typing.code, insn->vaddr);
			map_findnew(&pass->survey->is_surveyed, part->start)->value = true;
		}
		if (insn->store_width)
			store_survey(pass, i);
		else if (flow_is_call(flow, i))
			call_survey(pass, i);
	}
	constructor_note(pass, function);
	if (pass->survey->visit)
		pass->survey->visit(&pass->typing, pass->survey->context);
}

void survey_typed(struct survey *survey, struct code *code, struct debug_index *index)
{
	struct pass pass = { .survey = survey, .typing = { .index = index, .code = code } };

	/* The list grows as nested functions turn up. */
	for (size_t i = 0; i < index->functions.count; i++) {
		Dwarf_Die function = index->functions.items[i];

		function_survey(&pass, &function);
	}
	typing_fini(&pass.typing);
	vec_fini(&pass.set_here);
}

void survey_untyped(struct survey *survey, struct code *code)
{
	struct dataflow flow = { 0 };

	vec_for_each(function, &code->functions) {
		if (map_find(&survey->is_surveyed, function->start))
			continue;
		flow.insns.count = 0;
		code_decode(code, function->start, function->end, &flow.insns);
		flow_run(&flow, code, function->start);
		for (size_t i = 0; i < flow.insns.count; i++) {
			if (!flow.insns.items[i].store_width)
				continue;

			struct write write = write_describe(&flow, i);

			if (is_count_like(&flow, i, &write))
				vec_push(&survey->writes, write);
		}
	}
	flow_fini(&flow);
}

void survey_fini(struct survey *survey)
{
	vec_fini(&survey->writes);
	vec_fini(&survey->hints);
	map_fini(&survey->is_surveyed);
}
