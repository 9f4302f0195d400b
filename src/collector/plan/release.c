/*
 * A put's own test says how its count is to be read. Emulating the put with a few values shows
 * which of them the code takes for the last reference:
 *
 *	if (--o->refs == 0) free(o);             1              an ordinary count
 *	if (o->refs-- == 0) free(o);             0              0 means one owner
 *	if ((o->refs -= 4) < 4) free(o);         4, 5, 6, 7     two flags lie below the count
 *	if (!(--o->refs & 0xffffff)) free(o);    1, 0x1000001   flags lie above it
 *
 * context_study asks in this order:
 *
 * 1. What does a put subtract from a large count? That is the step: one reference.
 * 2. Does a count of one step take another path than three steps do? If not, does a count of 0?
 * 3. Does only that path pass the object to a function that frees it?
 * 4. Is that path still taken with some higher bit set? The lowest such bit is where flags begin.
 */
#include "collector/plan/release.h"

#include "collector/plan/emulator.h"

enum {
	READ_REACH = 48, /* instructions from the first read of a count to its store */
	STEP_REACH = 6,
	MAX_CALL_DEPTH = 2,
	MAX_DESTRUCTOR_SIZE = 4096, /* bytes of code */
};

const char *call_name(struct typing *typing, const struct insn *call)
{
	return die_name(debug_index_function(typing->index, code_callee(typing->code, call)))
		       ?: code_callee_name(typing->code, call);
}

enum disposal call_disposal(struct typing *typing, const struct insn *call)
{
	const char *name = call_name(typing, call);

	if (is_deallocator_name(name) || is_deallocator_name(code_callee_name(typing->code, call)))
		return DISPOSAL_ALLOCATOR;
	return is_destructor_name(name) || *name == '~' || (!call->target && !*name)
		       ? DISPOSAL_DESTRUCTOR
		       : DISPOSAL_UNKNOWN;
}

/* Whether the function that CALL leads to passes its first argument on to the allocator. */
// NOLINTNEXTLINE(misc-no-recursion): to MAX_CALL_DEPTH
static bool frees_argument(struct typing *typing, const struct insn *call, int depth)
{
	uint32_t entry = code_callee(typing->code, call);
	const struct function *function = code_function_find(typing->code, entry);
	uint64_t key = (uint64_t)entry << 8 | depth;
	uint64_t known = map_find(&typing->argument_freers, key);
	struct dataflow flow = { 0 };
	bool frees = false;

	if (known || !function || function->end - entry > MAX_DESTRUCTOR_SIZE)
		return known > 1;
	code_decode(typing->code, entry, function->end, &flow.insns);
	flow_run(&flow, typing->code, entry);
	for (size_t i = 0; i < flow.insns.count && !frees; i++)
		frees = flow_is_call(&flow, i) &&
			flow.steps.items[i].registers[REG_ARGUMENT_0].id ==
				VALUE_ENTRY + REG_ARGUMENT_0 &&
			(call_disposal(typing, &flow.insns.items[i]) == DISPOSAL_ALLOCATOR ||
			 (depth < MAX_CALL_DEPTH &&
			  frees_argument(typing, &flow.insns.items[i], depth + 1)));
	flow_fini(&flow);
	map_findnew(&typing->argument_freers, key)->value = 1 + frees;
	return frees;
}

/* Whether CALL is given the object that has the count, perhaps in a virtual base. */
static bool takes_object(const struct put_context *context, const struct emulated_call *call)
{
	struct value pointer = context->flow->steps.items[call->index].registers[REG_ARGUMENT_0];
	const struct sum *sum = flow_sum_of(context->flow, context->address.id);

	/* Only a count in a header lies before the pointer that the code has. */
	if (call->has_object)
		return call->distance >= 0 || context->address.addend < 0;
	return sum && sum->scale == 1 &&
	       (flow_same_base(context->flow, pointer, (struct value){ sum->base, 0 }) ||
		flow_same_base(context->flow, pointer, (struct value){ sum->index, 0 }));
}

/* Looks among the calls that only the LAST put makes for one that ends the object. */
static void disposal_find(struct typing *typing, const struct put_context *context,
			  const struct outcome *last, const struct outcome *other,
			  struct release *release)
{
	for (size_t i = 0; i < last->call_count; i++) {
		const struct emulated_call *made = &last->calls[i];
		const struct insn *call = &context->flow->insns.items[made->index];
		bool is_shared = false;

		for (size_t j = 0; j < other->call_count; j++)
			is_shared |= other->calls[j].index == made->index &&
				     takes_object(context, &other->calls[j]);
		if (is_shared || !takes_object(context, made))
			continue;

		enum disposal disposal = call_disposal(typing, call);

		if (!disposal && frees_argument(typing, call, 1))
			disposal = DISPOSAL_DESTRUCTOR;
		if (disposal > release->disposal) {
			release->disposal = disposal;
			release->call = call->vaddr;
			release->distance =
				made->has_object ? made->distance : context->address.addend;
		}
	}
}

/* Whether the code treats WORD in one way, and the same with more references in another. */
static bool is_singled_out(const struct put_context *context, uint64_t word, uint64_t step)
{
	uint64_t others = put_emulate(context, word + 2 * step).decisions;

	return put_emulate(context, word).decisions != others &&
	       put_emulate(context, word + 4 * step).decisions == others;
}

