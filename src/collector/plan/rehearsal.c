/*
 * Compilers spell "was that the last reference?" in dozens of ways: with the flags of the
 * subtraction, a comparison of the old value, a mask, a shift, or a truth value that goes through
 * the stack. Matching each as a pattern would never end, so this is a small interpreter instead.
 * It knows the count, constants and what is computed from them. Everything else is unknown, and a
 * branch on something unknown is followed both ways.
 *
 *	mov  (%rdi),%eax	with 1:	eax = 1		with 0x40000001: eax = 0x40000001
 *	sub  $1,%eax			eax = 0				 eax = 0x40000000
 *	test $0xffffff,%eax		zero				 zero
 *	je   free			taken				 taken
 *
 * Both words lead to free(), so bit 30 is no part of the count. release.c asks such questions.
 */
#include "collector/plan/rehearsal.h"

enum {
	MAX_PATH = 160, /* instructions; an unoptimized std::atomic takes a hundred */
	MAX_FORKS = 12,
	MAX_NESTING = 3,
	MAX_CELLS = 16,
};

enum datum_kind {
	DATUM_UNKNOWN,
	DATUM_CONSTANT,
	DATUM_COUNT,	     /* a number that was computed from the count */
	DATUM_TRUTH,	     /* the result of a test of one */
	DATUM_COUNT_ADDRESS, /* plus `bits` */
	DATUM_FRAME_ADDRESS, /* likewise */
};

/* What lies beside a narrow number, in its register or in memory, is taken to be 0. */
struct datum {
	uint64_t bits;
	uint8_t kind;
};

struct machine {
	struct datum registers[REG_COUNT];
	struct {
		uint64_t offset;
		struct datum datum;
	} cells[MAX_CELLS]; /* of the stack */
	size_t cell_count;
	struct datum word; /* in the object */
	struct {
		uint8_t kind; /* of the datum that set them */
		bool zero, sign, carry, overflow;
	} flags;
	struct {
		uint32_t vaddr; /* to return to */
		struct datum sp, fp;
	} callers[MAX_NESTING];
	size_t nesting;
	uint32_t pc;
	unsigned steps;
	bool has_stored, has_decided;
	/* The instruction in hand, and what value numbering knows there. NULL inside a helper. */
	struct insn insn;
	const struct step *step;
};

static bool is_number(struct datum datum)
{
	return datum.kind == DATUM_CONSTANT || datum.kind == DATUM_COUNT ||
	       datum.kind == DATUM_TRUTH;
}

static bool is_address(struct datum datum)
{
	return datum.kind == DATUM_COUNT_ADDRESS || datum.kind == DATUM_FRAME_ADDRESS;
}

/* The kind of what is computed from two numbers: the one that says more about the count. */
static enum datum_kind kinds_combine(struct datum a, struct datum b)
{
	return MAX(a.kind, b.kind);
}

static uint64_t bits_cut(uint64_t bits, unsigned width)
{
	return width < 8 ? bits & ((1ULL << width * 8) - 1) : bits;
}

static uint64_t bits_extend(uint64_t bits, unsigned width)
{
	return width && width < 8
		       ? (uint64_t)((int64_t)(bits << (64 - width * 8)) >> (64 - width * 8))
		       : bits;
}

static struct datum datum_cut(struct datum datum, unsigned width)
{
	if (!is_number(datum) && width < 8)
		return (struct datum){ 0 };
	return (struct datum){ bits_cut(datum.bits, width), datum.kind };
}

static struct datum wide_constant(const struct insn *insn)
{
	return (struct datum){ (uint64_t)(uint32_t)insn->displacement << 32 |
				       (uint32_t)insn->immediate,
			       DATUM_CONSTANT };
}

/* What was computed before the start is known only through value numbering. */
static struct datum datum_of(const struct scene *scene, struct value value)
{
	const struct insn *maker = flow_maker_of(scene->flow, value.id);
	struct datum datum = { (uint64_t)(int64_t)value.addend, DATUM_UNKNOWN };

