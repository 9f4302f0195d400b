/*
 * A reference can only travel with a copy of the pointer. So start with the locations that have the
 * pointer after a get, run the function's instructions on that set, and note each use of a member:
 *
 *	call	lookup			rax
 *	mov	%rax,%rbx		rax rbx
 *	test	%rax,%rax		the pointer is not null, so the next branch is not taken
 *	je	fail
 *	cmpl	$2,8(%rbx)		USE_READ
 *	jne	out
 *	mov	%rbx,16(%r12)		USE_STORE in the slot cache.last
 *   out:	ret			a path gets here with the reference unused: DROP_CERTAIN
 *
 * Each path also counts the references that it has, so that `get(x); put(x)` in a callee is seen to
 * leave its caller's reference alone. A call is replaced by what the same walk finds in the callee.
 *
 * Where paths meet, one goes on only if no earlier one came there with the same copies. In callees
 * and in long walks it must bring a location that none of them had, which keeps the time linear.
 * That may overlook a path that drops the reference, but it overlooks no use.
 */
#include "analyzer/blame/code/copies.h"

#include "analyzer/blame/code/origins.h"
#include "common/code/vocabulary.h"

enum {
	MAX_COPIES = 16,
	MAX_HELD = 3,
	MAX_EXACT_STEPS = 20000,
	MAX_STEPS = 200000,    /* of one walk */
	MAX_CALL_DEPTH = 40,   /* of callees in the user's code */
	MAX_LIBRARY_DEPTH = 3, /* of callees in a system library */
	MAX_STRUCT_SIZE = 128, /* of a local struct whose address is passed */
	MAX_STACK_ARGUMENTS = 8 * WORD_SIZE,
};

/* One path, at one instruction. */
struct cursor {
	uint32_t op;
	uint32_t trail; /* 1 + the index of its last step in walk.trail */
	uint16_t copies[MAX_COPIES];
	uint8_t count, held;
	bool is_placed;	   /* the reference has been stored, or written to an output */
	bool is_stored;	   /* in a slot */
	bool was_stored;   /* before the get, so perhaps for another reference */
	bool is_offered;   /* a callee may have taken it over */
	bool is_uncertain; /* nothing has shown yet that the call filled its output */
	bool is_nonzero;   /* the flags are from a test of the pointer */
};

struct copy_walk {
	struct procedure *procedure;
	struct pointer_flow *flow;
	VEC(struct cursor) pending;
	struct map visited, use_index;
	u64_vec trail;		  /* an operation, and the step before it */
	const struct map *bounds; /* before the get: the only operations to visit */
	struct cursor arrival;	  /* before the get: the copies that reach it */
	uint32_t start;		  /* the get, or UINT32_MAX on entry to a callee */
	int depth, library_depth;
};

static bool cursor_has(const struct cursor *cursor, uint16_t location)
{
	for (size_t i = 0; i < cursor->count; i++)
		if (cursor->copies[i] == location)
			return true;
	return false;
}

static void cursor_add(struct cursor *cursor, uint16_t location)
{
	if (location != NO_LOCATION && cursor->count < MAX_COPIES && !cursor_has(cursor, location))
		cursor->copies[cursor->count++] = location;
}

/* The result is valid until the next use is added. */
static struct use *use_add(struct copy_walk *walk, const struct cursor *cursor, uint16_t location,
			   enum use_kind kind)
{
	struct pointer_flow *flow = walk->flow;
	struct map_entry *entry = map_findnew(
		&walk->use_index, key_pair(cursor->op, (uint32_t)location << 16 | kind));
	/* A store or a put is for the latest get. */
	bool is_held = kind & (USE_STORE | USE_RELEASE) ? cursor->held == 1 : cursor->held;

	if (!entry->value) {
		vec_push(&flow->uses, { cursor->op, location, kind, .is_earlier = walk->bounds });
		entry->value = flow->uses.count;
	}

	struct use *use = &flow->uses.items[entry->value - 1];

