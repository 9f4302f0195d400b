/*
 * The walk has one location at a time, and goes back until an instruction wrote it:
 *
 *	mov	24(%rdi),%rbx		ORIGIN_LOAD, from the slot request.body
 *	mov	%rbx,%rdi		rbx
 *	call	checked_cast		rdi, since the callee returns its argument
 *	mov	%rax,%rdi		rax
 *	call	body_put		rdi
 *
 * A callee that returns what it loaded, as a pop does, gives its slots to the caller. One that
 *takes a reference first does not: that reference never was in the slot.
 */
#include "analyzer/blame/code/origins.h"

enum {
	MAX_CALL_DEPTH = 4,
	MAX_STORE_DISTANCE = 16, /* instructions from a store to a load that reads it back */
	MAX_OUTPUT_SIZE = 2 * WORD_SIZE,
};

struct origin_walk {
	struct procedure *procedure;
	struct origins *origins;
	VEC(struct sought {
		uint32_t op;
		uint16_t location;
		uint32_t value;	   /* its number when it was last in a register */
		uint16_t distance; /* since it was loaded, for a word outside the frame */
	})
	pending;
	struct map visited;
	uint32_t value; /* of the pointer that is being followed */
	int depth;
};

static void seek(struct origin_walk *walk, uint32_t op, uint16_t location, uint16_t distance)
{
	if (location != NO_LOCATION && distance < MAX_STORE_DISTANCE &&
	    !map_findnew(&walk->visited, key_pair(op, location))->value++)
		vec_push(&walk->pending,
			 { op, location,
			   location < REG_COUNT
				   ? op_step(walk->procedure, op)->registers[location].id
				   : walk->value,
			   distance });
}

static void walk_run(struct origin_walk *walk);

/* Where CALLEE gets the result that it leaves in REG from, or NULL if that is unknown. */
// NOLINTNEXTLINE(misc-no-recursion): to MAX_CALL_DEPTH
static const struct origins *result_origins(struct procedure *callee, uint16_t reg, int depth)
{
	struct map *known = &callee->module->program->origins;
	uint64_t key = key_mix((uintptr_t)callee, reg << 8 | depth);
	struct origin_walk walk = { callee, map_find_pointer(known, key), .depth = depth };

	if (!walk.origins && depth < MAX_CALL_DEPTH) {
		map_findnew(known, key)->pointer = walk.origins = XCNEW(struct origins);
		for (uint32_t op = 0; op < callee->ops.count; op++)
			if (op_leaves(callee, op))
				seek(&walk, op, reg, callee->ops.items[op].is_call);
		walk_run(&walk);
		map_fini(&walk.origins->passed);
	}
	return walk.origins && walk.origins->is_complete ? walk.origins : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): to MAX_CALL_DEPTH
static void result_seek(struct origin_walk *walk, uint32_t op, uint16_t reg)
{
	struct procedure *procedure = walk->procedure, *callee = procedure_callee(procedure, op);
	const struct origins *inner = callee ? result_origins(callee, reg, walk->depth + 1) : NULL;
	bool is_taken =
		procedure->ops.items[op].callee_role == ROLE_GET || (inner && inner->is_taken);
	bool is_argument = inner && inner->list.count;
	struct passage passage;

	walk->origins->is_taken |= is_taken;
	if (inner && !is_taken) {
		vec_for_each(origin, &inner->list) {
			if (origin->kind == ORIGIN_PARAMETER &&
			    location_passage(callee, origin->location, &passage))
				seek(walk, op, passage_in_caller(procedure, op, passage), 0);
			else
				is_argument = false;
		}
		slot_set_merge(&walk->origins->slots, &inner->slots);
	}
	if (!is_taken && !is_argument)
		slot_set_add_arguments(&walk->origins->slots, procedure, op);
	if (is_taken || !is_argument)
		vec_push(&walk->origins->list, { ORIGIN_CALL, op, reg });
}

/* Whether the call at OP is given the address of LOCATION, which is in the frame. */
static bool is_output_of(const struct procedure *procedure, uint32_t op, uint16_t location)
{
	const struct memory_word *word = word_at(procedure, location);

	for (unsigned i = 0; word && word->address.id == VALUE_FRAME && i < ARGUMENT_REGISTERS;
	     i++) {
		struct value argument = op_step(procedure, op)->registers[argument_register(i)];

		if (argument.id == VALUE_FRAME &&
		    (uint32_t)word->address.addend - argument.addend < MAX_OUTPUT_SIZE)
			return true;
	}
	return false;
}