	if (maker && maker->op == INSN_MOVE_WIDE && !value.addend)
		return wide_constant(maker);
	if (value.id == VALUE_CONSTANT) {
		datum.kind = DATUM_CONSTANT;
	} else if (flow_same_base(scene->flow, value, scene->address)) {
		datum.kind = DATUM_COUNT_ADDRESS;
		datum.bits -= (uint64_t)(int64_t)scene->address.addend;
	} else if (value.id == VALUE_FRAME) {
		datum.kind = DATUM_FRAME_ADDRESS;
	}
	return datum;
}

static struct datum register_read(const struct scene *scene, const struct machine *machine,
				  unsigned reg)
{
	if (!base_is_register(reg))
		return (struct datum){ 0, reg == BASE_NONE ? DATUM_CONSTANT : DATUM_UNKNOWN };
	if (machine->step && !machine->registers[reg].kind)
		return datum_of(scene, machine->step->registers[reg]);
	return machine->registers[reg];
}

static struct datum address_compute(const struct scene *scene, const struct machine *machine)
{
	const struct insn *insn = &machine->insn;
	struct datum base = register_read(scene, machine, insn->base);

	if (insn->scale) {
		struct datum index = register_read(scene, machine, insn->index);

		if (!is_number(base) || !is_number(index))
			return machine->step ? datum_of(scene, machine->step->address)
					     : (struct datum){ 0 };
		base = (struct datum){ base.bits + index.bits * insn->scale,
				       kinds_combine(base, index) };
	}
	base.bits += (uint64_t)(int64_t)insn->displacement;
	return base;
}

static struct datum *cell_find(struct machine *machine, uint64_t offset)
{
	for (size_t i = 0; i < machine->cell_count; i++)
		if (machine->cells[i].offset == offset)
			return &machine->cells[i].datum;
	return NULL;
}

static struct datum place_read(const struct scene *scene, struct machine *machine,
			       struct place place)
{
	if (place.kind == PLACE_IMMEDIATE)
		return (struct datum){ (uint64_t)(int64_t)machine->insn.immediate, DATUM_CONSTANT };
	if (place.kind == PLACE_REGISTER)
		return datum_cut(register_read(scene, machine, place.reg), place.width);
	if (place.kind != PLACE_MEMORY)
		return (struct datum){ 0 };

	struct datum address = address_compute(scene, machine), datum = { 0 };

	if (address.kind == DATUM_COUNT_ADDRESS && address.bits < scene->width)
		datum = (struct datum){ machine->word.bits >> address.bits * 8,
					machine->word.kind };
	else if (address.kind == DATUM_FRAME_ADDRESS && cell_find(machine, address.bits))
		datum = *cell_find(machine, address.bits);
	return datum_cut(datum, place.width);
}

/* False for a second write of the count, which belongs to another get or put. */
static bool memory_write(const struct scene *scene, struct machine *machine, struct datum address,
			 struct datum datum)
{
	if (address.kind == DATUM_COUNT_ADDRESS && address.bits < scene->width) {
		if (machine->has_stored)
			return false;
		machine->word = address.bits ? (struct datum){ 0 } : datum_cut(datum, scene->width);
		machine->has_stored = true;
	} else if (address.kind == DATUM_FRAME_ADDRESS) {
		if (!cell_find(machine, address.bits) && datum.kind &&
		    machine->cell_count < MAX_CELLS)
			machine->cells[machine->cell_count++].offset = address.bits;
		if (cell_find(machine, address.bits))
			*cell_find(machine, address.bits) = datum;
	}
	return true;
}

static void register_write(struct machine *machine, struct place place, struct datum datum)
{
	if (place.kind == PLACE_REGISTER)
		machine->registers[place.reg] = datum_cut(datum, place.width);
}

static uint64_t operation_result(const struct insn *insn, uint64_t left, uint64_t right)
{
	switch (insn->op) {
	case INSN_ADD:
	case INSN_EXCHANGE_ADD:
		return left + right;
	case INSN_AND:
	case INSN_TEST:
		return left & right;
	case INSN_OR:
		return left | right;
	case INSN_XOR:
		return left ^ right;
	case INSN_SCALE:
		return left * right;
	case INSN_SHIFT_LEFT:
		return left << right % 64;
	case INSN_SHIFT_RIGHT:
		return insn->extends_sign
			       ? (uint64_t)((int64_t)bits_extend(left, insn->left.width) >>
					    right % 64)
			       : left >> right % 64;
	default:
		return left - right;
	}
}

