/*
 * Probes the writes that the survey found.
 *
 * A write that DWARF shows to be of a tracked count gets a probe that always fires. One that merely
 * could be, such as an increment through a bare `int *`, gets a weak probe: it has no type, and the
 * agent drops it unless a live count lies at the address. A weak probe that is not needed costs
 * time and gives no wrong event, so the tests here lean towards placing one.
 */
#include "collector/plan/writes.h"

#include "collector/plan/casts.h"

/* Whether WRITE, which is of no tracked counter, could still change a count of TYPE. */
static bool may_write(const struct planner *planner, const struct write *write, uint16_t type)
{
	const struct probe_type *layout = planner_layout(planner, type);

	if (layout->count_width != write->insn.store_width || write->skip)
		return false;
	if (write->counter)
		return write->shape != SHAPE_SET && rank_says_references(write->counter->rank) &&
		       write->counter->layout.count_offset == layout->count_offset;
	if (write->insn.is_locked || write->target == SCALAR_WRAPPED)
		return true;
	if (map_find(&planner->atomic_types, type) == ATOMIC)
		return false;
	return write->offset == layout->count_offset ||
	       (write->target == SCALAR_INTEGER && planner->survey.helper_calls.count);
}

/* A count that another module defines may be no more than incremented here. */
static bool may_be_foreign_count(const struct planner *planner, const struct write *write)
{
	const struct counter *counter = write->counter;

	if (!counter || write->skip || counter->layout.count_width != write->insn.store_width)
		return false;
	return counter->is_claimed ||
	       (planner->request->should_discover && rank_says_references(counter->rank) &&
		write->shape == SHAPE_STEP);
}

/*
 * Whether WRITE could reach a tracked count from a member of its object, or from behind a header.
 */
static bool may_be_cast(const counter_vec *tracked, const struct write *write)
{
	if (write->counter)
		return false;
	vec_for_each(counter, tracked)
		if ((*counter)->layout.count_width == write->insn.store_width &&
		    write->offset != (*counter)->layout.count_offset &&
		    counter_may_lie_at(*counter, write->offset))
			return true;
	return false;
}

static bool is_weak(const struct planner *planner, const struct write *write)
{
	for (size_t type = 1; type <= planner->plan->types.count; type++)
		if (may_write(planner, write, type))
			return true;
	return may_be_foreign_count(planner, write);
}

static void typed_write_plan(struct planner *planner, const struct write *write)
{
	const struct counter *counter = write->counter;
	struct probe check = { .kind = PROBE_BEFORE_PUT,
			       .type = counter->type,
			       .flags = write->precheck.aborts ? 0 : SITE_GUESSED,
			       .subject = write->precheck.count,
			       .value.base = BASE_NONE };

	check.subject.offsets[0] -= counter->layout.count_offset;
	if (write->precheck.vaddr && (write->precheck.aborts || !write->bypass) &&
	    !counter->layout.is_negated)
		probe_instruction(planner, write->precheck.vaddr, WHEN_BEFORE, check);
	probe_write(planner, write, counter->type);
}

/* What a member points at and nothing tracks is an integer like any other. */
static void write_unbox(struct write *write)
{
	if (!write->counter || !write->counter->record->is_box || write->counter->type)
		return;
	write->target = write->counter->is_wrapped ? SCALAR_WRAPPED : SCALAR_INTEGER;
	write->counter = NULL;
}

static void filled_births_plan(struct planner *planner, const struct counter *counter)
{
	const struct probe_type *layout = planner_layout(planner, counter->type);

	vec_for_each(block, &planner->survey.filled_blocks) {
		bool is_birth = block->is_copy || layout->count_bias;
		/*
		 * A count of 0 is no object yet. PROBE_HINT tells the agent where it lies, so that
		 * a weak probe records its first get.
		 */
		struct probe probe = { .kind = is_birth ? PROBE_NEW : PROBE_HINT,
				       .type = counter->type,
				       .flags = is_birth ? SITE_GUESSED : 0,
				       .subject = block->object,
				       .value.base = BASE_NONE };

		if ((!is_birth && !counter->has_cast_offset) ||
		    scalar_find(&planner->index.counters, block->type, layout->count_offset)
				    .counter != counter)
			continue;
		if (block->is_tail_call)
			probe_returns(planner, block->vaddr, &probe, 1);
		else
			probe_instruction(planner, block->vaddr, WHEN_BEFORE, probe);
	}
}

void writes_plan(struct planner *planner)
{
	auto_vec counter_vec tracked = { 0 };
	bool has_count = false;

	vec_for_each(counter, &planner->index.counters.all)
		if ((*counter)->type)
			vec_push(&tracked, *counter);
	vec_for_each(counter, &tracked)
		if (!(planner_layout(planner, (*counter)->type)->flags & TYPE_PRESET))
			filled_births_plan(planner, *counter);
	vec_for_each(type, &planner->plan->types)
		has_count |= type->layout.count_width != 0;
	if (has_count)
		survey_untyped(&planner->survey, &planner->code);
	vec_for_each(write, &planner->survey.writes) {
		write_unbox(write);
		if (write->counter && write->counter->type)
			typed_write_plan(planner, write);
		else if ((write->counter || write->is_count_like) &&
			 (is_weak(planner, write) || may_be_cast(&tracked, write)))
			probe_write(planner, write, 0);
	}
	vec_for_each(call, &planner->survey.helper_calls) {
		struct operand object = { .base = call->reg,
					  .offsets = { call->offset -
						       call->counter->layout.count_offset } };

		if (call->counter->type)
			probe_instruction(planner, call->vaddr, WHEN_BEFORE,
					  (struct probe){ .kind = PROBE_HINT,
							  .type = call->counter->type,
							  .subject = object });
	}
}