	use->is_held |= is_held;
	use->is_first |= is_held && (!cursor->is_stored || cursor->was_stored);
	flow->kinds |= is_held ? kind : 0;
	flow->later_kinds |= walk->bounds ? 0 : kind;
	return use;
}

/* A store uses up a later get's reference if there is one. */
static void cursor_store(struct cursor *cursor)
{
	if (cursor->held > 1)
		cursor->held--;
	else
		cursor->is_placed = cursor->is_stored = true;
	cursor->was_stored = false;
}

static void count_change(struct copy_walk *walk, struct cursor *cursor, uint16_t location,
			 int change)
{
	/* What happens before the get is about other references. */
	if (walk->bounds)
		return;
	use_add(walk, cursor, location, change > 0 ? USE_TAKE : USE_RELEASE);
	/* Of two references, either may be the one that is left. */
	cursor->is_offered |= change > 0;
	if (change > 0 && cursor->held == 1 && cursor->is_stored && walk->start == UINT32_MAX)
		cursor->is_placed = cursor->is_stored = false;
	else if (cursor->held)
		cursor->held = MIN(cursor->held + change, MAX_HELD);
}

/* The pointer is written to LOCATION. */
static void store_note(struct copy_walk *walk, struct cursor *cursor, uint16_t location)
{
	struct procedure *procedure = walk->procedure;
	struct slot_set slots = { 0 };
	struct passage passage;

	/* A slot that is filled for a later get has that one's reference. */
	if (cursor->held <= 1 || !location_is_shared(procedure, location))
		cursor_add(cursor, location);
	walk->flow->is_spilled |= word_at(procedure, location) != NULL;
	if (!location_is_slot(procedure, location))
		return;

	bool is_slot = slot_set_add(&slots, procedure, location);
	bool is_output = !is_slot && location_passage(procedure, location, &passage) &&
			 (procedure->has_dwarf || !passage.offset);

	slot_set_merge(&use_add(walk, cursor, location, is_output ? USE_OUTPUT : USE_STORE)->kept,
		       &slots);
	slot_set_fini(&slots);
	/* A struct in the frame goes when the function returns. */
	if (!location_is_shared(procedure, location))
		return;
	walk->flow->is_stored_in_global |= word_at(procedure, location)->address.id == VALUE_MODULE;
	cursor->is_uncertain = false;
	if (is_output)
		cursor->is_placed = true;
	else
		cursor_store(cursor);
}

static void path_end(struct copy_walk *walk, struct cursor *cursor, bool is_return)
{
	struct procedure *procedure = walk->procedure;
	struct pointer_flow *flow = walk->flow;
	bool is_returned = false;
	bool is_written = false;
	struct passage passage;

	for (size_t i = 0; i < cursor->count && cursor->held && is_return; i++) {
		uint16_t location = cursor->copies[i];

		if ((location == REG_RESULT && procedure->result_words) ||
		    (location == REG_SECOND_RESULT && procedure->result_words > 1)) {
			passages_add(&flow->outputs,
				     (struct passage){ PASSAGE_RESULT, location, 0 });
			use_add(walk, cursor, location, USE_RETURN);
			is_returned = true;
			flow->gives_unstored |= !cursor->is_stored;
		} else if (cursor->is_placed && location_is_shared(procedure, location) &&
			   location_passage(procedure, location, &passage)) {
			passages_add(&flow->outputs, passage);
			is_written = true;
			flow->gives_unstored |= !cursor->is_stored;
		}
	}

	/* An output that has been overwritten gives the caller nothing. */
	cursor->is_placed = cursor->is_stored || is_written || (cursor->is_placed && !is_return);

	int8_t left = (int8_t)(cursor->held - cursor->is_placed);
	enum drop drop = cursor->is_offered ? DROP_AFTER_OFFER : DROP_CERTAIN;

	flow->least_left = MIN(flow->least_left, left);
	flow->most_left = MAX(flow->most_left, cursor->is_placed ? MIN(left, 1) : left);
	if (!cursor->held || cursor->is_placed || is_returned || cursor->is_uncertain ||
	    drop <= flow->drop || walk->start == UINT32_MAX)
		return;
	flow->drop = drop;
	flow->drop_path.count = 0;
	for (uint32_t at = cursor->trail; at; at = (uint32_t)walk->trail.items[at - 1])
		vec_push(&flow->drop_path, walk->trail.items[at - 1] >> 32);
}

