/*
 * Compilers spell "was that the last reference?" in dozens of ways: with the flags of the
 * subtraction, a comparison of the old value, a mask, a shift, or a truth value that goes through
 * the stack. Matching each as a pattern would never end, so this is a small emulator instead. It
 * knows the count, constants and what is computed from them. Everything else is unknown, and a
 * branch on something unknown is followed both ways.
 *
 *	                      with 1:    with 0x40000001:
 *	mov  eax, [rdi]       eax = 1    eax = 0x40000001
 *	sub  eax, 1           eax = 0    eax = 0x40000000
 *	test eax, 0xffffff    zero       zero
 *	je   free             taken      taken
 *
 * Both words lead to free(), so bit 30 is no part of the count. release.c asks such questions.
 *
 * A run reports a hash of how the tests of the count came out, so two runs can be compared without
 * knowing what the tests mean. It steps into a helper that is given the count's address, and over
 * every other call.
 */
#include "collector/plan/emulator.h"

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

/* The contents of a register or of memory. The bits beside a narrow number are taken to be 0. */
struct datum {
	uint64_t bits;
	uint8_t kind;
};

struct cpu {
	struct datum registers[REG_COUNT];
	struct {
		uint64_t offset;
		struct datum datum;
	} cells[MAX_CELLS]; /* of the stack */
	size_t cell_count;
	struct datum word; /* the memory that holds the count */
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
	/*
	 * The current instruction, and what value numbering knows there; that is NULL in a helper.
	 */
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
static struct datum datum_of(const struct put_context *context, struct value value)
{
	const struct insn *maker = flow_maker_of(context->flow, value.id);
	struct datum datum = { (uint64_t)(int64_t)value.addend, DATUM_UNKNOWN };

	if (maker && maker->op == INSN_MOVE_WIDE && !value.addend)
		return wide_constant(maker);
	if (value.id == VALUE_CONSTANT) {
		datum.kind = DATUM_CONSTANT;
	} else if (flow_same_base(context->flow, value, context->address)) {
		datum.kind = DATUM_COUNT_ADDRESS;
		datum.bits -= (uint64_t)(int64_t)context->address.addend;
	} else if (value.id == VALUE_FRAME) {
		datum.kind = DATUM_FRAME_ADDRESS;
	}
	return datum;
}

static struct datum register_read(const struct put_context *context, const struct cpu *cpu,
				  unsigned reg)
{
	if (!base_is_register(reg))
		return (struct datum){ 0, reg == BASE_NONE ? DATUM_CONSTANT : DATUM_UNKNOWN };
	if (cpu->step && !cpu->registers[reg].kind)
		return datum_of(context, cpu->step->registers[reg]);
	return cpu->registers[reg];
}

static struct datum address_compute(const struct put_context *context, const struct cpu *cpu)
{
	const struct insn *insn = &cpu->insn;
	struct datum base = register_read(context, cpu, insn->base);

	if (insn->scale) {
		struct datum index = register_read(context, cpu, insn->index);

		if (!is_number(base) || !is_number(index))
			return cpu->step ? datum_of(context, cpu->step->address)
					 : (struct datum){ 0 };
		base = (struct datum){ base.bits + index.bits * insn->scale,
				       kinds_combine(base, index) };
	}
	base.bits += (uint64_t)(int64_t)insn->displacement;
	return base;
}

static struct datum *cell_find(struct cpu *cpu, uint64_t offset)
{
	for (size_t i = 0; i < cpu->cell_count; i++)
		if (cpu->cells[i].offset == offset)
			return &cpu->cells[i].datum;
	return NULL;
}

static struct datum place_read(const struct put_context *context, struct cpu *cpu,
			       struct place place)
{
	if (place.kind == PLACE_IMMEDIATE)
		return (struct datum){ (uint64_t)(int64_t)cpu->insn.immediate, DATUM_CONSTANT };
	if (place.kind == PLACE_REGISTER)
		return datum_cut(register_read(context, cpu, place.reg), place.width);
	if (place.kind != PLACE_MEMORY)
		return (struct datum){ 0 };

	struct datum address = address_compute(context, cpu), datum = { 0 };