static void source_seek(struct origin_walk *walk, uint32_t op, uint16_t source)
{
	if (location_is_shared(walk->procedure, source))
		vec_push(&walk->origins->list, { ORIGIN_LOAD, op, source });
	if (location_is_slot(walk->procedure, source))
		slot_set_add(&walk->origins->slots, walk->procedure, source);
	seek(walk, op, source, 0);
}

/* Whether OP is a get, or a call of a get function, on the pointer that has the number VALUE. */
static bool is_get_of(struct procedure *procedure, uint32_t op, uint32_t value)
{
	const struct operation *operation = &procedure->ops.items[op];
	const struct step *step = op_step(procedure, op);

	if (!operation->is_call)
		return operation->count_change > 0 &&
		       value_key(procedure, step->address.id) == value_key(procedure, value);
	if (value_key(procedure, step->registers[argument_register(0)].id) !=
	    value_key(procedure, value))
		return false;

	const struct procedure *callee = procedure_callee(procedure, op);
	int change = 0;

	for (size_t i = 0; callee && i < callee->ops.count; i++)
		change += callee->ops.items[i].count_change;
	return operation->callee_role == ROLE_GET || change > 0;
}

/* SOUGHT is what is wanted after its operation has run. */
// NOLINTNEXTLINE(misc-no-recursion): to MAX_CALL_DEPTH
static void operation_undo(struct origin_walk *walk, struct sought sought)
{
	struct procedure *procedure = walk->procedure;
	const struct operation *operation = &procedure->ops.items[sought.op];
	const struct insn *insn = op_insn(procedure, sought.op);
	uint16_t location = sought.location;

	map_findnew(&walk->origins->passed, sought.op)->value = 1;
	walk->value = sought.value;
	/* A small callee has few pointers, and the numbers of merged values do not compare. */
	walk->origins->is_taken |= is_get_of(procedure, sought.op, sought.value) ||
				   (walk->depth && operation->count_change > 0);
	for (int i = 0; i < 2; i++) {
		if (operation->copies[i].to == location) {
			source_seek(walk, sought.op, operation->copies[i].from);
			source_seek(walk, sought.op, operation->copies[i].also);
			return;
		}
	}
	if (operation->is_call && procedure_call_clobbers(procedure, sought.op, location)) {
		if (location == REG_RESULT || location == REG_SECOND_RESULT)
			result_seek(walk, sought.op, location);
		return;
	}
	if (operation->is_call && is_output_of(procedure, sought.op, location)) {
		vec_push(&walk->origins->list, { ORIGIN_CALL, sought.op, location });
		slot_set_add_arguments(&walk->origins->slots, procedure, sought.op);
	}
	if (location >= REG_COUNT || !(insn->written >> location & 1))
		seek(walk, sought.op, location,
		     location_is_shared(procedure, location) ? sought.distance + 1 : 0);
}

// NOLINTNEXTLINE(misc-no-recursion): to MAX_CALL_DEPTH
static void walk_run(struct origin_walk *walk)
{
	struct procedure *procedure = walk->procedure;
	struct passage passage;

	while (walk->pending.count) {
		struct sought sought = walk->pending.items[--walk->pending.count];
		uint32_t op = sought.op;

		/* The result of a tail call. */
		if (sought.location < END_REGISTERS && sought.distance) {
			result_seek(walk, op, sought.location);
			continue;
		}
		if (op == procedure->entry && !location_is_shared(procedure, sought.location) &&
		    location_passage(procedure, sought.location, &passage))
			vec_push(&walk->origins->list, { ORIGIN_PARAMETER, op, sought.location });
		edges_for_each(previous, &procedure->previous, op) {
			sought.op = *previous;
			/* A conditional tail call that is not made changes nothing. */
			if (op_leaves(procedure, *previous))
				seek(walk, *previous, sought.location, 0);
			else
				operation_undo(walk, sought);
		}
	}
	walk->origins->is_complete = true;
	vec_fini(&walk->pending);
	map_fini(&walk->visited);
}

struct origins *origins_find(struct procedure *procedure, uint32_t op, uint16_t location)
{
	struct origin_walk walk = { procedure, XCNEW(struct origins) };

	source_seek(&walk, op, location);
	walk_run(&walk);
	return walk.origins;
}

void origins_free(struct origins *origins)
{
	if (!origins)
		return;
	vec_fini(&origins->list);
	slot_set_fini(&origins->slots);
	map_fini(&origins->passed);
	free(origins);
}