static void walk_run(struct copy_walk *walk);

static struct pointer_flow *flow_new(void)
{
	struct pointer_flow *flow = XCNEW(struct pointer_flow);

	flow->least_left = MAX_HELD;
	return flow;
}

/* What CALLEE does with a pointer that it gets by PASSAGE, or NULL if that is unknown. */
// NOLINTNEXTLINE(misc-no-recursion): to MAX_CALL_DEPTH
static const struct pointer_flow *callee_flow(const struct copy_walk *walk,
					      struct procedure *callee, struct passage passage)
{
	struct map *flows = &callee->module->program->flows;
	int library_depth = callee->module->is_own ? 0 : walk->library_depth + 1;
	uint16_t location = passage_in_callee(callee, passage);
	uint64_t key = key_mix((uintptr_t)callee, location << 8 | library_depth);
	struct pointer_flow *flow = map_find_pointer(flows, key);

	if (!flow && library_depth <= MAX_LIBRARY_DEPTH && walk->depth < MAX_CALL_DEPTH) {
		struct copy_walk inner = { .procedure = callee,
					   .flow = flow = flow_new(),
					   .start = UINT32_MAX,
					   .depth = walk->depth + 1,
					   .library_depth = library_depth };

		map_findnew(flows, key)->pointer = flow;
		vec_push(&inner.pending,
			 { .op = callee->entry, .copies = { location }, .count = 1, .held = 1 });
		walk_run(&inner);
	}
	return flow && flow->is_complete ? flow : NULL;
}

/* Returns whether the call at OP is given a function. */
static bool callbacks_note(struct copy_walk *walk, uint32_t op)
{
	bool has_any = false;

	for (unsigned i = 0; i < ARGUMENT_REGISTERS; i++) {
		struct value argument =
			op_step(walk->procedure, op)->registers[argument_register(i)];
		const struct function *function =
			argument.id == VALUE_MODULE || argument.id == VALUE_CONSTANT
				? code_function_find(&walk->procedure->module->code,
						     argument.addend)
				: NULL;

		if (!function || function->start != (uint32_t)argument.addend)
			continue;
		keys_add(&walk->flow->callbacks, callback_key(walk->procedure, function->start));
		has_any = true;
	}
	return has_any;
}

/* Adds to AFTER the copies that a callee with the flow INNER makes. Returns whether it made any. */
static bool outputs_receive(struct copy_walk *walk, struct cursor *after,
			    const struct pointer_flow *inner, bool is_kept)
{
	bool has_any = false;

	vec_for_each(output, &inner->outputs) {
		uint16_t location = passage_in_caller(walk->procedure, after->op, *output);

		if (output->kind == PASSAGE_RESULT) {
			cursor_add(after, location);
			has_any |= procedure_uses_result(walk->procedure, after->op, location);
		} else if (is_kept) {
			store_note(walk, after, location);
		}
	}
	return has_any;
}

/* Whether the callee returns the pointer with a reference of its own, which the caller takes. */
static bool returns_another(const struct copy_walk *walk, uint32_t op,
			    const struct pointer_flow *inner)
{
	vec_for_each(output, &inner->outputs)
		if (output->kind == PASSAGE_RESULT && inner->least_left >= 1 &&
		    inner->most_left > 1 && procedure_uses_result(walk->procedure, op, output->reg))
			return true;
	return false;
}