/* Finds the lowest bit above the count that the test for the last reference ignores. */
static void flags_find(const struct put_context *context, uint64_t step, struct release *release)
{
	uint64_t last = release->is_zero_based ? 0 : step;

	/* A narrower count would not hold the values that are tried. */
	for (unsigned bit = release->shift + 3; bit < context->width * 8 && !release->bits; bit++)
		if (is_singled_out(context, last | 1ULL << bit, step))
			release->bits = bit - release->shift;
}

/*
 * Code may single out 0 to complain of an extra put. So 0 is taken for the last reference only if
 * it ends the object, or if the put is carried out and its caller is told.
 */
static bool ends_at_zero(struct typing *typing, const struct put_context *context, uint64_t step,
			 const struct outcome *other, struct release *release)
{
	struct outcome zero = put_emulate(context, 0);

	if (zero.decisions == other->decisions)
		return false;
	disposal_find(typing, context, &zero, other, release);
	return release->disposal ||
	       (zero.has_stored && zero.returns_truth && zero.truth != other->truth &&
		!is_singled_out(context, step, step));
}

static struct release context_study(struct typing *typing, const struct put_context *context,
				    bool wants_flags)
{
	/* A word that holds several references, whichever of its bits are the count. */
	uint64_t plenty = 0x7777777777777777 >> (64 - context->width * 8), step = 0;
	struct outcome sample = put_emulate(context, plenty);
	struct release release = { 0 };

	/* A count that large may be left alone as immortal. */
	if (sample.decisions && (!sample.has_stored || sample.stored == plenty)) {
		plenty = 64;
		sample = put_emulate(context, plenty);
	}
	if (sample.decisions && sample.has_stored)
		step = plenty - sample.stored;
	if (!step || !powerof2(step) || step > plenty / 4)
		return release;

	struct outcome other = put_emulate(context, 3 * step), one = put_emulate(context, step);

	if (one.decisions != other.decisions)
		disposal_find(typing, context, &one, &other, &release);
	release.is_zero_based =
		!release.disposal && ends_at_zero(typing, context, step, &other, &release);
	release.is_tested =
		release.disposal || release.is_zero_based || is_singled_out(context, step, step);
	if (!release.is_tested)
		return release;
	release.shift = __builtin_ctzll(step);
	if (wants_flags)
		flags_find(context, step, &release);
	return release;
}

static bool reads_count(const struct put_context *context, size_t index)
{
	const struct insn *insn = &context->flow->insns.items[index];

	return insn->has_memory && insn->op != INSN_LEA &&
	       flow_same(context->flow, context->flow->steps.items[index].address,
			 context->address);
}

/* An instruction that may run just before the one at INDEX, or SIZE_MAX. */
static size_t predecessor_find(const struct put_context *context, size_t index)
{
	const insn_vec *insns = &context->flow->insns;
	size_t before = index;

	while (before && insns->items[before - 1].op == INSN_PADDING)
		before--;
	if (before && code_continues(context->code, &insns->items[before - 1]))
		return before - 1;
	vec_for_each(insn, insns)
		if (insn->target == insns->items[index].vaddr && insn->flow != FLOW_CALL)
			return insn - insns->items;
	return SIZE_MAX;
}

/*
 * Whether READ and PUT name the same memory, given the registers WRITTEN between them. Value
 * numbering may not see that, since it renumbers a register where paths meet.
 */
static bool has_same_operand(const struct insn *read, const struct insn *put, register_set written)
{
	return read->has_memory && put->has_memory && read->op != INSN_LEA && !read->scale &&
	       !put->scale && read->base == put->base && base_is_register(read->base) &&
	       !(written >> read->base & 1) && read->displacement == put->displacement;
}

struct release release_study(struct typing *typing, size_t index, struct value address,
			     unsigned width, bool wants_flags)
{
	const struct dataflow *flow = &typing->flow;
	const struct step *load = flow_load_of(flow, flow->steps.items[index].moved.id);
	struct put_context context = { flow, typing->code, index, address, width };

	if (flow->insns.items[index].op == INSN_MOVE && load)
		context.start = load - flow->steps.items;
	/* A step of more than 32 bits is put together in a register. */
	while (width == 8 && context.start && index - context.start < STEP_REACH &&
	       flow->insns.items[context.start - 1].flow == FLOW_NEXT &&
	       !reads_count(&context, context.start - 1))
		context.start--;

	struct release release = context_study(typing, &context, wants_flags);
	size_t at = context.start;
	const struct insn *put = &flow->insns.items[index];
	register_set written = at == index ? 0 : ALL_REGISTERS; /* registers, since `at` */

	/* The test may come first, with a read of its own: if (o->refs > 1) o->refs--; else ... */
	for (int steps = 0; steps < READ_REACH; steps++) {
		at = predecessor_find(&context, at);
		if (at == SIZE_MAX)
			break;

		const struct insn *insn = &flow->insns.items[at];

		written |= insn_clobbers(insn);
		if (has_same_operand(insn, put, written))
			context.address = flow->steps.items[at].address;
		if (!reads_count(&context, at))
			continue;
		if (insn->store_width)
			break;
		context.start = at;

		struct release earlier = context_study(typing, &context, wants_flags);

		if (earlier.is_zero_based && has_same_operand(insn, put, written) &&
		    insn->writes_flags && at + 1 < flow->insns.count &&
		    insn[1].flow == FLOW_BRANCH && !put_emulate(&context, 0).has_stored)
			earlier.bypass = insn->vaddr;
		if (earlier.disposal)
			return earlier;
		if (!release.is_tested)
			release = earlier;
	}
	return release;
}
