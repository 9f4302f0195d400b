/*
 * Works out where the count of a spec's type is in this module. A library moves its count between
 * versions and builds, so the spec's own offset is trusted least. The sources, in order:
 *
 * 1. The member that the spec names, if the debug info has it.
 * 2. What the get and put functions are seen to write (object_writes.c).
 * 3. The offset that the spec gives.
 * 4. If get and put exist only inlined, the member of their object that is used most like a count.
 *
 * Say that the spec gives offset 8, and a stripped library has
 *
 *	obj_ref:    inc dword [rdi + 16]
 *	obj_unref:  dec dword [rdi + 16]
 *
 * The put undoes the get's write, so the count is read as 4 bytes at offset 16, and the plan notes
 * that the spec differs. If no source gives a place, count_width is 0 and only calls are counted.
 */
#include "collector/plan/layout.h"

static bool moves_count(const struct write *write, int sign)
{
	return write->shape == SHAPE_CHANGE ? write->insn.is_locked
					    : write->shape == SHAPE_STEP && write->delta == sign;
}

/* A write by a function of this ROLE that could be its change of a count at OFFSET, or NULL. */
static const struct write *role_write_at(const struct section *section, unsigned role,
					 int32_t offset)
{
	vec_for_each(match, &section->matches)
		vec_for_each(found, &match->writes)
			if (match->call->role == role && found->write.offset == offset &&
			    moves_count(&found->write, role == ROLE_GET ? 1 : -1))
				return &found->write;
	return NULL;
}

/*
 * The first write of a get that a put undoes. Failing that and if MAY_STAND_ALONE, its first of
 * all.
 */
static const struct write *count_write_infer(const struct section *section, bool may_stand_alone)
{
	const struct write *first = NULL;

	vec_for_each(match, &section->matches) {
		vec_for_each(found, &match->writes) {
			const struct write *write = &found->write;

			if (match->call->role != ROLE_GET || !moves_count(write, 1) ||
			    write->insn.store_width > 8)
				continue;
			if (role_write_at(section, ROLE_PUT, write->offset))
				return write;
			first = first ?: write;
		}
	}
	return may_stand_alone ? first : NULL;
}

static void layout_place(struct probe_type *layout, int32_t offset, unsigned width)
{
	layout->count_offset = offset;
	layout->count_width = width;
	layout->count_bits = layout->count_bits ?: width * 8;
	layout->is_signed = layout->count_bits >= 32;
}

static void layout_adopt(struct probe_type *layout, const struct counter *counter, int32_t offset)
{
	layout_place(layout, offset, counter->layout.count_width);
	layout->count_shift = counter->layout.count_shift;
	layout->count_bits = counter->layout.count_bits;
	layout->is_signed = counter->layout.is_signed;
	layout->is_negated = counter->layout.is_negated;
}

/* For a count that the member points at, or one in no struct. Only the survey makes those. */
static struct counter *boxed_counter_find(struct planner *planner, const struct spec_type *spec)
{
	vec_for_each(counter, &planner->index.counters.all)
		if ((*counter)->record->is_box && !strcmp((*counter)->owner, spec->record) &&
		    !strcmp((*counter)->member, spec->member))
			return *counter;
	return NULL;
}

static struct counter *counter_named(struct planner *planner, const struct spec_type *spec,
				     struct probe_type *layout)
{
	struct ctype *record =
		spec->record ? ctype_find(&planner->index.types, spec->record) : NULL;
	int64_t offset =
		record ? ctype_member_offset(&planner->index.types, record, spec->member) : -1;
	struct counter *counter = scalar_find(&planner->index.counters, record, offset).counter;

	if (!counter && spec->record && (counter = boxed_counter_find(planner, spec)))
		offset = counter->layout.count_offset;
	if (counter && spec->layout.count_bits)
		layout_place(layout, (int32_t)offset, counter->layout.count_width);
	else if (counter)
		layout_adopt(layout, counter, (int32_t)offset);
	else if (record && !(spec->layout.flags & TYPE_PRESET))
		planner_note(planner, false, "%s:%d: %s has no integer member %s", spec->file,
			     spec->count_line, spec->record, spec->member);
	return counter;
}

/* What the function's object parameter points to, by DWARF. */
static struct ctype *object_record(struct planner *planner, const struct spec_call *call,
				   Dwarf_Die *function)
{
	const struct operand *object = &call->subject;

	if ((call->role != ROLE_GET && call->role != ROLE_PUT) || !base_is_argument(object->base) ||
	    object->loads || object->offsets[0])
		return NULL;
	return parameter_pointee(&planner->index, function, object->base - BASE_ARGUMENT);
}

