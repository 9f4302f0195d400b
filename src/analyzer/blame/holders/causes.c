#include "analyzer/blame/holders/causes.h"

#include <math.h>

#include "analyzer/blame/holders/early_death.h"

enum {
	MARGIN_SCALE = 20 /* the margin that counts two thirds as much as the widest */
};

uint32_t blame_charge(struct blame *blame, enum cause_kind kind,
		      const struct outstanding *reference)
{
	struct subject *subject = &blame->subjects.items[reference->subject];
	enum fate fate = kind <= CAUSE_CYCLE ? subject->fate : FATE_FREED;

	/* A library's mark that it keeps an object does not cover the gets of its users. */
	if (fate == FATE_KEPT && reference->is_users && subject->count > 1 &&
	    model_site(&blame->model, reference->site)->op == OP_GET &&
	    subject_is_of_preset(subject))
		fate = subject->is_cut_short ? FATE_OPEN : FATE_LEAKED;

	/* A library's references are judged by whether it reaches their objects, so those differ.
	 */
	bool is_reached = subject->is_reached && !reference->is_users;
	struct map_entry *entry =
		map_findnew(&blame->cause_index,
			    key_pair(reference->site, is_reached << 16 | kind << 8 | fate));

	if (!entry->value) {
		entry->value = blame->causes.count;
		vec_push(&blame->causes, { .kind = kind,
					   .fate = fate,
					   .site = reference->site,
					   .example = reference->subject,
					   .example_seq = reference->seq,
					   .least_margin = MARGIN_MAX });
	}

	struct root_cause *cause = &blame->causes.items[entry->value];

	cause->refs += llabs(reference->refs);
	if (cause->last_subject != reference->subject) {
		cause->last_subject = reference->subject;
		cause->objects++;
		cause->bytes += subject->size;
		vec_push(&blame->charges, key_pair(reference->subject, entry->value));
		cause->margin_sum += 1 - exp(-(double)reference->margin / MARGIN_SCALE);
	}
	if (reference->runner_up && reference->margin < cause->least_margin) {
		cause->least_margin = reference->margin;
		cause->runner_up = reference->runner_up;
	}
	subject->cause = subject->cause ?: entry->value;
	return entry->value;
}

void blame_match(struct blame *blame, uint32_t id)
{
	const struct subject *subject = &blame->subjects.items[id];
	struct match *match = &blame->match;
	enum fault fault = subject_fault(subject);
	/* A get after free may be the rightful holder's, which did not live to make its put. */
	bool is_early =
		fault == FAULT_USE_AFTER_FREE && subject->is_cut_short &&
		early_death_margin(match, subject->history, subject->history->annex->fault_seq);
	int64_t balance = match_load(match, subject->history);

	if (fault != FAULT_FREED_WHILE_HELD)
		match->excess = MAX(-balance, fault == FAULT_OVER_RELEASE || is_early);
	for (const struct pointer_group *group = map_find_pointer(&blame->pointers, id);
	     group && group->kind; group++)
		vec_push(&match->pointers, *group);
	match_solve(match);
}
