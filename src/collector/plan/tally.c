/*
 * Turns the survey's list of writes into a few figures for each counter, by which discover.c judges
 * it.
 *
 * A write can be classed only once all puts have been seen, because they say which bits are the
 * count:
 *
 *	o->word += 4;                          an increment, as one reference is 4
 *	o->word += 1;                          sets a flag, and is not counted
 *	o->word = 4;                           starts the count at one
 *	if ((o->word -= 4) < 4) free(o);       a decrement, which shows that one reference is 4
 *
 * So survey_tally first settles each counter's layout, and then counts its writes.
 *
 * The other half of the file finds lengths. These go up and down by one just as a count does, but
 * the code also uses them in an address, as in items[o->n], or to end a loop, as in i < o->n.
 */
#include "collector/plan/tally.h"

enum {
	MAX_TERM_DEPTH = 4
};

/* Marks each counter that was loaded to make up the value ID. */
// NOLINTNEXTLINE(misc-no-recursion): to MAX_TERM_DEPTH
static void terms_mark(struct typing *typing, uint32_t id, int depth)
{
	const struct sum *sum = flow_sum_of(&typing->flow, id);
	const struct step *load = flow_load_of(&typing->flow, id);

	if (sum && depth < MAX_TERM_DEPTH) {
		terms_mark(typing, sum->base, depth + 1);
		if (sum->index != sum->base)
			terms_mark(typing, sum->index, depth + 1);
	} else if (load) {
		int32_t start;
		struct counter *counter = typing_scalar(typing, load->address,
							load - typing->flow.steps.items, &start)
						  .counter;

		if (counter && !start)
			counter->is_length = true;
	}
}

static uint32_t operand_id(const struct step *step, struct place place)
{
	if (place.kind == PLACE_REGISTER)
		return step->registers[place.reg].id;
	return place.kind == PLACE_MEMORY ? step->moved.id : VALUE_CONSTANT;
}

void lengths_note(struct typing *typing)
{
	const struct dataflow *flow = &typing->flow;
	auto_map struct map is_marked = { 0 };
	auto_map struct map is_loop_variable = { 0 };

	for (size_t i = 0; i < flow->insns.count; i++) {
		const struct insn *insn = &flow->insns.items[i];
		const struct step *step = &flow->steps.items[i];
		uint32_t raised = operand_id(step, insn->left);

		if (insn->has_memory && insn->op != INSN_LEA &&
		    flow_sum_of(flow, step->address.id) &&
		    !map_findnew(&is_marked, step->address.id)->value++)
			terms_mark(typing, step->address.id, 0);
		if (insn->op == INSN_ADD && insn->from.kind == PLACE_IMMEDIATE &&
		    insn->immediate > 0 && flow_is_merged(raised))
			map_findnew(&is_loop_variable, raised)->value = true;
	}
	for (size_t i = 0; i < flow->insns.count && is_loop_variable.count; i++) {
		const struct insn *insn = &flow->insns.items[i];
		uint32_t left = operand_id(&flow->steps.items[i], insn->left),
			 right = operand_id(&flow->steps.items[i], insn->from);

		if (insn->op != INSN_COMPARE || !left || !right)
			continue;
		if (map_find(&is_loop_variable, left))
			terms_mark(typing, right, 0);
		else if (map_find(&is_loop_variable, right))
			terms_mark(typing, left, 0);
	}
}

/* Sets the counter's bias, shift and bits from what its puts were seen to test. */
static void layout_settle(struct counter *counter)
{
	struct probe_type *layout = &counter->layout;
	unsigned word_bits = layout->count_width * 8;

	if (!counter->puts.tested || layout->is_negated)
		return;
	layout->count_bias = counter->puts.zero_based == counter->puts.tested;
	/* A bit-field's declaration has said where it is. */
	if (layout->count_bits != word_bits)
		return;
	layout->count_shift = counter->puts.shift;
	layout->count_bits = MAX(counter->puts.flags_from ?: word_bits, counter->puts.shift + 1U) -
			     counter->puts.shift;
	layout->is_signed |=
		layout->count_bits < word_bits && !counter->puts.flags_from && word_bits >= 32;
}

static void set_tally(struct counter *counter, const struct write *write)
{
	counter->starts_at_one |= write->is_constant && write->skip >= 0 && write->skip < 8 &&
				  probe_type_count(&counter->layout, (uint64_t)write->constant >>
									     write->skip * 8) == 1;
	counter->other_changes += counter->rank == NAME_SURE && write->follows_load;
}

static void change_tally(struct counter *counter, const struct write *write)
{
	int32_t delta = counter->layout.is_negated ? -write->delta : write->delta;
	/* A swap of unknown size may go either way, and so may a step that has no 32-bit form. */
	bool is_either = write->shape == SHAPE_CHANGE && counter->rank &&
			 (write->insn.op == INSN_COMPARE_SWAP || counter->puts.shift >= 31);

	if (delta && (!counter->is_bit_field || (write->shape == SHAPE_STEP && !write->skip))) {
		delta = (int32_t)(delta / (1LL << MIN(counter->layout.count_shift, 31)));
		/* It sets or clears a flag. */
		if (!delta || (counter->puts.flags_from && counter->puts.flags_from < 32 &&
			       !(write->delta & ((1U << counter->puts.flags_from) - 1))))
			return;
	}
	counter->increments += is_either || (delta > 0 && delta <= MAX_STEP);
	counter->decrements += is_either || (delta < 0 && delta >= -MAX_STEP);
	counter->other_changes += (write->shape != SHAPE_STEP && !delta && !is_either) ||
				  delta > MAX_STEP || delta < -MAX_STEP;
}

void survey_tally(struct survey *survey, struct counters *counters)
{
	vec_for_each(counter, &counters->all)
		layout_settle(*counter);
	vec_for_each(write, &survey->writes) {
		struct counter *counter = write->counter;

		if (!counter)
			continue;
		if (counter->layout.count_bias && write->bypass_at_zero)
			write->bypass = write->bypass_at_zero;
		if (write_is_set(write))
			set_tally(counter, write);
		else if (!write->is_spanning)
			change_tally(counter, write);
	}
	/* The emulator sees through more ways to subtract than value numbering does. */
	vec_for_each(counter, &counters->all)
		if (!(*counter)->decrements)
			(*counter)->decrements = (*counter)->puts.final;
}
