/*
 * Finds the branch that asks whether a decrement has used up the count. Starting at the load of the
 * count, it marks each value and flag that depends on it (taint tracking), up to the first
 * conditional branch on such flags.
 *
 *	    mov eax, [rdi]      eax depends on the count
 *	    sub eax, 1          and now so do the flags
 *	    je  free            the test: if_zero is `free`, otherwise the next instruction
 *	    mov [rdi], eax      the store
 *
 * The compiler has dropped the store of 0 here, since the object is freed next. So a probe on the
 * store would miss the last put. Such a branch is the store's bypass, and gets a probe of its own.
 *
 * This goes by the shape of the code, which is cheap enough for every decrement in a module. To
 * learn which values a test accepts, release.c runs the code.
 */
#include "collector/plan/zero_test.h"

enum {
	TEST_REACH = 32, /* instructions; without optimization a test takes a dozen */
	CARRIED_REACH = 4,
	ABORT_REACH = 12,
	BYPASS_REACH = 64,
	MAX_TAINTED = 2 * TEST_REACH + 2,
};

/* The values that depend on the count. */
struct taint {
	uint32_t ids[MAX_TAINTED];
	size_t count;
	struct value address;
};

static bool is_tainted(const struct dataflow *flow, const struct taint *taint, size_t index,
		       struct place place)
{
	const struct step *step = &flow->steps.items[index];
	uint32_t id = place.kind == PLACE_REGISTER ? step->registers[place.reg].id : step->moved.id;

	if (place.kind == PLACE_MEMORY && flow_same(flow, step->address, taint->address))
		return true;
	for (size_t i = 0;
	     i < taint->count && (place.kind == PLACE_REGISTER || place.kind == PLACE_MEMORY); i++)
		if (taint->ids[i] == id)
			return true;
	return false;
}

static void taint_result(const struct dataflow *flow, struct taint *taint, size_t index,
			 struct place place)
{
	if (place.kind != PLACE_REGISTER || !insn_writes(&flow->insns.items[index], place.reg))
		return;

	struct value result = flow->steps.items[index + 1].registers[place.reg];

	if (!value_is_fixed(result))
		taint->ids[taint->count++] = result.id;
}

/*
 * Whether the branch is taken when the flags say "equal" or "less", as they do once a count has run
 * out.
 */
static bool is_taken_at_zero(const struct insn *branch)
{
	return !branch->is_negated;
}

bool zero_test_find(const struct dataflow *flow, size_t index, int skipped, struct zero_test *test)
{
	const struct step *load = flow_load_of(flow, flow->steps.items[index].moved.id);
	size_t start = flow->insns.items[index].op == INSN_MOVE && load
			       ? (size_t)(load - flow->steps.items)
			       : index;
	struct taint taint = { { flow->steps.items[index].moved.id },
			       1,
			       flow->steps.items[index].address };
	bool is_in_flags = false, is_inverted = false;

	/*
	 * A count that is kept in a register may be decremented and tested a little before its
	 * store.
	 */
	while (!load && flow->insns.items[index].op == INSN_MOVE && start &&
	       index - start < CARRIED_REACH &&
	       insn_may_step_to_next(&flow->insns.items[start - 1]))
		start--;
	for (size_t at = start; at + 1 < MIN(flow->insns.count, start + TEST_REACH); at++) {
		const struct insn *insn = &flow->insns.items[at];
		bool reads_count =
			is_tainted(flow, &taint, at, insn->from) ||
			(insn->op != INSN_MOVE && is_tainted(flow, &taint, at, insn->left));

		if (insn->flow == FLOW_BRANCH && is_in_flags && !skipped--) {
			ssize_t target = insn_find(&flow->insns, insn->target);

			test->branch = at;
			/* A branch out of the function is the tail call that it makes. */
			size_t taken = target < 0 ? at : (size_t)target;

			test->if_zero = is_taken_at_zero(insn) == is_inverted ? at + 1 : taken;
			test->otherwise = test->if_zero == taken ? at + 1 : taken;
			return true;
		}
		/* The result may be tested only once a lock has been released. */
		if (!insn_falls_through(insn) || (insn->flow == FLOW_CALL && at < index))
			return false;
		is_in_flags &= insn->flow != FLOW_CALL;
		if (insn->op == INSN_SET_IF && is_in_flags) {
			/* The flag becomes a truth value, and is then tested for not being zero. */
			reads_count = true;
			is_inverted ^= is_taken_at_zero(insn);
		}
		if (insn->writes_flags)
			is_in_flags = reads_count;
		if (reads_count) {
			taint_result(flow, &taint, at, insn->to);
			taint_result(flow, &taint, at, insn->from);
		}
	}
	return false;
}