/* The call at after->op is given the pointer in LOCATION, and INNER says what it does with it. */
static void effect_apply(struct copy_walk *walk, struct cursor *after, uint16_t location,
			 const struct pointer_flow *inner)
{
	bool consumes =
		inner->least_left <= 0 && inner->kinds & (USE_STORE | USE_OUTPUT | USE_RELEASE);
	const struct procedure *callee = walk->procedure->ops.items[after->op].callee;
	/* What a library takes and does not return is its own, though it may stand for the
	 * caller's. */
	bool is_library = callee && !callee->module->is_own && walk->procedure->module->is_own;
	bool may_keep = inner->kinds & USE_OFFER && inner->most_left <= 1;

	if (returns_another(walk, after->op, inner)) {
		use_add(walk, after, location, USE_DUPLICATE);
		return;
	}

	const struct cursor before = *after;
	bool comes_back = outputs_receive(walk, after, inner, consumes);
	enum use_kind kind = USE_LEND;

	if (consumes && inner->kinds & USE_STORE)
		kind = USE_STORE;
	else if (consumes && inner->kinds & USE_RELEASE)
		kind = comes_back ? USE_OFFER : USE_RELEASE;
	else if (may_keep)
		kind = USE_OFFER;
	else if (inner->most_left > 1)
		kind = is_library && !inner->outputs.count ? USE_OFFER : USE_TAKE;
	if (kind & (USE_RELEASE | USE_TAKE)) {
		count_change(walk, after, location, kind == USE_TAKE ? 1 : -1);
		return;
	}

	struct use *use = use_add(walk, &before, location, kind);

	if (kind == USE_LEND)
		return;
	slot_set_merge(&use->kept, &inner->kept);
	slot_set_add_arguments(&use->kept, walk->procedure, after->op);
	vec_for_each(callback, &inner->callbacks)
		keys_add(&walk->flow->callbacks, *callback);
	callbacks_note(walk, after->op);
	after->is_offered |= kind == USE_OFFER;
	if (kind == USE_STORE && after->held == before.held)
		cursor_store(after);
}

// NOLINTNEXTLINE(misc-no-recursion): to MAX_CALL_DEPTH
static void argument_pass(struct copy_walk *walk, struct cursor *after, uint16_t location,
			  struct passage passage)
{
	static struct passage result = { PASSAGE_RESULT, REG_RESULT, 0 };
	static const struct pointer_flow unknown = { .kinds = USE_OFFER, .least_left = 1 },
					 inert = { .least_left = 1 },
					 lent = { .kinds = USE_LEND, .least_left = 1 },
					 put = { .kinds = USE_RELEASE },
					 get = { .outputs = { &result, 1, 1 },
						 .least_left = 2,
						 .most_left = 2 };
	struct procedure *procedure = walk->procedure;
	struct procedure *callee = procedure_callee(procedure, after->op);
	enum role role = procedure->ops.items[after->op].callee_role;
	bool is_first = passage.kind == PASSAGE_ARGUMENT && passage.reg == argument_register(0);
	const struct pointer_flow *inner = NULL;

	if (is_first && is_deallocator_name(code_callee_name(&procedure->module->code,
							     op_insn(procedure, after->op))))
		inner = &put;
	else if (is_first && role != ROLE_COUNT)
		inner = role == ROLE_GET ? &get : &put;
	else if (procedure->ops.items[after->op].calls_libc)
		inner = callbacks_note(walk, after->op) ? NULL : &inert;
	else if (callee)
		inner = callee_flow(walk, callee, passage);
	/* A function with variable arguments saves them all, and reads them through a pointer. */
	if (inner && !inner->uses.count && inner->is_spilled && callee && callee->may_be_variadic)
		inner = NULL;
	/* Nothing says that a word of the stack is meant for this callee. */
	if (passage.kind != PASSAGE_ARGUMENT &&
	    (inner			     ? !inner->uses.count
	     : passage.kind == PASSAGE_STACK ? !word_at(procedure, location)->is_pushed
					     : passage.offset))
		return;
	/* A register that the callee ignores only had the pointer left in it. */
	if (inner && inner->is_complete && !inner->uses.count)
		return;
	/*
	 * A library's first parameter is what it works on, not something to keep. If it was lost
	 * sight of in there, a put may have had a get before it.
	 */
	if (is_first && inner && inner->kinds & USE_OFFER && !inner->outputs.count && callee &&
	    !callee->module->is_own && procedure->module->is_own)
		inner = inner->kinds & USE_RELEASE ? NULL : &lent;
	after->is_uncertain = false;
	effect_apply(walk, after, location, inner ?: &unknown);
}

