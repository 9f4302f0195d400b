/*
 * Value numbering: gives each unknown value in a function a number, its id, and writes what every
 * register holds before every instruction as an id plus a constant.
 *
 *	mov rbx, rdi           rbx = E, where E is "rdi on entry"
 *	mov eax, [rbx + 8]     rax = L, where L is "what this loaded from E + 8"
 *	sub eax, 1             rax = L - 1
 *	mov [rdi + 8], eax     stores L - 1 at E + 8
 *
 * The last instruction stores what was loaded from the same address, less one. So it is a
 * decrement, whichever registers the compiler chose and whatever it put in between. Slots of the
 * stack frame are followed like registers, so unoptimized code gives the same result. Widths are
 * ignored, and other memory is not followed: each load from it makes a new value.
 *
 * An id says where its value came from, so it stays the same from one round to the next:
 *
 * - Below IDS_PER_INSN are the VALUE_ constants of flow.h.
 * - Each instruction owns the next IDS_PER_INSN ids: one for each register that it may write,
 *   ID_LOADED for what it loads, and from ID_MERGED on, one for each location in which different
 *   values meet at the start of its basic block (a phi, in SSA terms).
 * - From ID_SUM on are sums of two unknown values, which are interned so that equal sums have one
 *   id.
 *
 * Each round visits the basic blocks in reverse postorder. A location that a back edge changes is
 * given a merged value in the next round. Rounds end when no back edge brings anything new.
 */
#include "common/code/flow.h"

#include "common/code/jump_tables.h"

enum {
	LOCATIONS = 63, /* the registers, and then slots of the frame */
	MAX_SLOTS = LOCATIONS - REG_COUNT,
	ID_OPAQUE = REG_STACK, /* for a value in no place that is followed */
	ID_LOADED = LOCATIONS,
	ID_MERGED = 64,
	IDS_PER_INSN = 128,
	ID_SUM = 1 << 30,
	MAX_ROUNDS = 12,
	MAX_LOAD_DEPTH = 4,
	MAX_SUM_DEPTH = 6,
	UNSET = VALUE_ENTRY + REG_COUNT, /* a slot that has been neither read nor written */
};

_Static_assert((int)REG_COUNT < LOCATIONS, "there must be locations left for the frame");

struct state {
	struct value at[LOCATIONS];
};

struct basic_block {
	uint32_t first, end; /* instructions */
	uint32_t first_edge, edge_count;
	uint32_t rank;	  /* in the order of visiting, from 1 */
	bool is_reached;  /* in this round */
	uint64_t looping; /* a bit for each location that an edge going backwards changes */
	struct state in;
};

struct solver {
	struct dataflow *flow;
	struct code *code;
	VEC(struct basic_block) blocks;
	u32_vec edges, order;
	int32_t slots[MAX_SLOTS];
	size_t slot_count;
	uint64_t escaped; /* a bit for each slot whose address was taken, so others may change it */
	bool has_changed;
};

static struct value value_new(size_t index, unsigned location)
{
	return (struct value){ (index + 1) * IDS_PER_INSN + location, 0 };
}

static struct value value_plus(struct value value, uint32_t amount)
{
	return (struct value){ value.id, (int32_t)((uint32_t)value.addend + amount) };
}

static bool value_equal(struct value a, struct value b)
{
	return a.id == b.id && a.addend == b.addend;
}

/* BASE + INDEX * SCALE, with the constants of both gathered in the addend. */
static struct value value_sum(struct dataflow *flow, struct value base, struct value index,
			      unsigned scale)
{
	base = value_plus(base, (uint32_t)index.addend * scale);
	if (index.id == VALUE_CONSTANT)
		return base;
	if (scale == 1 && base.id == VALUE_CONSTANT)
		return (struct value){ index.id, base.addend };

	bool is_swapped = scale == 1 && index.id < base.id;
	struct sum sum = { is_swapped ? index.id : base.id, is_swapped ? base.id : index.id,
			   scale };
	struct map_entry *entry = map_findnew(&flow->sum_ids, hash_bytes(&sum, sizeof(sum), 0));

	if (!entry->value) {
		entry->value = ID_SUM + flow->sums.count;
		vec_push(&flow->sums, sum);
	}
	return (struct value){ entry->value, base.addend };
}

