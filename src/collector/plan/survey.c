/*
 * Looks at every store and call in a module once, before any type is chosen, and collects the
 * evidence from which discover.c chooses and writes.c probes.
 *
 *	void conn_put(struct conn *c)
 *	{
 *		if (--c->refs == 0)
 *			conn_destroy(c);
 *	}
 *
 * Here value flow shows a store that subtracts 1, and typing shows that it is to conn.refs. The
 * survey lists it as a write of that counter. Since it is a decrement, it also has release.c study
 * the put, and notes in the counter that the object is then destroyed, and by which function.
 *
 * It also lists:
 *
 * - stores of no known type that look like a get or put, which may get weak probes (writes.c) or be
 *   given a type after all (casts.c)
 * - calls that pass a count's address to a helper such as refcount_inc, which knows no type
 * - code that fills a new block with zeros or a copy, and so may give birth without a store
 *
 * Nothing is decided here. tally.c sums the evidence up at the end.
 */
#include "collector/plan/survey.h"

#include "collector/plan/casts.h"
#include "collector/plan/tally.h"
#include "common/code/provenance.h"

enum {
	DESTRUCTION_REACH = 256, /* instructions from a decrement */
	UPDATE_REACH = 8,	 /* instructions from a load to its store */
	HELPER_ARGUMENTS = 2,
	FLAG_STUDIES = 4, /* of the puts of one counter, which are mostly copies of one */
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
	uint32_t callee = code_callee(pass->typing.code, call);
	enum disposal disposal = call_disposal(&pass->typing, call);

	if (!disposal)
		return false;
	if (disposal == DISPOSAL_ALLOCATOR)
		counter->is_freed_after_decrement = true;
	else if (callee && *call_name(&pass->typing, call) != '~')
		vaddr_note(&counter->destructors, callee);
	return counter->is_destroyed_after_decrement = true;
}

/* Appends the indexes of the instructions that may run right after the one at INDEX. */
static void successors_add(struct pass *pass, size_t index, u32_vec *pending)
{
	const struct dataflow *flow = &pass->typing.flow;
	const struct insn *insn = &flow->insns.items[index];

	if (insn->flow != FLOW_JUMP && code_continues(pass->typing.code, insn))
		vec_push(pending, index + 1);
	if (insn->target && !flow_is_call(flow, index))
		vec_push(pending, insn_find(&flow->insns, insn->target));
}

/*
 * Looks for calls that destroy OBJECT, from the instruction at INDEX on, and notes them in COUNTER.
 * Without a counter, it only tells whether there is a call that destroys anything at all.
 */
static bool destruction_find(struct pass *pass, size_t index, struct value object,
			     struct counter *counter)
{
	const struct dataflow *flow = &pass->typing.flow;
	auto_vec u32_vec pending = { 0 };
	auto_map struct map is_seen = { 0 };
	bool is_found = false;

	vec_push(&pending, index);
	for (size_t next = 0; next < MIN(pending.count, DESTRUCTION_REACH); next++) {
		size_t at = pending.items[next];

		if (at >= flow->insns.count || map_findnew(&is_seen, at)->value++)
			continue;

		const struct insn *insn = &flow->insns.items[at];
		bool destroys = flow_is_call(flow, at);

		if (destroys && counter)
			destroys = flow_same(flow, flow->steps.items[at].registers[REG_ARGUMENT_0],
					     object) &&
				   destruction_note(pass, insn, counter);
		else if (destroys)
			destroys = *call_name(&pass->typing, insn) &&
				   call_disposal(&pass->typing, insn);
		is_found |= destroys;
		if (!destroys)
			successors_add(pass, at, &pending);
	}
	return is_found;
}

/*
 * Looks for the object's destruction after the put at INDEX. After a compare-and-swap or a helper,
 * the test of the count cannot be told from other tests, so the next branch is taken for it.
 */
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
	while (++index < flow->insns.count && insn_is_sequential(&flow->insns.items[index]))
		;
	if (index < flow->insns.count && flow->insns.items[index].flow == FLOW_BRANCH)
		destruction_find(pass, index, object, counter);
}

static struct value object_of(struct value count, const struct counter *counter)
{
	return (struct value){ count.id,
			       (int32_t)((uint32_t)count.addend - counter->layout.count_offset) };
}

/* Whether the store at INDEX writes a computed value to an address that was just read. */
static bool follows_load(const struct dataflow *flow, size_t index)
{
	const struct step *store = &flow->steps.items[index];

	for (size_t at = index - MIN(index, UPDATE_REACH); at < index; at++)
		if (flow->insns.items[at].from.kind == PLACE_MEMORY &&
		    flow_same(flow, flow->steps.items[at].address, store->address))
			return store->moved.id != VALUE_CONSTANT;
	return false;
}

