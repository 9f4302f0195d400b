#include "analyzer/blame/holders/unseen.h"

#include "analyzer/blame/holders/library_state.h"

enum {
	SIBLINGS_MAX = 32, /* that are considered on either side of an object */
	PART_MAX_DEPTH = 8,
};

/* Live subjects that have something in common, as candidates for holding. */
struct candidates {
	u32_vec ids;	   /* ascending in their objects' ids */
	uint32_t *nearest; /* by subject: the candidate with the shortest pointer path to it */
};

struct guess {
	struct holders *holders;
	struct map candidates; /* by type */
	struct map siblings;   /* candidates by the library call that made them */
	struct map habits;     /* role → 1 + the type whose death most often releases it */
	struct map held_by; /* subject → one that has a pointer that accounts for a reference */
	struct map pointed; /* role → a type whose pointers account for some of its references */
};

static void candidate_add(struct map *index, uint64_t key, uint32_t id)
{
	struct map_entry *entry = map_findnew(index, key);
	struct candidates *candidates = entry->pointer ?: XCNEW(struct candidates);

	entry->pointer = candidates;
	vec_push(&candidates->ids, id);
}

static void candidates_fini(struct map *index)
{
	map_for_each(entry, index) {
		struct candidates *candidates = entry->pointer;

		vec_fini(&candidates->ids);
		free(candidates->nearest);
		free(candidates);
	}
	map_fini(index);
}

static uint32_t habit_type(struct guess *guess, uint32_t role)
{
	const struct model *model = &guess->holders->blame->model;
	struct map_entry *habit = map_findnew(&guess->habits, role);
	uint64_t most = 0;

	if (habit->value)
		return habit->value - 1;
	habit->value = 1;
	map_for_each(entry, &guess->candidates) {
		uint64_t weight = map_find(&model->dying_releases, key_pair(role, entry->key));

		if (weight > most) {
			most = weight;
			habit->value = 1 + entry->key;
		}
	}
	return habit->value - 1;
}

static uint32_t holder_by_path(const struct holders *holders, struct candidates *candidates,
			       uint32_t id)
{
	struct span span = holders->outward.vertices;

	if (!holders->outward.arcs.count)
		return 0;
	if (!candidates->nearest) {
		auto_vec u32_vec queue = { 0 };

		candidates->nearest = XCNEWVEC(uint32_t, span.end - span.first);
		vec_append(&queue, candidates->ids.items, candidates->ids.count);
		vec_for_each(candidate, &queue)
			candidates->nearest[*candidate - span.first] = *candidate;
		graph_spread(&holders->outward, &queue, candidates->nearest);
	}
	return candidates->nearest[id - span.first];
}

/* Objects that belong together tend to be born together. */
static uint32_t holder_by_age(const struct holders *holders, const struct candidates *candidates,
			      uint32_t id)
{
	const u32_vec *ids = &candidates->ids;
	size_t at = vec_partition(ids, *it < id);

	if (at == ids->count ||
	    (at && subject_at(holders, id)->id - subject_at(holders, ids->items[at - 1])->id <=
			   subject_at(holders, ids->items[at])->id - subject_at(holders, id)->id))
		at--;
	return ids->items[at];
}

/* Whether pointers show that subject ID is part of an object that was born as WHOLE was. */
static bool is_part_of_like(const struct guess *guess, uint32_t id, uint32_t whole)
{
	const struct model *model = &guess->holders->blame->model;
	uint32_t role = model_view(model, birth_site(guess->holders, whole))->role;

	for (int depth = 0; depth < PART_MAX_DEPTH && (id = map_find(&guess->held_by, id)); depth++)
		if (model_view(model, birth_site(guess->holders, id))->role == role)
			return true;
	return false;
}

/* What a library call took for itself belongs to an object that it made less deep down. */
static uint32_t holder_by_birth(const struct guess *guess, const struct outstanding *reference)
{
	const struct model *model = &guess->holders->blame->model;
	struct ownership get = model_view(model, reference->site)->nodes;
	const struct candidates *born = map_find_pointer(&guess->siblings, get.entry);
	size_t middle = born ? vec_partition(&born->ids, *it < reference->subject) : 0;

	for (size_t step = 0; born && step < 2 * SIBLINGS_MAX; step++) {
		size_t at = step % 2 ? middle - step / 2 - 1 : middle + step / 2;
		uint32_t id = at < born->ids.count ? born->ids.items[at] : reference->subject;
		const struct role_facts *birth = model_role(model, birth_site(guess->holders, id));

		if (id != reference->subject && !is_part_of_like(guess, id, reference->subject) &&
		    (!model_route(model, birth_site(guess->holders, id))->is_internal ||
		     birth->library_frames < model_role(model, reference->site)->library_frames))
			return id;
	}
	return 0;
}