static struct value address_of(struct dataflow *flow, const struct state *state,
			       const struct insn *insn)
{
	struct value base = { insn->base == BASE_MODULE ? VALUE_MODULE : VALUE_CONSTANT, 0 };

	if (base_is_register(insn->base))
		base = state->at[insn->base];
	base = value_plus(base, insn->displacement);
	return insn->scale ? value_sum(flow, base, state->at[insn->index], insn->scale) : base;
}

/* The location of the frame slot at ADDRESS, or 0 if it is not followed. */
static unsigned slot_findnew(struct solver *solver, struct value address)
{
	size_t slot = 0;

	if (address.id != VALUE_FRAME)
		return 0;
	while (slot < solver->slot_count && solver->slots[slot] != address.addend)
		slot++;
	if (slot == MAX_SLOTS)
		return 0;
	if (slot == solver->slot_count)
		solver->slots[solver->slot_count++] = address.addend;
	return REG_COUNT + slot;
}

static struct value load(struct solver *solver, struct state *state, size_t index)
{
	unsigned slot = slot_findnew(solver, solver->flow->steps.items[index].address);

	if (!slot || solver->escaped >> slot & 1)
		return value_new(index, ID_LOADED);
	if (state->at[slot].id == UNSET)
		state->at[slot] = value_new(index, ID_LOADED);
	return state->at[slot];
}

static struct value place_value(struct solver *solver, struct state *state, size_t index,
				struct place place)
{
	if (place.kind == PLACE_REGISTER)
		return state->at[place.reg];
	if (place.kind == PLACE_IMMEDIATE)
		return (struct value){ VALUE_CONSTANT, solver->flow->insns.items[index].immediate };
	if (place.kind == PLACE_MEMORY)
		return solver->flow->steps.items[index].moved = load(solver, state, index);
	return value_new(index, ID_OPAQUE);
}

/* What the instruction leaves in its operand `to`. */
static struct value result_of(struct solver *solver, struct state *state, size_t index)
{
	const struct insn *insn = &solver->flow->insns.items[index];
	struct value address = solver->flow->steps.items[index].address;

	if (insn->op == INSN_MOVE || insn->op == INSN_EXCHANGE)
		return place_value(solver, state, index, insn->from);
	if (insn->op == INSN_LEA && insn->has_memory) {
		if (insn->to.reg != REG_STACK && insn->to.reg != REG_FRAME)
			solver->escaped |= 1ULL << slot_findnew(solver, address);
		return address;
	}
	if (insn->op == INSN_SCALE)
		return value_sum(solver->flow, (struct value){ VALUE_CONSTANT, 0 },
				 place_value(solver, state, index, insn->from), insn->immediate);
	if (insn->op == INSN_COMPARE)
		place_value(solver, state, index, insn->left);
	if (insn->op == INSN_NEGATE && insn->left.kind == PLACE_REGISTER &&
	    state->at[insn->left.reg].id == VALUE_CONSTANT)
		return value_plus((struct value){ 0 }, -(uint32_t)state->at[insn->left.reg].addend);
	if (insn->op == INSN_ADD || insn->op == INSN_SUBTRACT) {
		struct value left = place_value(solver, state, index, insn->left);
		struct value right = place_value(solver, state, index, insn->from);

		if (insn->op == INSN_ADD)
			return value_sum(solver->flow, left, right, 1);
		if (right.id == VALUE_CONSTANT)
			return value_plus(left, -(uint32_t)right.addend);
		/* A compiler writes 7 * i as 8 * i - i, which is still a multiple of i. */
		if (flow_sum_of(solver->flow, left.id))
			return value_sum(solver->flow, left, right, -1);
	}
	return value_new(index, insn->to.kind == PLACE_REGISTER ? insn->to.reg : ID_OPAQUE);
}