/* Computes an operation of two operands, and sets the flags. */
static struct datum operation_apply(struct machine *machine, struct datum left, struct datum right)
{
	const struct insn *insn = &machine->insn;
	bool adds = insn->op == INSN_ADD || insn->op == INSN_EXCHANGE_ADD;
	bool subtracts =
		insn->op == INSN_SUBTRACT || insn->op == INSN_COMPARE || insn->op == INSN_NEGATE;
	unsigned width = insn->left.width;

	machine->flags.kind = DATUM_UNKNOWN;
	if (is_address(left) && is_number(right) && (adds || subtracts))
		return (struct datum){ operation_result(insn, left.bits, right.bits), left.kind };
	if (!is_number(left) || !is_number(right) || !width || width > 8)
		return (struct datum){ 0 };

	uint64_t a = left.bits, b = bits_cut(right.bits, width), top = 1ULL << (width * 8 - 1);
	uint64_t result = bits_cut(operation_result(insn, a, b), width);

	machine->flags.kind = kinds_combine(left, right);
	machine->flags.zero = !result;
	machine->flags.sign = result & top;
	machine->flags.carry = adds ? result < a : subtracts && a < b;
	machine->flags.overflow =
		(adds || subtracts) && (a ^ result) & (adds ? ~b ^ a : b ^ a) & top;
	return (struct datum){ result, machine->flags.kind };
}

/* The result of the instruction in hand, for its first operand. */
static struct datum result_compute(const struct scene *scene, struct machine *machine)
{
	const struct insn *insn = &machine->insn;
	struct datum from = place_read(scene, machine, insn->from);

	switch (insn->op) {
	case INSN_MOVE:
		if (is_number(from))
			from = (struct datum){ insn->extends_sign
						       ? bits_extend(from.bits, insn->from.width)
						       : from.bits,
					       from.kind };
		machine->flags.kind = insn->writes_flags ? DATUM_UNKNOWN : machine->flags.kind;
		return from;
	case INSN_MOVE_WIDE:
		return wide_constant(insn);
	case INSN_LEA:
		return insn->has_memory ? address_compute(scene, machine) : (struct datum){ 0 };
	case INSN_COMPARE_SWAP: /* No other thread is in the way. */
		machine->flags = (typeof(machine->flags)){ DATUM_CONSTANT, .zero = true };
		return from;
	case INSN_NEGATE:
		return operation_apply(machine, (struct datum){ 0, DATUM_CONSTANT },
				       place_read(scene, machine, insn->left));
	case INSN_SCALE:
		return operation_apply(machine, from,
				       (struct datum){ insn->immediate, DATUM_CONSTANT });
	case INSN_ADD:
	case INSN_SUBTRACT:
	case INSN_EXCHANGE_ADD:
	case INSN_COMPARE:
	case INSN_AND:
	case INSN_OR:
	case INSN_XOR:
	case INSN_TEST:
	case INSN_SHIFT_LEFT:
	case INSN_SHIFT_RIGHT:
		return operation_apply(machine, place_read(scene, machine, insn->left), from);
	default:
		machine->flags.kind = insn->writes_flags ? DATUM_UNKNOWN : machine->flags.kind;
		return (struct datum){ 0 };
	}
}

/* Whether the condition of a branch or setcc holds. The flags must be known. */
static bool condition_decide(struct machine *machine, struct outcome *outcome)
{
	bool is_less = machine->flags.sign != machine->flags.overflow;
	const bool conditions[] = {
		[CONDITION_OVERFLOW] = machine->flags.overflow,
		[CONDITION_EQUAL] = machine->flags.zero,
		[CONDITION_NEGATIVE] = machine->flags.sign,
		[CONDITION_BELOW] = machine->flags.carry,
		[CONDITION_BELOW_OR_EQUAL] = machine->flags.carry || machine->flags.zero,
		[CONDITION_LESS] = is_less,
		[CONDITION_LESS_OR_EQUAL] = is_less || machine->flags.zero,
	};
	bool holds = conditions[machine->insn.condition] != machine->insn.is_negated;
	if (machine->flags.kind != DATUM_CONSTANT) {
		outcome->decisions = hash_bytes(&holds, 1, outcome->decisions + machine->pc) | 1;
		machine->has_decided = true;
	}
	return holds;
}