static uint32_t holder_guess(struct guess *guess, const struct outstanding *reference)
{
	const struct holders *holders = guess->holders;
	const struct model *model = &holders->blame->model;
	uint32_t role = model_view(model, reference->site)->role, type = habit_type(guess, role);
	uint32_t pointing = map_find(&guess->pointed, role),
		 own = model_site(model, reference->site)->type;
	bool is_internal = model_route(model, reference->site)->is_internal;
	const struct role_facts *facts = &model->roles.items[role];
	bool is_part = facts->library_frames && facts->healthy &&
		       facts->returned_by_dying > 0.95F * facts->returned &&
		       model_site(model, reference->site)->op == OP_NEW &&
		       !model_route(model, reference->site)->is_known;
	uint32_t holder = 0;

	if (type && type != own) {
		struct candidates *candidates = map_find_pointer(&guess->candidates, type);
		float share = (float)map_find(&model->dying_releases, key_pair(role, type)) /
			      model->roles.items[role].returned;

		if (share >= 0.3F)
			holder = holder_by_path(holders, candidates, reference->subject);
		/* If the scan finds such holders elsewhere, it would have found this one. */
		if (!holder && (is_internal || (share >= 0.9F && !pointing && facts->healthy)) &&
		    share >= 0.3F)
			holder = holder_by_age(holders, candidates, reference->subject);
	}
	if (!holder && (is_internal || is_part))
		holder = holder_by_birth(guess, reference);
	/* The scan may lose its way in a library's own containers and allocators. */
	if (!holder && is_internal && pointing && pointing != own)
		holder = holder_by_age(holders, map_find_pointer(&guess->candidates, pointing),
				       reference->subject);
	if (model_is_requested_of(model, reference->site, library_state_module(holders, holder)) &&
	    !was_born_in_call(holders, holder, reference->site))
		return 0;
	return holder;
}

/* Notes whose pointers account for each role's references. */
static void outstanding_index(struct guess *guess, struct span outstanding)
{
	const struct blame *blame = guess->holders->blame;

	for (uint32_t id = outstanding.first; id < outstanding.end; id++) {
		const struct outstanding *reference = &blame->outstanding.items[id];

		if (!reference->holder)
			continue;

		uint32_t type = blame->subjects.items[reference->holder].history->type;
		struct map_entry *entry = map_findnew(
			&guess->pointed, model_view(&blame->model, reference->site)->role);

		if (guess->siblings.count)
			map_findnew(&guess->held_by, reference->subject)->value = reference->holder;
		if (!entry->value || type != model_site(&blame->model, reference->site)->type)
			entry->value = type;
	}
}

void unseen_holders_guess(struct holders *holders, struct span outstanding)
{
	struct blame *blame = holders->blame;
	struct guess guess = { .holders = holders };

	for (uint32_t id = holders->inward.vertices.first; id < holders->inward.vertices.end;
	     id++) {
		if (!subject_is_alive(subject_at(holders, id)))
			continue;

		uint32_t birth = birth_site(holders, id);

		candidate_add(&guess.candidates, subject_at(holders, id)->history->type, id);
		if (model_is_in_library(&blame->model, birth) &&
		    model_owner(&blame->model, birth)->is_own)
			candidate_add(&guess.siblings,
				      model_view(&blame->model, birth)->nodes.entry, id);
	}
	outstanding_index(&guess, outstanding);
	for (uint32_t id = outstanding.first; id < outstanding.end; id++) {
		struct outstanding *reference = &blame->outstanding.items[id];

		if (reference->holder || subject_at(holders, reference->subject)->fate == FATE_KEPT)
			continue;
		reference->holder = holder_guess(&guess, reference);
		reference->evidence = reference->holder ? EVIDENCE_HABIT : EVIDENCE_NONE;
	}
	candidates_fini(&guess.candidates);
	candidates_fini(&guess.siblings);
	map_fini(&guess.held_by);
	map_fini(&guess.habits);
	map_fini(&guess.pointed);
}