/* Passes the word at LOCATION if it is an argument on the stack, or an argument points to it. */
// NOLINTNEXTLINE(misc-no-recursion): to MAX_CALL_DEPTH
static void word_pass(struct copy_walk *walk, struct cursor *after, uint16_t location)
{
	const struct procedure *procedure = walk->procedure;
	const struct value *registers = op_step(procedure, after->op)->registers;
	struct value address = word_at(procedure, location)->address;
	int64_t offset = (int64_t)address.addend - registers[REG_STACK].addend -
			 call_argument_offset(op_insn(procedure, after->op));
	struct passage passage;

	if (address.id == VALUE_FRAME && offset >= 0 && offset < MAX_STACK_ARGUMENTS)
		argument_pass(walk, after, location,
			      (struct passage){ PASSAGE_STACK, 0, (int32_t)offset });
	if (address.id != VALUE_FRAME && !location_passage(procedure, location, &passage))
		return;
	for (unsigned i = 0; i < ARGUMENT_REGISTERS; i++) {
		struct value argument = registers[argument_register(i)];

		offset = (int64_t)address.addend - argument.addend;
		if (argument.id == address.id && offset >= 0 && offset < MAX_STRUCT_SIZE &&
		    (address.id == VALUE_FRAME || !after->is_placed))
			argument_pass(walk, after, location,
				      (struct passage){ PASSAGE_INDIRECT, argument_register(i),
							(int32_t)offset });
	}
}

/* Keeps of the copies those that the call at cursor->op leaves alone. */
static void call_clobber(const struct copy_walk *walk, struct cursor *cursor)
{
	size_t kept = 0;

	for (size_t i = 0; i < cursor->count; i++)
		if (!procedure_call_clobbers(walk->procedure, cursor->op, cursor->copies[i]))
			cursor->copies[kept++] = cursor->copies[i];
	cursor->count = kept;
	cursor->is_nonzero = false;
}

// NOLINTNEXTLINE(misc-no-recursion): to MAX_CALL_DEPTH
static void call_apply(struct copy_walk *walk, struct cursor *cursor)
{
	const struct cursor before = *cursor;

	call_clobber(walk, cursor);
	for (size_t i = 0; i < before.count; i++) {
		uint16_t location = before.copies[i];

		if (end_is_argument(location))
			argument_pass(walk, cursor, location,
				      (struct passage){ PASSAGE_ARGUMENT, location, 0 });
		else if (location >= END_REGISTERS)
			word_pass(walk, cursor, location);
	}
}

