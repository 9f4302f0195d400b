/*
 * Debug info has types for variables, and none for a cast. So in
 *
 *	void text_put(char *text)
 *	{
 *		if (--((struct header *)text - 1)->refs == 0)
 *			free((struct header *)text - 1);
 *	}
 *
 * nothing says that a struct header is changed. But the code shows a count of 4 bytes that lies,
 * say, 8 bytes into the block that is freed. Its owner is looked for in this order:
 *
 * 1. A struct with such a member, which other code sets or raises and none lowers.
 * 2. A struct with such a member that the source file knows, though no variable has its type.
 * 3. Nobody: the count is a bare integer, and is named after the function that allocates it.
 *
 * The put then has a type. Gets have nothing to tell them from other increments, so theirs are weak
 * probes, which fire only where a count is known to lie. If no owner is found although there are
 * gets to match, the put is marked as lost, which rules out a clean verdict.
 */
#include "collector/plan/casts.h"

enum {
	MAX_ALIGNMENT = 16 /* of what follows a header */
};

bool counter_may_lie_at(const struct counter *counter, int32_t offset)
{
	/* Where the pointer would be in the struct. */
	int64_t place = (int64_t)counter->layout.count_offset - offset;

	if (!place || (counter->has_cast_offset && offset == counter->cast_offset) ||
	    (place >= counter->record->size && place < counter->record->size + MAX_ALIGNMENT))
		return true;
	vec_for_each(member, &counter->record->members)
		if (member->offset == place && ctype_is_aggregate(member->type))
			return true;
	return false;
}

/* Whether PUT could be of COUNTER, by its width, its offset and the counter's name. */
static bool put_fits(const struct survey *survey, const struct untyped_put *put,
		     const struct counter *counter)
{
	const struct write *write = &survey->writes.items[put->write];

	if (counter->layout.count_width != write->insn.store_width || counter->is_bit_field ||
	    counter->record->is_box)
		return false;
	if (put->release.disposal == DISPOSAL_ALLOCATOR)
		return counter->rank && put->release.distance == counter->layout.count_offset;
	return counter->rank >= (put->release.disposal ? NAME_POSSIBLE : NAME_LIKELY) &&
	       (counter->stores_one || counter->rank == NAME_SURE) &&
	       counter_may_lie_at(counter, write->offset);
}

/* Whether code that knows the type takes references, and none of it gives any back. */
static bool lacks_put(const struct counter *counter)
{
	return !counter->has_typed_put && !counter->has_stand_in && !counter->is_length &&
	       (counter->stores_one ||
		(rank_says_references(counter->rank) && counter->has_typed_write));
}

static bool is_get_for(const struct write *get, const struct write *put)
{
	return !get->counter && get->shape == SHAPE_STEP && get->delta == 1 &&
	       get->insn.store_width == put->insn.store_width && get->offset == put->offset;
}

static uint32_t gets_count(const struct survey *survey, const struct write *put)
{
	uint32_t count = 0;

	vec_for_each(write, &survey->writes)
		count += is_get_for(write, put);
	return count;
}

/* Makes COUNTER the owner of PUT, and credits it with the gets that match. */
static void put_give(struct survey *survey, struct untyped_put *put, struct counter *counter)
{
	struct write *write = &survey->writes.items[put->write];
	struct release release = put->release;

	if (!counter->has_cast_offset)
		counter->increments += gets_count(survey, write);
	counter->has_cast_offset = true;
	counter->cast_offset = write->offset;
	release.distance = counter->layout.count_offset;
	release_note(counter, &release);
	/* A decrement that is merely tested could be of anything, and keeps its weak probe. */
	if (release.disposal && !write->counter)
		write->counter = counter;
	else
		counter->decrements++;
	put->has_owner = true;
}

/* Several structs may begin alike and share one put, so all with the best name get it. */
static void put_give_to_used(struct survey *survey, struct counters *counters,
			     struct untyped_put *put)
{
	enum name_rank best = NAME_UNRELATED;

	vec_for_each(counter, &counters->all)
		if (put_fits(survey, put, *counter) && lacks_put(*counter))
			best = MAX(best, (*counter)->rank);
	vec_for_each(counter, &counters->all)
		if (put_fits(survey, put, *counter) && lacks_put(*counter) &&
		    (*counter)->rank == best)
			put_give(survey, put, *counter);
}

