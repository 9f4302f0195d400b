/*
 * Picks the counters that are reference counts. The less a member's name says, the more the code
 * must show:
 *
 *	int refcount;    is changed somewhere                            tracked
 *	int users;       goes up and down by one, and starts at 1        tracked, doubtful
 *	int n;           goes up and down by one, then free(object)      tracked, doubtful
 *	int count;       goes up and down by one, and indexes an array   a length
 *
 * is_count has the rule for each rank of name. A doubtful pick is checked against the run, and
 * dropped if it did not behave as a count (lifecycle.c). A count that is left out, such as a
 * library's or the second in its struct, gets a note, so that the report can name it as not
 * checked.
 *
 * The survey also guesses constructors and destructors. They are probed as guesses, whose absence
 * loses nothing.
 */
#include "collector/plan/discover.h"

#include <ctype.h>

/* Whether the name can hardly mean anything else. */
static bool is_named_as_count(const struct counter *counter)
{
	return counter->rank == NAME_SURE && !is_quantity_name(counter->member);
}

/* Code may index by a reference count, for statistics; but then it also destroys at zero. */
static bool is_length(const struct counter *counter)
{
	if (!rank_says_references(counter->rank))
		return counter->is_length || is_length_name(counter->member);
	return counter->is_length && !counter->is_wrapped &&
	       !(counter->is_destroyed_after_decrement &&
		 (counter->starts_at_one || !is_quantity_name(counter->member)));
}

/* Whether it is an array of counts, whose objects are known by their index. */
static bool is_table(const struct counter *counter)
{
	return counter->record->is_box && counter->is_indexed &&
	       rank_says_references(counter->rank) && counter->puts.tested && counter->increments;
}

/* Whether the code shows an object's life to end with its count. No run can refute that. */
static bool ends_at_zero(const struct counter *counter)
{
	if (counter->puts.final || (counter->helper_calls && counter->is_destroyed_after_decrement))
		return true;
	return rank_says_references(counter->rank) && counter->puts.tested &&
	       (counter->starts_at_one || counter->layout.count_bias);
}

/* Whether name and code together leave no doubt. Otherwise the run must bear the guess out. */
static bool is_sure(const struct counter *counter)
{
	if (is_table(counter))
		return true;
	if (is_named_as_count(counter))
		return counter->decrements || counter->helper_calls || counter->other_changes ||
		       counter->starts_at_one;
	if (counter->rank == NAME_SURE)
		return counter->is_destroyed_after_decrement || counter->puts.tested ||
		       counter->helper_calls;
	return counter->rank == NAME_LIKELY && counter->is_destroyed_after_decrement;
}

static bool is_count(const struct counter *counter)
{
	/* Code that knows only the wrapper may raise a wrapped count. */
	bool is_countdown = !counter->increments && !counter->helper_calls &&
			    !(counter->is_wrapped && counter->starts_at_one);
	bool goes_both_ways = counter->increments && counter->decrements && !counter->other_changes;

	if (is_length(counter))
		return false;
	/* What a member points at may be an array or another object's count, unless it is freed. */
	if (counter->record->is_box && !counter->is_freed_after_decrement && !is_table(counter))
		return false;
	switch (counter->rank) {
	case NAME_SURE:
		return counter->increments || counter->decrements || counter->other_changes ||
		       counter->helper_calls || (counter->is_wrapped && counter->sets);
	case NAME_LIKELY:
		return counter->decrements || counter->is_destroyed_after_decrement ||
		       (counter->helper_calls && !counter->increments);
	case NAME_POSSIBLE:
		return (counter->is_destroyed_after_decrement &&
			(counter->helper_calls || !counter->other_changes) && !is_countdown) ||
		       (counter->starts_at_one && goes_both_ways);
	default:
		return goes_both_ways &&
		       (counter->is_freed_after_decrement ||
			(counter->starts_at_one && counter->is_destroyed_after_decrement));
	}
}