static void copies_apply(struct copy_walk *walk, struct cursor *cursor)
{
	const struct insn *insn = op_insn(walk->procedure, cursor->op);
	const struct operation *operation = &walk->procedure->ops.items[cursor->op];
	bool is_through = insn->has_memory && insn->op != INSN_LEA && insn->base < REG_COUNT &&
			  cursor_has(cursor, insn->base);
	bool is_copied[2];
	size_t kept = 0;

	if (is_through && operation->count_change)
		count_change(walk, cursor, insn->base, operation->count_change);
	else if (is_through)
		use_add(walk, cursor, insn->base, USE_READ);
	cursor->is_uncertain &= !is_through;
	if (insn->writes_flags)
		cursor->is_nonzero = cursor_has(cursor, operation->tested);
	for (int i = 0; i < 2; i++)
		is_copied[i] = operation->copies[i].to != NO_LOCATION &&
			       (cursor_has(cursor, operation->copies[i].from) ||
				cursor_has(cursor, operation->copies[i].also));
	for (size_t i = 0; i < cursor->count; i++) {
		uint16_t location = cursor->copies[i];

		if (location != operation->copies[0].to && location != operation->copies[1].to &&
		    !(location < REG_COUNT && insn->written >> location & 1))
			cursor->copies[kept++] = location;
	}
	cursor->count = kept;
	/* An object that points into itself, as an empty list head does, is not held by that. */
	for (int i = 0; i < 2; i++)
		if (is_copied[i] && !(is_through && operation->copies[i].to >= END_REGISTERS))
			store_note(walk, cursor, operation->copies[i].to);
}

/* Whether CURSOR brings something new to its operation. */
static bool visit(struct copy_walk *walk, const struct cursor *cursor)
{
	const u32_vec *starts = &walk->procedure->previous.starts;
	unsigned state = cursor->held << 4 | cursor->is_stored << 3 | cursor->is_placed << 2 |
			 cursor->is_offered << 1 | cursor->is_uncertain;
	bool is_new = false;

	if (starts->items[cursor->op + 1] - starts->items[cursor->op] < 2 &&
	    cursor->op != walk->procedure->entry)
		return true;
	if (!cursor->count || (walk->trail.count && walk->trail.count < MAX_EXACT_STEPS)) {
		uint64_t copies = 0;

		for (size_t i = 0; i < cursor->count; i++)
			copies += key_mix(cursor->copies[i], 0);
		return !map_findnew(&walk->visited, key_mix(key_pair(cursor->op, state), copies))
				->value++;
	}
	for (size_t i = 0; i < cursor->count; i++)
		is_new |= !map_findnew(&walk->visited,
				       key_pair(cursor->op, cursor->copies[i] << 8 | state))
				   ->value++;
	return is_new;
}

static void successors_add(struct copy_walk *walk, struct cursor cursor)
{
	const struct procedure *procedure = walk->procedure;
	const struct insn *insn = op_insn(procedure, cursor.op);
	int is_taken =
		insn->flow == FLOW_BRANCH && cursor.is_nonzero ? branch_on_nonzero(insn) : -1;
	uint32_t op = cursor.op;

	edges_for_each(next, &procedure->next, op) {
		cursor.op = *next;
		if (is_taken < 0 || is_taken == (op_insn(procedure, *next)->vaddr == insn->target))
			vec_push(&walk->pending, cursor);
	}
}

// NOLINTNEXTLINE(misc-no-recursion): to MAX_CALL_DEPTH
static void cursor_step(struct copy_walk *walk, struct cursor cursor)
{
	const struct procedure *procedure = walk->procedure;
	bool is_call = procedure->ops.items[cursor.op].is_call;

	if (walk->bounds && cursor.op == walk->start) {
		walk->arrival.is_stored =
			cursor.is_stored && (walk->arrival.is_stored || !walk->arrival.count);
		for (size_t i = 0; i < cursor.count; i++)
			cursor_add(&walk->arrival, cursor.copies[i]);
		walk->arrival.is_placed |= cursor.is_placed;
		walk->arrival.is_offered |= cursor.is_offered;
		return;
	}
	if (!cursor.held)
		walk->flow->least_left = MIN(walk->flow->least_left, 0);
	if ((walk->bounds && !map_find(walk->bounds, cursor.op)) || !visit(walk, &cursor) ||
	    (!cursor.count && (!cursor.held || walk->bounds)))
		return;
	if (!walk->bounds && walk->start != UINT32_MAX) {
		vec_push(&walk->trail, key_pair(cursor.op, cursor.trail));
		cursor.trail = walk->trail.count;
	}
	/* A loop that comes round to the get again may still have the last pointer in a variable.
	 */
	if (cursor.op == walk->start && is_call)
		call_clobber(walk, &cursor);
	if (cursor.op == walk->start && !cursor.count) {
		path_end(walk, &cursor, false);
	} else if (op_leaves(procedure, cursor.op)) {
		successors_add(walk, cursor);
		if (is_call)
			call_apply(walk, &cursor);
		if (!walk->bounds)
			path_end(walk, &cursor, true);
	} else {
		if (cursor.op != walk->start)
			(is_call ? call_apply : copies_apply)(walk, &cursor);
		successors_add(walk, cursor);
	}
}