void release_note(struct counter *counter, const struct release *release)
{
	if (!release->is_tested)
		return;
	/* Two puts that the compiler merged take a larger step than the real one. */
	if (!counter->puts.tested++ || release->shift < counter->puts.shift)
		counter->puts.shift = release->shift;
	if (release->bits && !counter->puts.flags_from)
		counter->puts.flags_from = release->shift + release->bits;
	counter->puts.zero_based += release->is_zero_based;
	/*
	 * A struct may be freed when a list inside it is empty. That length is no count of the
	 * list's.
	 */
	if (release->disposal && (release->distance == counter->layout.count_offset ||
				  rank_says_references(counter->rank))) {
		counter->puts.final++;
		counter->is_destroyed_after_decrement = true;
		counter->is_freed_after_decrement |= release->disposal == DISPOSAL_ALLOCATOR;
	}
}

/* Whether the innermost function at VADDR, or with 0 the whole function, is the user's. */
static bool is_users_code(struct pass *pass, uint32_t vaddr)
{
	Dwarf_Die *function = vec_last(&pass->typing.instances);

	while (function > pass->typing.instances.items && dwarf_haspc(function, vaddr) <= 0)
		function--;
	return !die_is_of_library(&pass->typing.index->types.scopes, function);
}

/*
 * Notes the put at INDEX, which is about to be added to the writes, if it is in the user's code and
 * something is destroyed only when its count has run out.
 */
static void detached_put_note(struct pass *pass, size_t index)
{
	const struct dataflow *flow = &pass->typing.flow;
	const struct insn *insn = &flow->insns.items[index];
	struct value anything = { 0 };
	struct zero_test test;

	if (insn->store_width && zero_test_find(flow, index, 0, &test) &&
	    destruction_find(pass, test.if_zero, anything, NULL) &&
	    !destruction_find(pass, test.otherwise, anything, NULL) &&
	    is_users_code(pass, insn->vaddr))
		vec_push(&pass->survey->detached_puts,
			 { pass->survey->writes.count, pass->typing.instances.items[0] });
}

/* Returns the put's bypass; see struct release. */
static uint32_t put_study(struct pass *pass, size_t index, struct value address,
			  struct counter *counter)
{
	struct release release =
		release_study(&pass->typing, index, address, counter->layout.count_width,
			      counter->puts.tested < FLAG_STUDIES);

	release_note(counter, &release);
	/* The value in a library's container, as in std::map<void *, int>. */
	if (counter->is_declared_by_library && !counter->rank && release.is_tested)
		detached_put_note(pass, index);
	return release.bypass;
}

/* Adds to the counter of WRITE what the store at INDEX shows about it. */
static void use_note(struct pass *pass, size_t index, struct write *write)
{
	const struct dataflow *flow = &pass->typing.flow;
	struct value address = flow->steps.items[index].address;
	struct counter *counter = write->counter;
	int32_t delta = counter->layout.is_negated ? -write->delta : write->delta;

	counter->has_typed_write = true;
	counter->is_indexed |= flow_sum_of(flow, address.id) != NULL;
	counter->has_typed_put |= delta < 0 || write->shape == SHAPE_CHANGE;
	if (write_is_set(write)) {
		counter->sets++;
		counter->stores_one |= write->is_constant && write->constant == 1 && !write->skip;
		write->follows_load = follows_load(flow, index);
		vec_push(&pass->set_here, counter);
		/*
		 * It may still be a put, if it masks the result or if paths meet before its store.
		 */
		if (write->is_constant || !counter->rank)
			return;
	} else if (delta == -1 ||
		   (write->shape != SHAPE_STEP && rank_says_references(counter->rank))) {
		destruction_find_after(pass, index, object_of(address, counter), counter);
	}
	if (write->skip || delta > 0 || (!delta && !counter->rank))
		return;

	uint32_t bypass = put_study(pass, index, address, counter);

	if (counter->puts.zero_based && write->shape == SHAPE_STEP)
		write->bypass_at_zero = zero_test_bypass(flow, index, 0) ?: bypass;
}

struct write write_describe(const struct dataflow *flow, size_t index)
{
	struct write write = { .insn = flow->insns.items[index],
			       .offset = flow->steps.items[index].address.addend };

	write.is_constant = flow->steps.items[index].moved.id == VALUE_CONSTANT;
	write.constant = flow->steps.items[index].moved.addend;
	write.shape = flow_shape(flow, index, &write.delta);
	if (write.shape == SHAPE_STEP && write.delta < 0 && powerof2(-(uint32_t)write.delta))
		write.bypass = zero_test_bypass(flow, index, -write.delta);
	return write;
}