static char *reason_describe(const struct counter *counter)
{
	static const char *const names[] = { "is used as a count", "may be a count by its name",
					     "is named like a reference count",
					     "is named or typed as a reference count" };

	return xasprintf("discovered: %s %s (increments: %u, decrements: %u, helper calls: %u)%s",
			 counter->member, names[counter->rank], counter->increments,
			 counter->decrements, counter->helper_calls,
			 counter->is_destroyed_after_decrement
				 ? "; the object is destroyed after a decrement"
				 : "");
}

static bool is_taken(const struct planner *planner, const char *name)
{
	vec_for_each(type, &planner->plan->types)
		if (!(type->layout.flags & TYPE_DISCOVERED) && !strcmp(type->name, name))
			return true;
	return false;
}

static bool changes_count(const struct planner *planner, const struct counter *counter,
			  uint32_t entry)
{
	const struct function *function = code_function_find(&planner->code, entry);

	vec_for_each(write, &planner->survey.writes)
		if (write->counter == counter && write->shape != SHAPE_SET &&
		    write->insn.vaddr - entry < function->end - entry)
			return true;
	vec_for_each(call, &planner->survey.helper_calls)
		if (call->counter == counter && call->vaddr - entry < function->end - entry)
			return true;
	return false;
}

static void guess_add(struct planner *planner, const struct counter *counter, enum role role,
		      uint32_t entry)
{
	const struct symbol *symbol = binary_symbol_find(planner->code.binary, entry);
	const char *name = die_name(debug_index_function(&planner->index, entry));
	struct probe probe = { .type = counter->type,
			       .flags = SITE_GUESSED,
			       .value.base = BASE_NONE };
	char **listing = &planner->plan->types.items[counter->type - 1].listing;

	if (!name || !symbol || strstr(symbol->name, ".isra") ||
	    (role == ROLE_FREE && changes_count(planner, counter, entry)))
		return;
	probe.kind = role == ROLE_NEW ? PROBE_NEW : PROBE_FREE;
	probe.subject.base = role == ROLE_NEW ? REG_RESULT : BASE_ARGUMENT;
	if (role == ROLE_NEW)
		probe_returns(planner, entry, &probe, 1);
	else
		probe_entry(planner, entry, probe);
	if (role == ROLE_FREE)
		vec_push(&planner->plan->functions, { xstrdup(name), counter->type, role, -1 });
	/*
	 * A spec is taken on trust, so --list prints a guess as a comment for the user to confirm.
	 */
	*listing = reconcat(*listing, *listing, "# ", role_name(role), " = ", name, "\n", NULL);
}

static char *listing_describe(const struct counter *counter)
{
	const struct probe_type *layout = &counter->layout;
	auto_free char *bits =
		counter->is_bit_field || layout->count_bits == layout->count_width * 8
			? xstrdup("")
			: xasprintf("width = %u\nbits = %u..%u\n", layout->count_width,
				    layout->count_shift,
				    layout->count_shift + layout->count_bits - 1);

	return xasprintf("count = struct %s.%s\n%s%s%s", counter->owner, counter->member, bits,
			 layout->count_bias ? "bias = 1\n" : "",
			 layout->flags & TYPE_VTABLE ? "tag = vtable\n" : "");
}

static void counter_track(struct planner *planner, struct counter *counter, const char *name)
{
	struct plan_type type = { .name = xstrdup(name),
				  .origin = reason_describe(counter),
				  .layout = counter->layout,
				  .section = -1 };
	bool has_vtable = counter->layout.flags & TYPE_VTABLE;

	type.layout.flags |= TYPE_DISCOVERED | (is_sure(counter) ? 0 : TYPE_DOUBTFUL) |
			     (ends_at_zero(counter) ? TYPE_ENDS_AT_ZERO : 0);
	if (counter->rank == NAME_POSSIBLE && !counter->is_destroyed_after_decrement)
		type.layout.flags |= TYPE_UNPROVEN;
	type.size = has_vtable || counter->derived ? 0 : counter->record->size;
	type.listing = listing_describe(counter);
	counter->type = planner_add_type(planner, type);
	vec_for_each(entry, &counter->constructors)
		guess_add(planner, counter, ROLE_NEW, *entry);
	vec_for_each(entry, &counter->destructors)
		guess_add(planner, counter, ROLE_FREE, *entry);
}