static bool is_birth_for(const struct untyped_birth *birth, const struct untyped_put *put,
			 unsigned width)
{
	return birth->function.cu == put->function.cu && birth->write.insn.store_width == width &&
	       birth->write.offset == put->release.distance;
}

static struct counter *unused_counter_find(struct survey *survey, struct debug_index *index,
					   struct untyped_put *put)
{
	Dwarf_Die unit;

	if (!dwarf_diecu(&put->function, &unit, NULL, NULL))
		return NULL;
	die_for_each_child(child, &unit) {
		struct ctype *record = die_is_record(child) || dwarf_tag(child) == DW_TAG_typedef
					       ? ctype_findnew(&index->types, child)
					       : NULL;
		struct counter *counter =
			scalar_find(&index->counters, record, put->release.distance).counter;

		if (counter && rank_says_references(counter->rank) && !counter->has_typed_write &&
		    !counter->helper_calls && put_fits(survey, put, counter))
			return counter;
	}
	return NULL;
}

/* A put of a type that is known anyway may have lost its type to the optimizer. */
static bool has_likely_owner(struct survey *survey, struct counters *counters,
			     const struct untyped_put *put)
{
	vec_for_each(counter, &counters->all) {
		if ((*counter)->has_typed_put && put_fits(survey, put, *counter)) {
			(*counter)->has_cast_offset = true;
			(*counter)->cast_offset = survey->writes.items[put->write].offset;
			return true;
		}
	}
	return false;
}

static struct counter *bare_counter_findnew(struct survey *survey, struct debug_index *index,
					    const struct untyped_put *put, unsigned width)
{
	vec_for_each(birth, &survey->untyped_births)
		if (is_birth_for(birth, put, width))
			return birth->write.counter
				       ?: counter_new_bare(&index->counters, &birth->function,
							   put->release.distance, width);
	return NULL;
}

static void put_give_to_unused(struct survey *survey, struct debug_index *index,
			       struct untyped_put *put)
{
	unsigned width = survey->writes.items[put->write].insn.store_width;
	bool has_get = gets_count(survey, &survey->writes.items[put->write]);
	struct counter *counter = unused_counter_find(survey, index, put);

	if (!counter && has_get)
		counter = bare_counter_findnew(survey, index, put, width);
	if (!counter) {
		put->is_lost = !has_likely_owner(survey, &index->counters, put) && has_get;
		return;
	}
	put_give(survey, put, counter);
	vec_for_each(birth, &survey->untyped_births) {
		if (!birth->write.counter && is_birth_for(birth, put, width)) {
			birth->write.counter = counter;
			vec_push(&survey->writes, birth->write);
		}
	}
}

/*
 * C lets structs that begin with the same members stand in for each other. A struct that is counted
 * but never born is such a stand-in, and its put serves those that begin like it.
 */
static void stand_in_share(struct counters *counters, const struct counter *base)
{
	vec_for_each(each, &counters->all) {
		struct counter *counter = *each;

		if (!lacks_put(counter) || strcmp(counter->member, base->member) != 0 ||
		    counter->layout.count_offset != base->layout.count_offset ||
		    counter->layout.count_width != base->layout.count_width ||
		    counter->record->size < base->record->size)
			continue;
		counter->decrements++;
		counter->is_destroyed_after_decrement = true;
		counter->increments += !rank_says_references(counter->rank);
		counter->puts = base->puts;
		counter->has_stand_in = true;
	}
}

void casts_resolve(struct survey *survey, struct debug_index *index)
{
	vec_for_each(counter, &index->counters.all)
		if ((*counter)->rank && (*counter)->is_destroyed_after_decrement &&
		    (*counter)->has_typed_put && !(*counter)->sets)
			stand_in_share(&index->counters, *counter);
	vec_for_each(put, &survey->untyped_puts)
		put_give_to_used(survey, &index->counters, put);
	vec_for_each(put, &survey->untyped_puts)
		if (!put->has_owner && put->release.disposal == DISPOSAL_ALLOCATOR)
			put_give_to_unused(survey, index, put);
}