/* Whether a store of no known type could be a get or a put, going by what it adds and where. */
static bool is_count_like(const struct dataflow *flow, size_t index, const struct write *write)
{
	if (value_is_fixed(flow->steps.items[index].address))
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

static bool is_wrapped(const struct scalar *scalar)
{
	return scalar->kind == SCALAR_WRAPPED ||
	       (scalar->counter && scalar->counter->is_wrapped && scalar->counter->record->is_box);
}

/*
 * Keeps a store of no known type for a weak probe, and for casts.c if it looks like a put or a
 * birth.
 */
static void untyped_store_survey(struct pass *pass, size_t index, struct write write)
{
	const struct dataflow *flow = &pass->typing.flow;
	struct value address = flow->steps.items[index].address;
	struct survey *survey = pass->survey;
	Dwarf_Die function = pass->typing.instances.items[0];

	if (write.target != SCALAR_WRAPPED && write.shape == SHAPE_STEP && write.delta == -1 &&
	    write.is_count_like && write.insn.store_width <= 8) {
		struct release release =
			release_study(&pass->typing, index, address, write.insn.store_width, true);

		/* If a library's code frees the count's own block, that is the node of a container.
		 */
		if (release.is_tested && !(release.disposal && is_users_code(pass, release.call)))
			detached_put_note(pass, index);
		if (release.is_zero_based)
			write.bypass_at_zero = zero_test_bypass(flow, index, 0) ?: release.bypass;
		if (release.disposal)
			write.precheck = zero_test_precheck(flow, pass->typing.code, index);
		if (release.is_tested && is_users_code(pass, release.call))
			vec_push(&survey->untyped_puts,
				 { survey->writes.count, function, release, false, false });
	}
	if (write.is_count_like)
		vec_push(&survey->writes, write);
	else if (write.is_constant && write.constant == 1 && flow_call_of(flow, address.id))
		vec_push(&survey->untyped_births, { write, function });
}

/* Lists the store at INDEX once for each counter that it covers; a wide one may cover several. */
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
		write.is_count_like = !at && (is_count_like(flow, index, &write) ||
					      (is_wrapped(&scalar) && !value_is_fixed(address)));
		if (scalar.counter && !is_scratch_word(scalar.counter, address)) {
			if (write.shape == SHAPE_STEP && write.delta == -1 && !write.skip)
				write.precheck = zero_test_precheck(flow, pass->typing.code, index);
			write.is_spanning = at && write.shape != SHAPE_SET;
			if (!write.is_spanning)
				use_note(pass, index, &write);
			vec_push(&pass->survey->writes, write);
		} else if (!at && scalar.kind != SCALAR_OTHER && !scalar.counter) {
			untyped_store_survey(pass, index, write);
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
static void helper_call_survey(struct pass *pass, size_t index, unsigned argument, uint32_t offset)
{
	const struct insn *call = &pass->typing.flow.insns.items[index];
	unsigned reg = argument_register(argument);
	struct value address = pass->typing.flow.steps.items[index].registers[reg];
	int32_t start;

	address.addend = (int32_t)(address.addend + offset);

	struct counter *counter = typing_scalar(&pass->typing, address, index, &start).counter;

	if (!counter || !counter->rank || start || !takes_count(pass, call, argument, offset))
		return;
	counter->helper_calls++;
	vec_push(&pass->survey->helper_calls, { call->vaddr, reg, offset, counter });
	destruction_find_after(pass, index, object_of(address, counter), counter);
	if (call->flow == FLOW_CALL && code_callee(pass->typing.code, call))
		put_study(pass, index, address, counter);
}

static void call_survey(struct pass *pass, size_t index)
{
	filling_call_note(&pass->typing, index, &pass->survey->filled_blocks);
	for (unsigned argument = 0; argument < HELPER_ARGUMENTS; argument++) {
		helper_call_survey(pass, index, argument, 0);
		vec_for_each(header, &pass->typing.index->counters.headers)
			if (header->count_offset)
				helper_call_survey(pass, index, argument, header->count_offset);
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
		else if (insn->op == INSN_BLOCK_COPY || insn->op == INSN_BLOCK_FILL)
			filling_insn_note(&pass->typing, i, &pass->survey->filled_blocks);
		else if (flow_is_call(flow, i))
			call_survey(pass, i);
	}
	lengths_note(&pass->typing);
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
	casts_resolve(survey, index);
	survey_tally(survey, &index->counters);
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

			write.is_count_like = is_count_like(&flow, i, &write);
			if (write.is_count_like)
				vec_push(&survey->writes, write);
		}
	}
	flow_fini(&flow);
}

void survey_fini(struct survey *survey)
{
	vec_fini(&survey->writes);
	vec_fini(&survey->helper_calls);
	vec_fini(&survey->untyped_puts);
	vec_fini(&survey->untyped_births);
	vec_fini(&survey->filled_blocks);
	vec_fini(&survey->detached_puts);
	map_fini(&survey->is_surveyed);
}