	if (address.kind == DATUM_COUNT_ADDRESS && address.bits < context->width)
		datum = (struct datum){ cpu->word.bits >> address.bits * 8, cpu->word.kind };
	else if (address.kind == DATUM_FRAME_ADDRESS && cell_find(cpu, address.bits))
		datum = *cell_find(cpu, address.bits);
	return datum_cut(datum, place.width);
}

/* False for a second write of the count, which belongs to another get or put. */
static bool memory_write(const struct put_context *context, struct cpu *cpu, struct datum address,
			 struct datum datum)
{
	if (address.kind == DATUM_COUNT_ADDRESS && address.bits < context->width) {
		if (cpu->has_stored)
			return false;
		cpu->word = address.bits ? (struct datum){ 0 } : datum_cut(datum, context->width);
		cpu->has_stored = true;
	} else if (address.kind == DATUM_FRAME_ADDRESS) {
		if (!cell_find(cpu, address.bits) && datum.kind && cpu->cell_count < MAX_CELLS)
			cpu->cells[cpu->cell_count++].offset = address.bits;
		if (cell_find(cpu, address.bits))
			*cell_find(cpu, address.bits) = datum;
	}
	return true;
}

static void register_write(struct cpu *cpu, struct place place, struct datum datum)
{
	if (place.kind == PLACE_REGISTER)
		cpu->registers[place.reg] = datum_cut(datum, place.width);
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
static struct datum operation_apply(struct cpu *cpu, struct datum left, struct datum right)
{
	const struct insn *insn = &cpu->insn;
	bool adds = insn->op == INSN_ADD || insn->op == INSN_EXCHANGE_ADD;
	bool subtracts =
		insn->op == INSN_SUBTRACT || insn->op == INSN_COMPARE || insn->op == INSN_NEGATE;
	unsigned width = insn->left.width;

	cpu->flags.kind = DATUM_UNKNOWN;
	if (is_address(left) && is_number(right) && (adds || subtracts))
		return (struct datum){ operation_result(insn, left.bits, right.bits), left.kind };
	if (!is_number(left) || !is_number(right) || !width || width > 8)
		return (struct datum){ 0 };

	uint64_t a = left.bits, b = bits_cut(right.bits, width), top = 1ULL << (width * 8 - 1);
	uint64_t result = bits_cut(operation_result(insn, a, b), width);

	cpu->flags.kind = kinds_combine(left, right);
	cpu->flags.zero = !result;
	cpu->flags.sign = result & top;
	cpu->flags.carry = adds ? result < a : subtracts && a < b;
	cpu->flags.overflow = (adds || subtracts) && (a ^ result) & (adds ? ~b ^ a : b ^ a) & top;
	return (struct datum){ result, cpu->flags.kind };
}

/* The result of the current instruction, for its operand `to`. */
static struct datum result_compute(const struct put_context *context, struct cpu *cpu)
{
	const struct insn *insn = &cpu->insn;
	struct datum from = place_read(context, cpu, insn->from);

	switch (insn->op) {
	case INSN_MOVE:
		if (is_number(from))
			from = (struct datum){ insn->extends_sign
						       ? bits_extend(from.bits, insn->from.width)
						       : from.bits,
					       from.kind };
		cpu->flags.kind = insn->writes_flags ? DATUM_UNKNOWN : cpu->flags.kind;
		return from;
	case INSN_MOVE_WIDE:
		return wide_constant(insn);
	case INSN_LEA:
		return insn->has_memory ? address_compute(context, cpu) : (struct datum){ 0 };
	case INSN_COMPARE_SWAP: /* No other thread is in the way. */
		cpu->flags = (typeof(cpu->flags)){ DATUM_CONSTANT, .zero = true };
		return from;
	case INSN_NEGATE:
		return operation_apply(cpu, (struct datum){ 0, DATUM_CONSTANT },
				       place_read(context, cpu, insn->left));
	case INSN_SCALE:
		return operation_apply(cpu, from,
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
		return operation_apply(cpu, place_read(context, cpu, insn->left), from);
	default:
		cpu->flags.kind = insn->writes_flags ? DATUM_UNKNOWN : cpu->flags.kind;
		return (struct datum){ 0 };
	}
}

/* Whether the condition of a branch or INSN_SET_IF holds. The flags must be known. */
static bool condition_decide(struct cpu *cpu, struct outcome *outcome)
{
	bool is_less = cpu->flags.sign != cpu->flags.overflow;
	const bool conditions[] = {
		[CONDITION_OVERFLOW] = cpu->flags.overflow,
		[CONDITION_EQUAL] = cpu->flags.zero,
		[CONDITION_NEGATIVE] = cpu->flags.sign,
		[CONDITION_BELOW] = cpu->flags.carry,
		[CONDITION_BELOW_OR_EQUAL] = cpu->flags.carry || cpu->flags.zero,
		[CONDITION_LESS] = is_less,
		[CONDITION_LESS_OR_EQUAL] = is_less || cpu->flags.zero,
	};
	bool holds = conditions[cpu->insn.condition] != cpu->insn.is_negated;
	if (cpu->flags.kind != DATUM_CONSTANT) {
		outcome->decisions = hash_bytes(&holds, 1, outcome->decisions + cpu->pc) | 1;
		cpu->has_decided = true;
	}
	return holds;
}

/* Carries out an instruction that does not jump. False ends the path. */
static bool insn_execute(const struct put_context *context, struct cpu *cpu,
			 struct outcome *outcome)
{
	const struct insn *insn = &cpu->insn;
	struct datum address =
		insn->store_width ? address_compute(context, cpu) : (struct datum){ 0 };
	struct datum old = place_read(context, cpu, insn->to),
		     sp = register_read(context, cpu, REG_STACK);
	struct datum result = result_compute(context, cpu);

	if (insn->op == INSN_SET_IF && cpu->flags.kind)
		result = (struct datum){ condition_decide(cpu, outcome),
					 cpu->flags.kind == DATUM_CONSTANT ? DATUM_CONSTANT
									   : DATUM_TRUTH };
	for (register_set left = insn->written; left; left &= left - 1)
		if (insn->op != INSN_COMPARE_SWAP)
			cpu->registers[__builtin_ctz(left)] = (struct datum){ 0 };
	if (insn->op == INSN_PUSH || insn->op == INSN_POP) {
		sp.bits += (uint64_t)(int64_t)insn->stack_change;
		cpu->registers[REG_STACK] = sp;
	} else if (insn->op == INSN_EXCHANGE_ADD) {
		register_write(cpu, insn->from, old);
	} else if (insn->to.kind == PLACE_REGISTER && insn_writes(insn, insn->to.reg)) {
		register_write(cpu, insn->to, result);
	}
	if (!memory_write(context, cpu, address, datum_cut(result, insn->store_width)))
		return false;
	if (cpu->has_stored && cpu->word.kind && !outcome->has_stored) {
		outcome->has_stored = true;
		outcome->stored = cpu->word.bits;
	}
	return true;
}

/* Steps into a helper that is given the count's address. False if the call is of anything else. */
static bool helper_enter(const struct put_context *context, struct cpu *cpu)
{
	uint32_t callee = code_callee(context->code, &cpu->insn);

	if (!callee || cpu->has_stored || cpu->has_decided || cpu->nesting == MAX_NESTING ||
	    (register_read(context, cpu, REG_ARGUMENT_0).kind != DATUM_COUNT_ADDRESS &&
	     register_read(context, cpu, REG_ARGUMENT_1).kind != DATUM_COUNT_ADDRESS))
		return false;
	for (unsigned reg = 0; reg < REG_COUNT; reg++)
		cpu->registers[reg] = register_read(context, cpu, reg);
	cpu->callers[cpu->nesting++] =
		(typeof(cpu->callers[0])){ cpu->pc, cpu->registers[REG_STACK],
					   cpu->registers[REG_FRAME] };
	cpu->registers[REG_STACK].bits -= ENTRY_CFA_OFFSET;
	cpu->pc = callee;
	return true;
}

/* Lists the current call in OUTCOME, if it comes after a test of the count. */
static void call_note(const struct put_context *context, const struct cpu *cpu,
		      struct outcome *outcome)
{
	if (!cpu->step || !cpu->has_decided)
		return;

	uint32_t index = cpu->step - context->flow->steps.items;
	struct datum argument = register_read(context, cpu, REG_ARGUMENT_0);

	for (size_t i = 0; i < outcome->call_count; i++)
		if (outcome->calls[i].index == index &&
		    outcome->calls[i].has_object == (argument.kind == DATUM_COUNT_ADDRESS))
			return;
	if (outcome->call_count < MAX_EMULATED_CALLS)
		outcome->calls[outcome->call_count++] =
			(struct emulated_call){ index, argument.kind == DATUM_COUNT_ADDRESS,
						(int32_t)-argument.bits };
}

/* These three return whether the path goes on. */
static bool call_execute(const struct put_context *context, struct cpu *cpu,
			 struct outcome *outcome)
{
	if (helper_enter(context, cpu))
		return true;
	call_note(context, cpu, outcome);
	/* The put is over, so a later test of the count belongs to another. */
	if (cpu->has_stored && cpu->has_decided)
		cpu->word = (struct datum){ 0 };
	for (register_set left = CALL_CLOBBERS; left; left &= left - 1)
		cpu->registers[__builtin_ctz(left)] = (struct datum){ 0 };
	cpu->flags.kind = DATUM_UNKNOWN;
	return code_continues(context->code, &cpu->insn);
}

static bool return_execute(struct cpu *cpu, struct outcome *outcome)
{
	if (!cpu->nesting) {
		if (cpu->registers[REG_RESULT].kind == DATUM_TRUTH) {
			outcome->returns_truth = true;
			outcome->truth = cpu->registers[REG_RESULT].bits;
		}
		return false;
	}
	cpu->nesting--;
	cpu->pc = cpu->callers[cpu->nesting].vaddr;
	cpu->registers[REG_STACK] = cpu->callers[cpu->nesting].sp;
	cpu->registers[REG_FRAME] = cpu->callers[cpu->nesting].fp;
	return true;
}

static bool jump_execute(const struct put_context *context, struct cpu *cpu,
			 struct outcome *outcome)
{
	if (cpu->step && flow_is_call(context->flow, cpu->step - context->flow->steps.items)) {
		call_note(context, cpu, outcome);
		return false;
	}
	/*
	 * Unoptimized, an atomic helper switches on the memory order. Every case has the same
	 * result, so the one that follows the jump will do.
	 */
	if (!cpu->insn.target)
		return cpu->nesting;
	cpu->pc = cpu->insn.target;
	return true;
}

static bool insn_fetch(const struct put_context *context, struct cpu *cpu)
{
	if (cpu->nesting) {
		if (!code_function_find(context->code, cpu->pc) ||
		    !binary_insn_at(context->code->binary, cpu->pc, &cpu->insn))
			return false;
		cpu->step = NULL;
	} else {
		ssize_t index = insn_find(&context->flow->insns, cpu->pc);

		/* A loop's next round has another object. */
		if (index < 0 || ((size_t)index == context->start && cpu->steps))
			return false;
		cpu->insn = context->flow->insns.items[index];
		cpu->step = &context->flow->steps.items[index];
	}
	cpu->pc += cpu->insn.size;
	return cpu->steps++ < MAX_PATH;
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
static void path_execute(const struct put_context *context, struct cpu *cpu, u32_vec *forks,
			 struct outcome *outcome)
{
	for (bool goes_on = true; goes_on && insn_fetch(context, cpu);) {
		enum flow flow = cpu->insn.flow;

		if (flow == FLOW_NEXT) {
			goes_on = insn_execute(context, cpu, outcome);
		} else if (flow == FLOW_CALL) {
			goes_on = call_execute(context, cpu, outcome);
		} else if (flow == FLOW_BRANCH && !cpu->flags.kind) {
			struct cpu other = *cpu;

			goes_on = fork_add(forks, cpu->pc);
			if (goes_on && jump_execute(context, &other, outcome))
				path_execute(context, &other, forks, outcome);
		} else if (flow == FLOW_BRANCH || flow == FLOW_JUMP) {
			if (flow == FLOW_JUMP || condition_decide(cpu, outcome))
				goes_on = jump_execute(context, cpu, outcome);
		} else {
			goes_on = flow == FLOW_RETURN && return_execute(cpu, outcome);
		}
	}
}

struct outcome put_emulate(const struct put_context *context, uint64_t word)
{
	struct cpu cpu = { .word = { bits_cut(word, context->width), DATUM_COUNT },
			   .pc = context->flow->insns.items[context->start].vaddr };
	struct outcome outcome = { 0 };
	auto_vec u32_vec forks = { 0 };

	/* Take the registers now: where paths meet further on, value numbering may lose them. */
	for (unsigned reg = 0; reg < REG_COUNT; reg++)
		cpu.registers[reg] = datum_of(
			context, context->flow->steps.items[context->start].registers[reg]);
	path_execute(context, &cpu, &forks, &outcome);
	return outcome;
}
