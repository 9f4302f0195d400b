#include "analyzer/blame/blame.h"

#include "analyzer/blame/holders/boundary.h"
#include "analyzer/blame/holders/bugs.h"
#include "analyzer/blame/holders/early_death.h"
#include "analyzer/blame/holders/library_state.h"
#include "analyzer/blame/holders/loss.h"
#include "analyzer/blame/holders/roots.h"
#include "analyzer/blame/holders/unseen.h"

enum {
	PROGRESS_SUBJECTS = 4096,
};

void blame_init(struct blame *blame)
{
	*blame = (struct blame){ .match.model = &blame->model };
	model_init(&blame->model);
	vec_resize(&blame->subjects, 1);
	vec_resize(&blame->outstanding, 1);
	vec_resize(&blame->causes, 1);
}

void blame_fini(struct blame *blame)
{
	vec_for_each(subject, &blame->subjects)
		history_free(subject->history);
	vec_for_each(history, &blame->healthy)
		history_free(*history);
	vec_for_each(death, &blame->last_deaths)
		history_free(death->history);
	vec_for_each(cause, &blame->causes) {
		vec_fini(&cause->ring);
		free(cause->holder);
	}
	vec_fini(&blame->last_deaths);
	vec_fini(&blame->charges);
	map_for_each(entry, &blame->link_kinds)
		free(entry->pointer);
	map_for_each(entry, &blame->pointers)
		free(entry->pointer);
	vec_fini(&blame->subjects);
	vec_fini(&blame->healthy);
	vec_fini(&blame->outstanding);
	vec_fini(&blame->causes);
	map_fini(&blame->cause_index);
	map_fini(&blame->link_kinds);
	map_fini(&blame->pointers);
	match_fini(&blame->match);
	model_fini(&blame->model);
}

static void fault_blame(struct blame *blame, uint32_t id)
{
	const struct object_history *history = blame->subjects.items[id].history;
	const struct history_annex *annex = history->annex;
	struct outstanding call = { .seq = annex->fault_seq,
				    .refs = 1,
				    .subject = id,
				    .site = annex->fault_site,
				    .margin = MARGIN_MAX };

	if (annex->fault == FAULT_FREED_WHILE_HELD) {
		call.refs = MAX(annex->fault_count - 1, 1);
		blame_charge(blame, CAUSE_FREED_WHILE_HELD, &call);
		return;
	}
	blame_match(blame, id);

	/* Once the object is dead, its count means nothing, and later puts only seem to be extra.
	 */
	int64_t excess = blame->match.excess;

	if (excess > 1) {
		match_load(&blame->match, history);
		blame->match.events.count =
			vec_partition(&blame->match.events, it->seq <= annex->fault_seq);
		blame->match.excess = 1;
		match_solve(&blame->match);
	}
	vec_for_each(leftover, &blame->match.leftovers) {
		struct outstanding put = outstanding_of(blame, id, leftover);

		put.refs *= excess;
		if (put.refs >= 0)
			continue;
		study_put_owner(&blame->model, put.site);
		blame_charge(blame, CAUSE_OVER_RELEASE, &put);
	}
	if (!blame->subjects.items[id].cause && call.site)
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
	library_state_mark_births(blame);
	study(&blame->match, &blame->healthy, &faulty);
}

/*
 * One bug is likelier than two. Where a reference was lost by a narrow margin, and its runner-up is
 * more plainly at fault on other objects, makes the runner-up suspect. Returns whether it did.
 */
static bool runners_up_suspect(struct blame *blame, size_t first)
{
	const struct model *model = &blame->model;
	const struct outstanding *end = blame->outstanding.items + blame->outstanding.count;
	auto_map struct map guilt = { 0 }; /* place → references plainly lost there */
	bool has_changed = false;

	for (const struct outstanding *lost = blame->outstanding.items + first; lost < end; lost++)
		if (!lost->holder && lost->margin >= MARGIN_NARROW)
			map_findnew(&guilt, model_owner(model, lost->site)->place)->value++;
	for (const struct outstanding *lost = blame->outstanding.items + first; lost < end;
	     lost++) {
		if (lost->holder || !lost->runner_up || lost->margin >= MARGIN_NARROW ||
		    map_find(&guilt, model_owner(model, lost->runner_up)->place) <=
			    map_find(&guilt, model_owner(model, lost->site)->place))
			continue;
		has_changed |= !model_role(model, lost->runner_up)->is_suspect;
		model_role(model, lost->runner_up)->is_suspect = true;
	}
	return has_changed;
}

/* Appends the references that are left on the live SUBJECTS, with their holders. */
static int subjects_explain(struct holders *holders, struct span subjects)
{
	struct blame *blame = holders->blame;
	uint32_t first = blame->outstanding.count;

	for (uint32_t id = subjects.first; id < subjects.end; id++) {
		if (subject_is_alive(&blame->subjects.items[id]))
			holders_explain(holders, id);
		if (id % PROGRESS_SUBJECTS == 0 &&
		    !blame->progress(blame->context, id, blame->subjects.count))
			return -1;
	}
	unseen_holders_guess(holders, (struct span){ first, blame->outstanding.count });
	return 0;
}

static int process_blame(struct blame *blame, struct span subjects)
{
	struct span outstanding = { .first = blame->outstanding.count };
	struct holders holders;
	uint32_t first_cause = blame->causes.count;

	blame->charges.count = 0;
	holders_init(&holders, blame, subjects);

	int result = subjects_explain(&holders, subjects);

	if (!result && runners_up_suspect(blame, outstanding.first)) {
		blame->outstanding.count = outstanding.first;
		result = subjects_explain(&holders, subjects);
	}
	outstanding.end = blame->outstanding.count;
	boundary_apply(&holders, outstanding);
	roots_find(blame, &holders.outward, outstanding);
	for (uint32_t id = subjects.first; id < subjects.end && !result; id++)
		if (subject_fault(&blame->subjects.items[id]))
			fault_blame(blame, id);
	losses_attribute(blame, first_cause);
	bugs_group(blame, first_cause, &holders.inward);
	holders_fini(&holders);
	return result;
}

int blame_run(struct blame *blame)
{
	struct span span = { .end = 1 };

	early_deaths_find(blame);
	if (blame->subjects.count > 1)
		blame_study(blame);

	const struct subject *subjects = blame->subjects.items;

	while (span.end < blame->subjects.count) {
		span.first = span.end;
		while (span.end < blame->subjects.count &&
		       subjects[span.end].process == subjects[span.first].process)
			span.end++;
		if (process_blame(blame, span))
			return -1;
	}
	losses_describe(blame);
	return 0;
}
