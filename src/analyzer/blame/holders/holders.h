/*
 * Works out which live object of a process has each reference that is left. A pointer found at
 * exit may be stale or borrowed, so it is only evidence of holding one.
 */
#pragma once

#include "analyzer/blame/holders/causes.h"

struct holders {
	struct blame *blame;
	struct graph inward; /* from each subject to those that point at it; labels index `kinds` */
	struct graph outward; /* the reverse */
	VEC(struct link_kind *) kinds;
	struct map library_state; /* subject → enum library_use */
	struct map kind_labels;
	struct map by_address; /* → the last live subject there */
	u32_vec twins;	       /* the live subject before each one at the same address, or 0 */
};

void holders_init(struct holders *holders, struct blame *blame, struct span subjects);
void holders_fini(struct holders *holders);

/* Matches the live subject ID, and appends the references that are left on it. */
void holders_explain(struct holders *holders, uint32_t id);

static inline const struct subject *subject_at(const struct holders *holders, uint32_t id)
{
	return &holders->blame->subjects.items[id];
}

/* The site of the first event of subject ID, or 0. */
static inline uint32_t birth_site(const struct holders *holders, uint32_t id)
{
	return history_first_site(subject_at(holders, id)->history);
}

/* Whether subject ID was born in the same call from the user's code as led to SITE. */
static inline bool was_born_in_call(const struct holders *holders, uint32_t id, uint32_t site)
{
	const struct model *model = &holders->blame->model;

	return model_view(model, birth_site(holders, id))->nodes.entry ==
	       model_view(model, site)->nodes.entry;
}