/* Carries out an instruction that does not jump. False ends the path. */
static bool insn_play(const struct scene *scene, struct machine *machine, struct outcome *outcome)
{
	const struct insn *insn = &machine->insn;
	struct datum address =
		insn->store_width ? address_compute(scene, machine) : (struct datum){ 0 };
	struct datum old = place_read(scene, machine, insn->to),
		     sp = register_read(scene, machine, REG_STACK);
	struct datum result = result_compute(scene, machine);

	if (insn->op == INSN_SET_IF && machine->flags.kind)
		result = (struct datum){ condition_decide(machine, outcome),
					 machine->flags.kind == DATUM_CONSTANT ? DATUM_CONSTANT
									       : DATUM_TRUTH };
	for (register_set left = insn->written; left; left &= left - 1)
		if (insn->op != INSN_COMPARE_SWAP)
			machine->registers[__builtin_ctz(left)] = (struct datum){ 0 };
	if (insn->op == INSN_PUSH || insn->op == INSN_POP) {
		sp.bits += (uint64_t)(int64_t)insn->stack_change;
		machine->registers[REG_STACK] = sp;
	} else if (insn->op == INSN_EXCHANGE_ADD) {
		register_write(machine, insn->from, old);
	} else if (insn->to.kind == PLACE_REGISTER && insn_writes(insn, insn->to.reg)) {
		register_write(machine, insn->to, result);
	}
	if (!memory_write(scene, machine, address, datum_cut(result, insn->store_width)))
		return false;
	if (machine->has_stored && machine->word.kind && !outcome->has_stored) {
		outcome->has_stored = true;
		outcome->stored = machine->word.bits;
	}
	return true;
}

/* Steps into a helper that is given the count's address. False if the call is of anything else. */
static bool helper_enter(const struct scene *scene, struct machine *machine)
{
	uint32_t callee = code_callee(scene->code, &machine->insn);

	if (!callee || machine->has_stored || machine->has_decided ||
	    machine->nesting == MAX_NESTING ||
	    (register_read(scene, machine, REG_ARGUMENT_0).kind != DATUM_COUNT_ADDRESS &&
	     register_read(scene, machine, REG_ARGUMENT_1).kind != DATUM_COUNT_ADDRESS))
		return false;
	for (unsigned reg = 0; reg < REG_COUNT; reg++)
		machine->registers[reg] = register_read(scene, machine, reg);
	machine->callers[machine->nesting++] =
		(typeof(machine->callers[0])){ machine->pc, machine->registers[REG_STACK],
					       machine->registers[REG_FRAME] };
	machine->registers[REG_STACK].bits -= ENTRY_CFA_OFFSET;
	machine->pc = callee;
	return true;
}

static void call_note(const struct scene *scene, const struct machine *machine,
		      struct outcome *outcome)
{
	if (!machine->step || !machine->has_decided)
		return;

	uint32_t index = machine->step - scene->flow->steps.items;
	struct datum argument = register_read(scene, machine, REG_ARGUMENT_0);

	for (size_t i = 0; i < outcome->call_count; i++)
		if (outcome->calls[i].index == index &&
		    outcome->calls[i].has_object == (argument.kind == DATUM_COUNT_ADDRESS))
			return;
	if (outcome->call_count < MAX_REHEARSED_CALLS)
		outcome->calls[outcome->call_count++] =
			(struct rehearsed_call){ index, argument.kind == DATUM_COUNT_ADDRESS,
						 (int32_t)-argument.bits };
}

/* These three return whether the path goes on. */
static bool call_play(const struct scene *scene, struct machine *machine, struct outcome *outcome)
{
	if (helper_enter(scene, machine))
		return true;
	call_note(scene, machine, outcome);
	/* The put is over, so a later test of the count belongs to another. */
	if (machine->has_stored && machine->has_decided)
		machine->word = (struct datum){ 0 };
	for (register_set left = CALL_CLOBBERS; left; left &= left - 1)
		machine->registers[__builtin_ctz(left)] = (struct datum){ 0 };
	machine->flags.kind = DATUM_UNKNOWN;
	return code_continues(scene->code, &machine->insn);
}