bool zero_test_ends_loop(const struct dataflow *flow, const struct zero_test *test)
{
	size_t at = test->otherwise;

	for (int steps = 0; steps < BYPASS_REACH && at < flow->insns.count && at != test->branch;
	     steps++) {
		const struct insn *insn = &flow->insns.items[at];

		if (insn->flow == FLOW_JUMP)
			at = insn_find(&flow->insns, insn->target);
		else
			at = insn_is_sequential(insn) ? at + 1 : SIZE_MAX;
	}
	return at == test->branch;
}

/*
 * Whether a path from the instruction at FROM changes the count at ADDRESS before it makes a call.
 */
static bool is_written_after(const struct dataflow *flow, size_t from, struct value address)
{
	auto_vec u32_vec pending = { 0 };

	vec_push(&pending, from);
	for (size_t next = 0; next < MIN(pending.count, BYPASS_REACH); next++) {
		size_t at = pending.items[next];
		const struct insn *insn = &flow->insns.items[at];
		int32_t delta;

		if (insn->store_width && flow_same(flow, flow->steps.items[at].address, address) &&
		    flow_shape(flow, at, &delta) != SHAPE_SET)
			return true;
		if (insn_may_step_to_next(insn) && at + 1 < flow->insns.count)
			vec_push(&pending, at + 1);
		if (insn->target && !flow_is_call(flow, at))
			vec_push(&pending, insn_find(&flow->insns, insn->target));
	}
	return false;
}

static bool has_same_register(const struct step *a, const struct step *b, unsigned reg)
{
	return !base_is_register(reg) ||
	       !memcmp(&a->registers[reg], &b->registers[reg], sizeof(struct value));
}

/*
 * Whether BRANCH compares the count with LAST, and not with 0 for an extra put or an immortal
 * value.
 */
static bool is_test_for_last(const struct dataflow *flow, size_t branch, int32_t last)
{
	size_t at = branch;

	while (!flow->insns.items[at].writes_flags)
		at--;

	const struct insn *compare = &flow->insns.items[at];
	int32_t against = compare->op == INSN_COMPARE && compare->from.kind == PLACE_IMMEDIATE
				  ? compare->immediate
				  : 0;

	if (compare->left.kind != PLACE_REGISTER)
		return against == last;

	/* A count above other bits is shifted down or masked once it has been decremented. */
	size_t step =
		compare->op == INSN_OTHER || compare->op == INSN_COMPARE || insn_is_bitwise(compare)
			? at
			: at + 1;

	return against - flow->steps.items[step]
				 .registers[step == at ? compare->left.reg : compare->to.reg]
				 .addend ==
	       last;
}

uint32_t zero_test_bypass(const struct dataflow *flow, size_t index, int32_t last)
{
	const struct insn *store = &flow->insns.items[index];
	const struct step *at_store = &flow->steps.items[index],
			  *load = flow_load_of(flow, at_store->moved.id);
	struct zero_test test;
	int skipped = 0;

	if (store->op != INSN_MOVE || !load)
		return 0;
	do {
		if (!zero_test_find(flow, index, skipped++, &test) ||
		    (index >= (size_t)(load - flow->steps.items) && index < test.branch))
			return 0;
	} while (!is_test_for_last(flow, test.branch, last));

	const struct step *at_branch = &flow->steps.items[test.branch];

	if (!has_same_register(at_branch, at_store, store->base) ||
	    (store->scale && !has_same_register(at_branch, at_store, store->index)) ||
	    (test.if_zero != test.branch &&
	     is_written_after(flow, test.if_zero, at_store->address)))
		return 0;
	return flow->insns.items[test.branch].vaddr;
}

static bool leads_to_abort(const struct dataflow *flow, struct code *code, size_t at)
{
	for (size_t end = at + ABORT_REACH; at < MIN(end, flow->insns.count); at++)
		if (flow->insns.items[at].flow != FLOW_NEXT)
			return flow->insns.items[at].flow == FLOW_STOP ||
			       (flow->insns.items[at].flow == FLOW_CALL &&
				!code_continues(code, &flow->insns.items[at]));
	return false;
}

struct precheck zero_test_precheck(const struct dataflow *flow, struct code *code, size_t index)
{
	bool is_tested = false, aborts = false;

	for (size_t at = index; at-- > index - MIN(index, TEST_REACH);) {
		const struct insn *insn = &flow->insns.items[at];
		bool is_count = insn->has_memory && insn->op != INSN_LEA &&
				flow_same(flow, flow->steps.items[at].address,
					  flow->steps.items[index].address);

		if (is_count && insn->store_width)
			break;
		if (is_count && is_tested)
			return (struct precheck){ insn->vaddr, insn_address(insn), aborts };
		if (insn->flow == FLOW_BRANCH) {
			is_tested = true;
			aborts = leads_to_abort(flow, code, at + 1) ||
				 leads_to_abort(flow, code, insn_find(&flow->insns, insn->target));
		}
	}
	return (struct precheck){ 0 };
}