/* Records the instruction's step, and moves STATE past it. */
static void insn_apply(struct solver *solver, struct state *state, size_t index)
{
	const struct insn *insn = &solver->flow->insns.items[index];
	struct step *step = &solver->flow->steps.items[index];
	struct value sp = state->at[REG_STACK];

	memcpy(step->registers, state->at, sizeof(step->registers));
	step->address = insn->has_memory ? address_of(solver->flow, state, insn)
					 : value_new(index, ID_OPAQUE);
	step->moved = value_new(index, ID_LOADED);

	struct value result = result_of(solver, state, index);

	for (register_set left = insn_clobbers(insn); left; left &= left - 1)
		state->at[__builtin_ctz(left)] = value_new(index, __builtin_ctz(left));
	if (insn->flow == FLOW_CALL) {
		state->at[REG_STACK] = sp;
	} else if (insn->op == INSN_PUSH || insn->op == INSN_POP) {
		state->at[REG_STACK] = value_plus(sp, insn->stack_change);
	} else if (insn->store_width) {
		unsigned slot = slot_findnew(solver, step->address);

		step->moved = result;
		if (slot)
			state->at[slot] = result;
	} else if (insn->to.kind == PLACE_REGISTER && insn_writes(insn, insn->to.reg)) {
		state->at[insn->to.reg] = result;
	}
}

static uint32_t block_at(const struct solver *solver, size_t index)
{
	return vec_partition(&solver->blocks, it->end <= index);
}

/* Divides the instructions into basic blocks. INDIRECT has the targets of computed jumps. */
static void blocks_cut(struct solver *solver, const u32_vec *indirect, size_t entry)
{
	const insn_vec *insns = &solver->flow->insns;
	auto_free bool *begins = XCNEWVEC(bool, insns->count + 1);

	begins[0] = begins[entry] = true;
	vec_for_each(vaddr, indirect)
		begins[insn_find(insns, *vaddr)] = true;
	for (size_t i = 0; i < insns->count; i++) {
		const struct insn *insn = &insns->items[i];
		ssize_t target = insn->target && insn->flow != FLOW_CALL
					 ? insn_find(insns, insn->target)
					 : -1;

		if (target >= 0)
			begins[target] = true;
		begins[i + 1] |=
			insn->flow == FLOW_BRANCH || !code_continues(solver->code, insn) ||
			(i + 1 < insns->count && insn[1].vaddr != insn->vaddr + insn->size);
	}
	for (size_t i = 0; i < insns->count; i++) {
		if (begins[i]) {
			vec_reserve(&solver->blocks, solver->blocks.count + 1);
			memset(&solver->blocks.items[solver->blocks.count++], 0,
			       offsetof(struct basic_block, in));
			vec_last(&solver->blocks)->first = i;
		}
		vec_last(&solver->blocks)->end = i + 1;
	}
}

static void edge_add(struct solver *solver, uint32_t vaddr)
{
	ssize_t index = insn_find(&solver->flow->insns, vaddr);

	if (index >= 0)
		vec_push(&solver->edges, block_at(solver, index));
}

static void blocks_link(struct solver *solver, const u32_vec *indirect)
{
	bool has_table_edges = false;

	vec_for_each(block, &solver->blocks) {
		const struct insn *last = &solver->flow->insns.items[block->end - 1];

		block->first_edge = solver->edges.count;
		if (last->target && last->flow != FLOW_CALL)
			edge_add(solver, last->target);
		if (code_continues(solver->code, last))
			edge_add(solver, last->vaddr + last->size);
		/*
		 * An interpreter has hundreds of computed jumps, each with hundreds of targets.
		 * Once the edges grow too many, those of the earlier jumps must do.
		 */
		if (insn_is_computed_jump(last) &&
		    (!has_table_edges || solver->edges.count < 4 * solver->flow->insns.count)) {
			has_table_edges = true;
			vec_for_each(vaddr, indirect)
				edge_add(solver, *vaddr);
		}
		block->edge_count = solver->edges.count - block->first_edge;
	}
}