// NOLINTNEXTLINE(misc-no-recursion): to MAX_CALL_DEPTH
static void walk_run(struct copy_walk *walk)
{
	for (size_t steps = 0; walk->pending.count && steps < MAX_STEPS; steps++)
		cursor_step(walk, walk->pending.items[--walk->pending.count]);
	walk->flow->is_complete = !walk->pending.count;
	vec_for_each(use, &walk->flow->uses)
		if (use->is_held)
			slot_set_merge(&walk->flow->kept, &use->kept);
	vec_fini(&walk->pending);
	vec_fini(&walk->trail);
	map_fini(&walk->visited);
	map_fini(&walk->use_index);
}

/* Follows the pointer from where the function got it up to the get, as in `s->x = x; get(x)`. */
static struct cursor earlier_copies(struct copy_walk walk, uint16_t subject)
{
	struct origins *origins = origins_find(walk.procedure, walk.start, subject);

	walk.bounds = &origins->passed;
	vec_for_each(origin, &origins->list) {
		struct cursor cursor = { .op = origin->op, .held = 1 };

		cursor_add(&cursor, origin->location);
		if (origin->kind == ORIGIN_CALL)
			successors_add(&walk, cursor);
		else
			vec_push(&walk.pending, cursor);
	}
	walk_run(&walk);
	/* If the function replaces what the slot had, a put of that is for the slot's own
	 * reference. */
	vec_for_each(origin, &origins->list)
		for (size_t i = 0; i < walk.arrival.count; i++)
			if (origin->kind == ORIGIN_LOAD &&
			    walk.arrival.copies[i] == origin->location && !walk.arrival.is_placed &&
			    procedure_writes_to(walk.procedure, origin->location))
				walk.arrival.copies[i] = walk.arrival.copies[--walk.arrival.count];
	origins_free(origins);
	return walk.arrival;
}

struct pointer_flow *pointer_follow(struct procedure *procedure, const struct flow_start *start)
{
	struct copy_walk walk = { .procedure = procedure, .flow = flow_new(), .start = start->op };
	struct cursor cursor = { 0 };

	if (!start->received.count)
		cursor = earlier_copies(walk, start->subject);
	cursor.was_stored = cursor.is_stored;
	cursor.op = start->op;
	cursor.held = 1;
	if (!start->received.count && location_is_shared(procedure, start->subject))
		store_note(&walk, &cursor, start->subject);
	else if (!start->received.count)
		cursor_add(&cursor, start->subject);
	if (procedure->ops.items[start->op].is_call)
		call_clobber(&walk, &cursor);
	vec_for_each(location, &start->received)
		store_note(&walk, &cursor, *location);
	cursor.is_uncertain = start->is_uncertain && !cursor.is_placed;
	if (op_leaves(procedure, start->op))
		path_end(&walk, &cursor, true);
	else
		successors_add(&walk, cursor);
	walk_run(&walk);
	return walk.flow;
}

void pointer_flow_free(struct pointer_flow *flow)
{
	if (!flow)
		return;
	vec_for_each(use, &flow->uses)
		slot_set_fini(&use->kept);
	vec_fini(&flow->uses);
	vec_fini(&flow->outputs);
	slot_set_fini(&flow->kept);
	vec_fini(&flow->callbacks);
	vec_fini(&flow->drop_path);
	free(flow);
}