/*
 * Whether its struct has a better count. The lesser of two is likely one of weak or active users.
 */
static bool is_outranked(const struct planner *planner, const struct counter *counter)
{
	vec_for_each(each, &planner->index.counters.all) {
		const struct counter *other = *each;

		if (other == counter || other->rank < counter->rank ||
		    strcmp(other->owner, counter->owner) != 0 ||
		    other->record->size != counter->record->size ||
		    !(other->is_claimed || is_count(other)))
			continue;
		if (other->is_claimed || other->type ||
		    other->is_destroyed_after_decrement > counter->is_destroyed_after_decrement ||
		    (other->is_destroyed_after_decrement == counter->is_destroyed_after_decrement &&
		     other->rank > counter->rank))
			return true;
	}
	return false;
}

static void gaps_note(struct planner *planner)
{
	vec_for_each(each, &planner->index.counters.all) {
		const struct counter *counter = *each;
		bool is_changed = counter->increments || counter->decrements ||
				  (counter->helper_calls &&
				   (counter->is_wrapped || counter->rank == NAME_SURE));

		if (counter->type || counter->is_claimed || !counter->rank || !is_changed)
			continue;
		if (counter_is_of_library(counter)) {
			/* One note serves all instances of a template. */
			if (is_count(counter) ||
			    (rank_says_references(counter->rank) && !is_length(counter)) ||
			    (counter->helper_calls && counter->is_wrapped))
				planner_gap(planner, GAP_COUNT, false,
					    "the count %.*s.%s, which belongs to a library",
					    (int)strcspn(counter->owner, "<"), counter->owner,
					    counter->member);
		} else if (is_count(counter) && is_outranked(planner, counter)) {
			planner_gap(planner, GAP_TYPE, false,
				    "the count %s.%s, the second in its struct", counter->owner,
				    counter->member);
		} else if (is_named_as_count(counter) && is_length(counter)) {
			planner_gap(planner, GAP_TYPE, false,
				    "the count %s.%s, which the code uses as a length",
				    counter->owner, counter->member);
		}
	}
	vec_for_each(put, &planner->survey.untyped_puts)
		if (put->is_lost)
			planner_gap(
				planner, GAP_TYPE, true,
				"%s frees an object when its count runs out, but the count is in no known struct; name its functions with --spec",
				die_name(&put->function) ?: "a function");
}

/* Whether some increment may be of the integer that PUT lowers. */
static bool has_increment_like(const struct survey *survey, const struct write *put)
{
	vec_for_each(write, &survey->writes)
		if (write->delta == 1 && write->insn.store_width == put->insn.store_width &&
		    (!write->counter || write->counter->is_declared_by_library))
			return true;
	return false;
}

/* A count that is the value in a hash table has no fixed place from which to find its object. */
static void detached_counts_note(struct planner *planner)
{
	vec_for_each(put, &planner->survey.detached_puts) {
		const struct write *write = &planner->survey.writes.items[put->write];

		bool has_owner =
			write->counter && (write->counter->type || write->counter->is_claimed);

		vec_for_each(untyped, &planner->survey.untyped_puts)
			has_owner |= untyped->write == put->write && untyped->has_owner;
		if (!has_owner && has_increment_like(&planner->survey, write))
			planner_gap(
				planner, GAP_TYPE, false,
				"the count that %s lowers, which is kept apart from what it frees; name its functions with --spec",
				die_name(&put->function) ?: "a function");
	}
}

void discover(struct planner *planner)
{
	vec_for_each(each, &planner->index.counters.all) {
		struct counter *counter = *each;
		const char *name = counter->derived ?: counter->owner;

		/* GLib's style is struct _Foo, which everyone calls Foo. */
		name += name[0] == '_' && isupper((unsigned char)name[1]);
		if (!counter->is_claimed && is_count(counter) && !counter_is_of_library(counter) &&
		    !is_outranked(planner, counter) && !is_taken(planner, name) &&
		    (planner_wants(planner, name) || counter->layout.flags & TYPE_VTABLE))
			counter_track(planner, counter, name);
	}
	gaps_note(planner);
	detached_counts_note(planner);
}