static bool return_play(struct machine *machine, struct outcome *outcome)
{
	if (!machine->nesting) {
		if (machine->registers[REG_RESULT].kind == DATUM_TRUTH) {
			outcome->returns_truth = true;
			outcome->truth = machine->registers[REG_RESULT].bits;
		}
		return false;
	}
	machine->nesting--;
	machine->pc = machine->callers[machine->nesting].vaddr;
	machine->registers[REG_STACK] = machine->callers[machine->nesting].sp;
	machine->registers[REG_FRAME] = machine->callers[machine->nesting].fp;
	return true;
}

static bool jump_play(const struct scene *scene, struct machine *machine, struct outcome *outcome)
{
	if (machine->step && flow_is_call(scene->flow, machine->step - scene->flow->steps.items)) {
		call_note(scene, machine, outcome);
		return false;
	}
	/*
	 * Unoptimized, an atomic helper switches on the memory order. Every case has the same
	 * result, so the one that follows the jump will do.
	 */
	if (!machine->insn.target)
		return machine->nesting;
	machine->pc = machine->insn.target;
	return true;
}

static bool insn_fetch(const struct scene *scene, struct machine *machine)
{
	if (machine->nesting) {
		if (!code_function_find(scene->code, machine->pc) ||
		    !binary_insn_at(scene->code->binary, machine->pc, &machine->insn))
			return false;
		machine->step = NULL;
	} else {
		ssize_t index = insn_find(&scene->flow->insns, machine->pc);

		/* A loop's next round has another object. */
		if (index < 0 || ((size_t)index == scene->start && machine->steps))
			return false;
		machine->insn = scene->flow->insns.items[index];
		machine->step = &scene->flow->steps.items[index];
	}
	machine->pc += machine->insn.size;
	return machine->steps++ < MAX_PATH;
}

/* False if another path has been at this branch, and so has gone on from it both ways. */
static bool fork_add(u32_vec *forks, uint32_t vaddr)
{
	vec_for_each(known, forks)
		if (*known == vaddr)
			return false;
	vec_push(forks, vaddr);
	return forks->count <= MAX_FORKS;
}

// NOLINTNEXTLINE(misc-no-recursion): to MAX_FORKS
static void path_play(const struct scene *scene, struct machine *machine, u32_vec *forks,
		      struct outcome *outcome)
{
	for (bool goes_on = true; goes_on && insn_fetch(scene, machine);) {
		enum flow flow = machine->insn.flow;

		if (flow == FLOW_NEXT) {
			goes_on = insn_play(scene, machine, outcome);
		} else if (flow == FLOW_CALL) {
			goes_on = call_play(scene, machine, outcome);
		} else if (flow == FLOW_BRANCH && !machine->flags.kind) {
			struct machine other = *machine;

			goes_on = fork_add(forks, machine->pc);
			if (goes_on && jump_play(scene, &other, outcome))
				path_play(scene, &other, forks, outcome);
		} else if (flow == FLOW_BRANCH || flow == FLOW_JUMP) {
			if (flow == FLOW_JUMP || condition_decide(machine, outcome))
				goes_on = jump_play(scene, machine, outcome);
		} else {
			goes_on = flow == FLOW_RETURN && return_play(machine, outcome);
		}
	}
}

struct outcome rehearse(const struct scene *scene, uint64_t word)
{
	struct machine machine = { .word = { bits_cut(word, scene->width), DATUM_COUNT },
				   .pc = scene->flow->insns.items[scene->start].vaddr };
	struct outcome outcome = { 0 };
	auto_vec u32_vec forks = { 0 };

	/* Where paths meet further on, value numbering may lose track of these. */
	for (unsigned reg = 0; reg < REG_COUNT; reg++)
		machine.registers[reg] =
			datum_of(scene, scene->flow->steps.items[scene->start].registers[reg]);
	path_play(scene, &machine, &forks, &outcome);
	return outcome;
}