/* Appends to the order the blocks that can be reached from ROOT and are not in it yet. */
static void blocks_order(struct solver *solver, uint32_t root)
{
	auto_vec u64_vec path = { 0 }; /* a stack of (block << 32 | edges done) */
	size_t start = solver->order.count;

	solver->blocks.items[root].rank = 1;
	vec_push(&path, (uint64_t)root << 32);
	while (path.count) {
		const struct basic_block *block = &solver->blocks.items[*vec_last(&path) >> 32];
		uint32_t done = (*vec_last(&path))++;

		if (done == block->edge_count) {
			vec_push(&solver->order, path.items[--path.count] >> 32);
			continue;
		}

		uint32_t next = solver->edges.items[block->first_edge + done];

		if (!solver->blocks.items[next].rank) {
			solver->blocks.items[next].rank = 1;
			vec_push(&path, (uint64_t)next << 32);
		}
	}
	for (size_t low = start, high = solver->order.count - 1; low < high; low++, high--) {
		uint32_t held = solver->order.items[low];

		solver->order.items[low] = solver->order.items[high];
		solver->order.items[high] = held;
	}
	for (size_t at = start; at < solver->order.count; at++)
		solver->blocks.items[solver->order.items[at]].rank = at + 1;
}

/* Remembers SOURCE as one of the values that meet in MERGED, for flow_merge_of. */
static void merge_note(struct solver *solver, struct value merged, struct value source,
		       bool is_looping)
{
	if (merged.id % ID_MERGED < REG_COUNT && source.id != VALUE_CONSTANT &&
	    source.id != merged.id)
		map_findnew(&solver->flow->merges, merged.id)->value =
			(uint64_t)(uint32_t)source.addend << 32 | (uint64_t)is_looping << 31 |
			source.id;
}

bool flow_merge_of(const struct dataflow *flow, uint32_t id, struct value *value, bool *is_looping)
{
	uint64_t packed = flow_is_merged(id) ? map_find(&flow->merges, id) : 0;

	*value = (struct value){ packed & INT32_MAX, (int32_t)(packed >> 32) };
	*is_looping = packed >> 31 & 1;
	return packed;
}

/* Merges OUT, the state at the end of FROM, into the state at the start of TO. */
static void edge_follow(struct solver *solver, const struct basic_block *from,
			const struct state *out, struct basic_block *to)
{
	if (to->rank > from->rank && !to->is_reached) {
		to->in = *out;
		to->is_reached = true;
		return;
	}
	for (unsigned at = 0; at < REG_COUNT + solver->slot_count; at++) {
		struct value merged = value_new(to->first, ID_MERGED + at);

		if (value_equal(to->in.at[at], out->at[at]) || to->in.at[at].id == merged.id ||
		    to->in.at[at].id == UNSET)
			continue;
		if (to->rank > from->rank) {
			merge_note(solver, merged, to->in.at[at].id ? to->in.at[at] : out->at[at],
				   false);
			to->in.at[at] = out->at[at].id == UNSET ? out->at[at] : merged;
		} else if (!(to->looping >> at & 1)) {
			to->looping |= 1ULL << at;
			solver->has_changed = true;
		}
	}
}

/*
 * Completes the state at the start of BLOCK. One that no edge has reached, such as an exception's
 * landing pad, starts with unknown values. The unwind rule says where the frame is in either case.
 */