/* The counter that the debug info has at OFFSET in the section's object, or NULL. */
static struct counter *counter_at(struct planner *planner, const struct section *section,
				  int32_t offset)
{
	const struct write *get = role_write_at(section, ROLE_GET, offset);
	struct counter *counter = NULL;

	vec_for_each(match, &section->matches) {
		Dwarf_Die *function = match->is_clone ? NULL
						      : debug_index_function(&planner->index,
									     match->symbol->vaddr);

		counter = counter
				  ?: scalar_find(&planner->index.counters,
						 object_record(planner, match->call, function),
						 offset)
					     .counter;
	}
	vec_for_each(write, &planner->survey.writes)
		if (!counter && get && write->insn.vaddr == get->insn.vaddr)
			counter = write->counter;
	return counter;
}

/*
 * For functions that exist only inlined: the member of their object that is used most like a count.
 */
static struct counter *counter_of_inlined(struct planner *planner, struct section *section,
					  struct probe_type *layout)
{
	struct scalar best = { 0 };

	vec_for_each(inlined, &section->inlined) {
		struct ctype *record = object_record(planner, inlined->call, &inlined->die);

		for (uint32_t offset = 0; record && offset < MIN(record->size, 1 << 16); offset++) {
			struct scalar scalar =
				scalar_find(&planner->index.counters, record, offset);
			const struct counter *counter = scalar.counter;

			if (counter &&
			    ((counter->increments && counter->decrements) ||
			     counter->helper_calls) &&
			    (rank_says_references(counter->rank) ||
			     counter->is_destroyed_after_decrement) &&
			    (!best.counter || counter->rank > best.counter->rank))
				best = scalar;
		}
		if (best.counter)
			break;
	}
	if (best.counter)
		layout_adopt(layout, best.counter, (int32_t)best.offset);
	return best.counter;
}

static void layout_from_code(struct planner *planner, const struct section *section,
			     struct probe_type *layout)
{
	const struct spec_type *spec = section->spec;
	const struct write *given =
		spec->has_offset ? role_write_at(section, ROLE_GET, layout->count_offset) : NULL;
	const struct write *seen =
		given ?: count_write_infer(section, spec->count_source == COUNT_AUTO);

	if (seen && spec->has_offset && !given)
		planner_note(
			planner, false,
			"%s:%d: this build keeps the count of %s at offset %d, not %d, and it is read there",
			spec->file, spec->line, spec->name, seen->offset, layout->count_offset);
	if (seen)
		layout_place(layout, seen->offset, seen->insn.store_width);
	else if (spec->has_offset)
		layout_place(layout, layout->count_offset, layout->count_width ?: 4);
}

static struct counter *count_locate(struct planner *planner, struct section *section,
				    struct probe_type *layout)
{
	const struct spec_type *spec = section->spec;
	struct counter *counter = NULL;

	*layout = spec->layout;
	if (spec->count_source != COUNT_ABSENT)
		counter = counter_named(planner, spec, layout);
	if (counter)
		return counter;
	if (spec->count_source != COUNT_ABSENT)
		layout_from_code(planner, section, layout);
	if (spec->count_source != COUNT_ABSENT && layout->count_width && layout->count_bits) {
		counter = counter_at(planner, section, layout->count_offset);
		if (counter && !spec->layout.count_bits)
			layout_adopt(layout, counter, layout->count_offset);
		return counter;
	}
	layout->count_offset = layout->count_width = 0;
	return spec->count_source == COUNT_ABSENT ? NULL
						  : counter_of_inlined(planner, section, layout);
}

/* A sentinel may be written signed or unsigned, whichever way the count is read. */
static void immortal_fit(struct probe_type *layout)
{
	if (!layout->count_width || layout->count_bits > 32 ||
	    layout->immortal_min > layout->immortal_max)
		return;

	int64_t span = 1LL << layout->count_bits, low = layout->is_signed ? -span / 2 : 0;
	int64_t shift = layout->immortal_max < low	     ? span
			: layout->immortal_min >= low + span ? -span
							     : 0;

	layout->immortal_min += shift;
	layout->immortal_max = MIN(layout->immortal_max, span - 1) + shift;
}

struct counter *section_layout(struct planner *planner, struct section *section,
			       struct probe_type *layout)
{
	struct counter *counter = count_locate(planner, section, layout);

	if (counter && !section->spec->has_bias)
		layout->count_bias = counter->layout.count_bias;
	immortal_fit(layout);
	return counter;
}
