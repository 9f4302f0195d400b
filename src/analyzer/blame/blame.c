#include "analyzer/blame/blame.h"

#include <math.h>

#include "analyzer/blame/habits.h"
#include "analyzer/blame/keepers.h"
#include "analyzer/blame/residents.h"
#include "analyzer/blame/roots.h"

enum {
	MARGIN_SCALE = 12,	 /* the margin at which a cause is about two thirds certain */
	MARGIN_EARLY_DEATH = 15, /* by which an extra put must explain a use after free better */
	MARGIN_NARROW = 14,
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

/* Whether a put that no healthy object has was paired for want of anything better. */
static bool forces_strange_put(const struct match *match)
{
	vec_for_each(pairing, &match->pairings) {
		uint32_t get = match->strands.items[pairing->get].site;
		uint32_t put = match->strands.items[pairing->put].site;
		bool is_local;

		if (model_role(match->model, get)->healthy &&
		    !model_role(match->model, put)->healthy &&
		    cost_of_pair(match->model, get, put, &is_local) > COST_SURE)
			return true;
	}
	return false;
}

/*
 * A get after free may be the rightful holder's, when an extra put killed the object early. If the
 * holder lived to make its own put the balance shows it. If not, the pairs have to.
 */
static bool died_early(struct match *match, const struct history *history)
{
	int64_t costs[2];
	bool is_forced = false;

	for (int excess = 0; excess < 2; excess++) {
		match_load(match, history);
		match->strands.count =
			vec_partition(&match->strands, it->seq < history->annex->fault_seq);
		match->excess = excess;
		match_solve(match);
		costs[excess] = match->cost;
		is_forced |= !excess && forces_strange_put(match);
	}
	return (is_forced || costs[1] + MARGIN_EARLY_DEATH < costs[0]) && leaves_strange_put(match);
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

	if (blame->is_studied)
		return;
	blame->is_studied = true;
	for (size_t id = 1; id < blame->subjects.count; id++)
		vec_push(&faulty, blame->subjects.items[id].history);
	residents_mark_births(blame);
	study(&blame->match, &blame->healthy, &faulty);
}

/*
 * One bug is likelier than two. Where a reference was lost by a narrow margin, and its rival is
 * more plainly at fault on other objects, makes the rival suspect. Returns whether it did.
 */
static bool rivals_suspect(struct blame *blame, size_t first)
{
	const struct model *model = &blame->model;
	const struct remnant *end = blame->remnants.items + blame->remnants.count;
	auto_map struct map guilt = { 0 }; /* place → references plainly lost there */
	bool has_changed = false;

	for (const struct remnant *lost = blame->remnants.items + first; lost < end; lost++)
		if (!lost->holder && lost->margin >= MARGIN_NARROW)
			map_findnew(&guilt, model_owner(model, lost->site)->place)->value++;
	for (const struct remnant *lost = blame->remnants.items + first; lost < end; lost++) {
		if (lost->holder || !lost->rival || lost->margin >= MARGIN_NARROW ||
		    map_find(&guilt, model_owner(model, lost->rival)->place) <=
			    map_find(&guilt, model_owner(model, lost->site)->place))
			continue;
		has_changed |= !model_role(model, lost->rival)->suspicion;
		model_role(model, lost->rival)->suspicion = MARGIN_NARROW;
	}
	return has_changed;
}

/* Appends the remnants of the live SUBJECTS, with their holders. */
static int subjects_explain(struct holders *holders, struct span subjects)
{
	struct blame *blame = holders->blame;
	uint32_t first = blame->remnants.count;

	for (uint32_t id = subjects.first; id < subjects.end; id++) {
		if (subject_is_alive(&blame->subjects.items[id]))
			holders_explain(holders, id);
		if (id % PROGRESS_SUBJECTS == 0 &&
		    !blame->progress(blame->context, id, blame->subjects.count))
			return -1;
	}
	habits_apply(holders, (struct span){ first, blame->remnants.count });
	return 0;
}

static int process_blame(struct blame *blame, struct span subjects)
{
	struct span remnants = { .first = blame->remnants.count };
	struct holders holders;

	holders_init(&holders, blame, subjects);

	int result = subjects_explain(&holders, subjects);

	if (!result && rivals_suspect(blame, remnants.first)) {
		blame->remnants.count = remnants.first;
		result = subjects_explain(&holders, subjects);
	}
	remnants.end = blame->remnants.count;
	roots_find(blame, &holders.outward, remnants);
	holders_fini(&holders);
	for (uint32_t id = subjects.first; id < subjects.end && !result; id++)
		if (subject_fault(&blame->subjects.items[id]))
			fault_blame(blame, id);

	return result;
}

int blame_run(struct blame *blame)
{
	const struct subject *subjects = blame->subjects.items;
	struct span span = { .end = 1 };
	auto_map struct map losing = { 0 };

	if (blame->subjects.count > 1)
		blame_study(blame);
	while (span.end < blame->subjects.count) {
		span.first = span.end;
		while (span.end < blame->subjects.count &&
		       subjects[span.end].process == subjects[span.first].process)
			span.end++;
		if (process_blame(blame, span))
			return -1;
	}
	vec_for_each(cause, &blame->causes)
		if (cause->kind == CAUSE_LEAK && cause->site)
			map_findnew(&losing, cause->site)->value = true;
	keepers_recall(&blame->model, &losing);
	return 0;
}