static void block_enter(struct solver *solver, struct basic_block *block, bool is_entry)
{
	struct unwind_rule rule = unwind_table_find(solver->code->unwind,
						    solver->flow->insns.items[block->first].vaddr);

	for (unsigned at = 0; at < LOCATIONS && (block->looping || !block->is_reached); at++) {
		if (block->looping >> at & 1 && block->is_reached)
			merge_note(solver, value_new(block->first, ID_MERGED + at),
				   block->in.at[at], true);
		if (block->looping >> at & 1 || (!block->is_reached && !is_entry && at < REG_COUNT))
			block->in.at[at] = value_new(block->first, ID_MERGED + at);
		else if (!block->is_reached)
			block->in.at[at] =
				(struct value){ at < REG_COUNT ? VALUE_ENTRY + at : UNSET, 0 };
	}
	if (unwind_rule_has_register(rule))
		block->in.at[rule.kind] = (struct value){ VALUE_FRAME, -rule.cfa_offset };
	else if (is_entry)
		block->in.at[REG_STACK] = (struct value){ VALUE_FRAME, -ENTRY_CFA_OFFSET };
}

static void round_run(struct solver *solver)
{
	uint64_t escaped = solver->escaped | 1;

	solver->has_changed = false;
	vec_for_each(block, &solver->blocks)
		block->is_reached = false;
	vec_for_each(next, &solver->order) {
		struct basic_block *block = &solver->blocks.items[*next];

		block_enter(solver, block, next == solver->order.items);

		struct state state = block->in;
		bool is_padding = !block->is_reached && next != solver->order.items &&
				  solver->flow->insns.items[block->end - 1].op == INSN_PADDING;

		for (size_t index = block->first; index < block->end; index++)
			insn_apply(solver, &state, index);
		for (size_t edge = 0; edge < block->edge_count && !is_padding; edge++)
			edge_follow(solver, block, &state,
				    &solver->blocks
					     .items[solver->edges.items[block->first_edge + edge]]);
	}
	solver->has_changed |= (solver->escaped | 1) != escaped;
}

void flow_run(struct dataflow *flow, struct code *code, uint32_t entry)
{
	struct solver solver = { .flow = flow, .code = code };
	auto_vec u32_vec indirect = { 0 };
	size_t entry_index = MAX(insn_find(&flow->insns, entry), 0);

	flow->insns.count = MIN(flow->insns.count, ID_SUM / IDS_PER_INSN - 1);
	vec_reserve(&flow->steps, flow->insns.count);
	flow->steps.count = flow->insns.count;
	flow->sums.count = 0;
	map_fini(&flow->sum_ids);
	map_fini(&flow->merges);
	if (!flow->insns.count)
		return;
	jump_targets_list(code, &flow->insns, &indirect);
	blocks_cut(&solver, &indirect, entry_index);
	blocks_link(&solver, &indirect);
	blocks_order(&solver, block_at(&solver, entry_index));
	for (uint32_t block = 0; block < solver.blocks.count; block++)
		if (!solver.blocks.items[block].rank)
			blocks_order(&solver, block);
	for (int round = 0; round < MAX_ROUNDS && (!round || solver.has_changed); round++)
		round_run(&solver);
	vec_fini(&solver.blocks);
	vec_fini(&solver.edges);
	vec_fini(&solver.order);
}

void flow_fini(struct dataflow *flow)
{
	vec_fini(&flow->insns);
	vec_fini(&flow->steps);
	vec_fini(&flow->sums);
	map_fini(&flow->sum_ids);
	map_fini(&flow->merges);
}

/* The index of the instruction that made ID in LOCATION, or -1 if ID is no such value. */
static ssize_t maker_of(uint32_t id, unsigned location)
{
	return id >= IDS_PER_INSN && id < ID_SUM && id % IDS_PER_INSN == location
		       ? (ssize_t)(id / IDS_PER_INSN - 1)
		       : -1;
}

const struct step *flow_load_of(const struct dataflow *flow, uint32_t id)
{
	ssize_t index = maker_of(id, ID_LOADED);

	return index < 0 ? NULL : &flow->steps.items[index];
}

const struct insn *flow_call_of(const struct dataflow *flow, uint32_t id)
{
	ssize_t index = maker_of(id, REG_RESULT);

	return index < 0 || flow->insns.items[index].flow != FLOW_CALL ? NULL
								       : &flow->insns.items[index];
}

