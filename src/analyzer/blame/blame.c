#include "analyzer/blame/blame.h"

#include <math.h>

#include "analyzer/blame/holders.h"
#include "analyzer/blame/roots.h"

enum {
	MARGIN_SCALE = 12,	 /* the margin at which a cause is about two thirds certain */
	MARGIN_EARLY_DEATH = 15, /* by which an extra put must explain a use after free better */
	PROGRESS_SUBJECTS = 4096,
};

void blame_init(struct blame *blame)
{
	*blame = (struct blame){ .match.model = &blame->model };
	model_init(&blame->model);
	vec_resize(&blame->subjects, 1);
	vec_resize(&blame->remnants, 1);
	vec_resize(&blame->causes, 1);
}

void blame_fini(struct blame *blame)
{
	vec_for_each(subject, &blame->subjects)
		history_free(subject->history);
	vec_for_each(history, &blame->healthy)
		history_free(*history);
	vec_for_each(cause, &blame->causes)
		vec_fini(&cause->ring);
	map_for_each(entry, &blame->link_kinds)
		free(entry->pointer);
	map_for_each(entry, &blame->bids)
		free(entry->pointer);
	vec_fini(&blame->subjects);
	vec_fini(&blame->healthy);
	vec_fini(&blame->remnants);
	vec_fini(&blame->causes);
	map_fini(&blame->cause_index);
	map_fini(&blame->link_kinds);
	map_fini(&blame->bids);
	match_fini(&blame->match);
	model_fini(&blame->model);
}

uint32_t blame_charge(struct blame *blame, enum cause_kind kind, const struct remnant *remnant)
{
	struct subject *subject = &blame->subjects.items[remnant->subject];
	enum fate fate = kind <= CAUSE_CYCLE ? subject->fate : FATE_FREED;
	struct map_entry *entry =
		map_findnew(&blame->cause_index, key_pair(remnant->site, kind << 8 | fate));

	if (!entry->value) {
		entry->value = blame->causes.count;
		vec_push(&blame->causes, { .kind = kind,
					   .fate = fate,
					   .site = remnant->site,
					   .example = remnant->subject,
					   .example_seq = remnant->seq,
					   .least_margin = MARGIN_NO_RIVAL });
	}

	struct cause *cause = &blame->causes.items[entry->value];

	cause->refs += llabs(remnant->refs);
	if (cause->last_subject != remnant->subject) {
		cause->last_subject = remnant->subject;
		cause->objects++;
		cause->bytes += subject->size;
		cause->certainty_sum += 1 - exp(-(double)remnant->margin / MARGIN_SCALE);
	}
	if (remnant->rival && remnant->margin < cause->least_margin) {
		cause->least_margin = remnant->margin;
		cause->rival = remnant->rival;
	}
	subject->cause = subject->cause ?: entry->value;
	return entry->value;
}

/* Whether leaving a put over leaves only ones that no healthy object has. */
static bool leaves_strange_put(const struct match *match)
{
	vec_for_each(leftover, &match->leftovers) {
		uint32_t site = match->strands.items[leftover->strand].site;

		if (leftover->refs < 0 && model_role(match->model, site)->healthy)
			return false;
	}
	return true;
}

/*
 * A get after free may be the rightful holder's, when an extra put killed the object early. If the
 * holder lived to make its own put the balance shows it. If not, the pairs have to.
 */
static bool died_early(struct match *match, const struct history *history)
{
	int64_t costs[2];

	for (int excess = 0; excess < 2; excess++) {
		match_load(match, history);
		match->strands.count =
			vec_partition(&match->strands, it->seq < history->annex->fault_seq);
		match->excess = excess;
		match_solve(match);
		costs[excess] = match->cost;
	}
	return costs[1] + MARGIN_EARLY_DEATH < costs[0] && leaves_strange_put(match);
}

void blame_match(struct blame *blame, uint32_t id)
{
	const struct subject *subject = &blame->subjects.items[id];
	struct match *match = &blame->match;
	enum fault fault = subject_fault(subject);
	bool is_early = fault == FAULT_USE_AFTER_FREE && subject->is_cut_short &&
			died_early(match, subject->history);
	int64_t balance = match_load(match, subject->history);

	if (fault != FAULT_FREED_WHILE_HELD)
		match->excess = MAX(-balance, fault == FAULT_OVER_RELEASE || is_early);
	for (const struct bid *bid = map_find_pointer(&blame->bids, id); bid && bid->kind; bid++)
		vec_push(&match->bids, *bid);
	match_solve(match);
}

static void fault_blame(struct blame *blame, uint32_t id)
{
	const struct history *history = blame->subjects.items[id].history;
	const struct history_annex *annex = history->annex;
	struct remnant call = { .seq = annex->fault_seq,
				.refs = 1,
				.subject = id,
				.site = annex->fault_site,
				.margin = MARGIN_NO_RIVAL };

	model_resolve(&blame->model, call.site);
	if (annex->fault == FAULT_FREED_WHILE_HELD) {
		call.refs = MAX(annex->fault_count - 1, 1);
		blame_charge(blame, CAUSE_FREED_WHILE_HELD, &call);
		return;
	}
	blame_match(blame, id);
	vec_for_each(leftover, &blame->match.leftovers) {
		struct remnant put = remnant_of(blame, id, leftover);

		if (blame->match.excess && put.refs < 0)
			blame_charge(blame, CAUSE_OVER_RELEASE, &put);
	}
	if (!blame->subjects.items[id].cause)
		blame_charge(blame,
			     annex->fault == FAULT_OVER_RELEASE ? CAUSE_OVER_RELEASE
								: CAUSE_USE_AFTER_FREE,
			     &call);
}

void blame_study(struct blame *blame)
{
	auto_vec history_vec faulty = { 0 };

	for (size_t id = 1; id < blame->subjects.count; id++)
		vec_push(&faulty, blame->subjects.items[id].history);
	study(&blame->match, &blame->healthy, &faulty);
}

static int process_blame(struct blame *blame, struct span subjects)
{
	struct span remnants = { .first = blame->remnants.count };
	struct holders holders;
	int result = 0;

	holders_init(&holders, blame, subjects);
	for (uint32_t id = subjects.first; id < subjects.end && !result; id++) {
		if (subject_is_alive(&blame->subjects.items[id]))
			holders_explain(&holders, id);
		if (id % PROGRESS_SUBJECTS == 0 &&
		    !blame->progress(blame->context, id, blame->subjects.count))
			result = -1;
	}
	remnants.end = blame->remnants.count;
	holders_guess(&holders, remnants);
	holders_fini(&holders);
	for (uint32_t id = subjects.first; id < subjects.end && !result; id++)
		if (subject_fault(&blame->subjects.items[id]))
			fault_blame(blame, id);
	roots_find(blame, subjects, remnants);
	return result;
}

int blame_run(struct blame *blame)
{
	const struct subject *subjects = blame->subjects.items;
	struct span span = { .end = 1 };

	for (size_t id = 1; id < blame->subjects.count; id++)
		model_family(&blame->model, subjects[id].history->type)->is_needed = true;
	blame_study(blame);
	while (span.end < blame->subjects.count) {
		span.first = span.end;
		while (span.end < blame->subjects.count &&
		       subjects[span.end].process == subjects[span.first].process)
			span.end++;
		if (process_blame(blame, span))
			return -1;
	}
	return 0;
}