const struct insn *flow_maker_of(const struct dataflow *flow, uint32_t id)
{
	ssize_t index = id % IDS_PER_INSN < REG_COUNT ? maker_of(id, id % IDS_PER_INSN) : -1;

	return index < 0 ? NULL : &flow->insns.items[index];
}

bool flow_is_merged(uint32_t id)
{
	return id < ID_SUM && id & ID_MERGED;
}

const struct sum *flow_sum_of(const struct dataflow *flow, uint32_t id)
{
	return id >= ID_SUM ? &flow->sums.items[id - ID_SUM] : NULL;
}

/* Returns the factor by which ID is a multiple of *ROOT. */
// NOLINTNEXTLINE(misc-no-recursion): to MAX_SUM_DEPTH
static uint32_t factor_find(const struct dataflow *flow, uint32_t id, int depth, uint32_t *root)
{
	const struct sum *sum = depth < MAX_SUM_DEPTH ? flow_sum_of(flow, id) : NULL;
	uint32_t base_root;

	if (sum) {
		uint32_t factor = factor_find(flow, sum->index, depth + 1, root) * sum->scale;

		if (sum->base == VALUE_CONSTANT)
			return factor;
		factor += factor_find(flow, sum->base, depth + 1, &base_root);
		if (base_root == *root)
			return factor;
	}
	*root = id;
	return 1;
}

uint32_t flow_factor_of(const struct dataflow *flow, uint32_t id)
{
	uint32_t root;

	return factor_find(flow, id, 0, &root) ?: 1;
}

bool flow_same(const struct dataflow *flow, struct value a, struct value b)
{
	for (int depth = 0; depth < MAX_LOAD_DEPTH && a.addend == b.addend; depth++) {
		const struct step *load_a = flow_load_of(flow, a.id),
				  *load_b = flow_load_of(flow, b.id);

		if (a.id == b.id || !load_a || !load_b)
			return a.id == b.id;
		a = load_a->address;
		b = load_b->address;
	}
	return false;
}

enum shape flow_shape(const struct dataflow *flow, size_t index, int32_t *delta)
{
	const struct insn *insn = &flow->insns.items[index];
	const struct step *step = &flow->steps.items[index],
			  *source = flow_load_of(flow, step->moved.id);
	struct value operand = { VALUE_CONSTANT, insn->immediate };

	*delta = 0;
	if (insn->from.kind == PLACE_REGISTER)
		operand = step->registers[insn->from.reg];
	else if (insn->from.kind != PLACE_IMMEDIATE)
		return SHAPE_SET;
	switch (insn->op) {
	case INSN_ADD:
	case INSN_SUBTRACT:
	case INSN_EXCHANGE_ADD:
		if (operand.id != VALUE_CONSTANT)
			return SHAPE_CHANGE;
		*delta = insn->op == INSN_SUBTRACT
				 ? value_plus((struct value){ 0 }, -(uint32_t)operand.addend).addend
				 : operand.addend;
		return SHAPE_STEP;
	case INSN_COMPARE_SWAP:
		if (operand.id != step->registers[insn->expected].id)
			return SHAPE_CHANGE;
		*delta = value_plus(operand, -(uint32_t)step->registers[insn->expected].addend)
				 .addend;
		return SHAPE_STEP;
	case INSN_MOVE:
		if (flow_is_merged(step->moved.id) &&
		    (step->moved.addend == 1 || step->moved.addend == -1))
			*delta = step->moved.addend;
		if (!source || !flow_same(flow, source->address, step->address))
			return SHAPE_SET;
		*delta = step->moved.addend;
		return SHAPE_STEP;
	default:
		return SHAPE_SET;
	}
}

bool flow_is_call(const struct dataflow *flow, size_t index)
{
	const struct insn *insn = &flow->insns.items[index];

	if (insn->flow == FLOW_JUMP || insn->flow == FLOW_BRANCH)
		return insn->target ? insn_find(&flow->insns, insn->target) < 0 : !insn->scale;
	return insn->flow == FLOW_CALL;
}
