/*
 * A put too many frees an object early, and the count shows nothing until the rightful holder makes
 * its own put. Often that never happens: a type check or the allocator aborts the program first.
 *
 *	get	cache_new(), kept in session.cache
 *	put	helper_free(), which takes its pointer from helper.cache: the count is now 0
 *	abort	in session_flush(), on the freed object
 *
 * The events balance, but only by pairing a get and a put that the code does not connect.
 */
#include "analyzer/blame/holders/early_death.h"

enum {
	MARGIN_EARLY_DEATH = 15,
	MAX_EVENTS = 256, /* of one object, that are compared with each other */
};

/* Whether the puts that are left over are the user's, and no healthy object has them. */
static bool leaves_strange_put(const struct match *match)
{
	vec_for_each(leftover, &match->leftovers) {
		uint32_t site = match->events.items[leftover->event].site;

		if (leftover->refs < 0 && (model_role(match->model, site)->healthy ||
					   !model_is_requested(match->model, site)))
			return false;
	}
	return true;
}

/* How many of the pairs of the user's gets the code does not connect. */
static int forced_pairs(const struct match *match)
{
	int count = 0;

	vec_for_each(pairing, &match->pairings) {
		uint32_t get = match->events.items[pairing->get].site;
		uint32_t put = match->events.items[pairing->put].site;

		count += !pair_is_linked(match->model, get, put) &&
			 (model_route(match->model, get)->is_known ||
			  model_route(match->model, put)->is_known);
	}
	return count;
}

int64_t early_death_margin(struct match *match, const struct object_history *history, uint64_t end)
{
	int64_t costs[2];
	int forced[2];

	for (int excess = 0; excess < 2; excess++) {
		match_load(match, history);
		match->events.count = vec_partition(&match->events, it->seq < end);
		match->excess = excess;
		match_solve(match);
		costs[excess] = match->cost;
		forced[excess] = forced_pairs(match);
	}
	if (!leaves_strange_put(match) ||
	    (forced[1] >= forced[0] && costs[1] + MARGIN_EARLY_DEATH >= costs[0]))
		return 0;
	return MAX(costs[0] - costs[1] + MARGIN_EARLY_DEATH, 1);
}

/* Whether the owner of GET was still running at the crash, and had its put yet to make. */
static bool is_still_wanted(struct model *model, uint32_t get, const struct subject *death)
{
	uint32_t crash =
		calls_findnew(&model->calls, death->input, subject_process(death)->crash_stack);
	uint32_t owner = model_view(model, get)->nodes.owner;

	return model_route(model, get)->is_known && model_route(model, get)->is_released &&
	       !model_route(model, get)->is_slot_released &&
	       calls_shared_depth(&model->calls, owner, crash) == calls_depth(&model->calls, owner);
}

/* How plainly the code shows a put of the object in MATCH to have had no reference to give. */
enum proof {
	PROOF_NONE,
	PROOF_STILL_WANTED, /* a function on the crashed stack had yet to release the object */
	PROOF_TWICE,	    /* one function released the pointer from one get twice */
};

static enum proof proof_find(struct match *match, const struct subject *death)
{
	struct model *model = match->model;
	enum proof proof = PROOF_NONE;
	const struct match_event *end = match->events.items + MIN(match->events.count, MAX_EVENTS);

	for (const struct match_event *get = match->events.items; get < end; get++) {
		int puts = 0, gets = 0;
		bool is_linked = false;

		if (!site_takes(model_site(model, get->site)) ||
		    !model_route(model, get->site)->is_known ||
		    !model_route(model, get->site)->owner_hop->procedure->has_dwarf)
			continue;
		for (const struct match_event *later = get + 1; later < end; later++) {
			if (site_takes(model_site(model, later->site))) {
				gets += model_owner(model, later->site)->function ==
						model_owner(model, get->site)->function &&
					model_route(model, later->site)->is_known;
				continue;
			}
			puts += pair_meets(model, get->site, later->site) &&
				model_owner(model, later->site)->function ==
					model_owner(model, get->site)->function;
			is_linked |= pair_meets(model, get->site, later->site);
			if (puts > gets + 1)
				return PROOF_TWICE;
		}
		if (!is_linked && is_still_wanted(model, get->site, death))
			proof = PROOF_STILL_WANTED;
	}
	return proof;
}

static uint32_t extra_put(const struct match *match)
{
	vec_for_each(leftover, &match->leftovers)
		if (leftover->refs < 0)
			return match->events.items[leftover->event].site;
	return 0;
}

/* The objects that had the same put only seemed to die properly. */
static void sample_purge(struct blame *blame, uint32_t put)
{
	size_t kept = 0;

	vec_for_each(history, &blame->healthy) {
		bool has_put = false;

		for (size_t i = 0; i < (*history)->count; i++)
			has_put |=
				model_view(&blame->model, (*history)->entries[i] & ~ENTRY_SETTLED)
					->role == model_view(&blame->model, put)->role;
		if (has_put)
			history_free(*history);
		else
			blame->healthy.items[kept++] = *history;
	}
	blame->healthy.count = kept;
}

static void subject_adopt(struct blame *blame, struct subject *death)
{
	struct history_annex *annex = history_annex(death->history);
	size_t at = vec_partition(&blame->subjects, it->id < death->id);

	/* It came back to life. */
	if (at < blame->subjects.count && blame->subjects.items[at].id == death->id)
		return;
	annex->fault = FAULT_OVER_RELEASE;
	annex->fault_seq = history_length(death->history);
	annex->death_site = death->history->entries[death->history->count - 1] & ~ENTRY_SETTLED;
	death->died_before_crash = true;
	vec_resize(&blame->subjects, blame->subjects.count + 1);
	memmove(&blame->subjects.items[at + 1], &blame->subjects.items[at],
		(blame->subjects.count - at - 1) * sizeof(*death));
	blame->subjects.items[at] = *death;
	death->history = NULL;
}

void early_deaths_find(struct blame *blame)
{
	auto_map struct map tried = { 0 };
	auto_map struct map has_fault = { 0 }; /* by process */
	struct subject *best = NULL;
	uint64_t most = 0;
	uint32_t put = 0;

	if (blame->last_deaths.count)
		model_resolve_all(&blame->model);
	vec_for_each(subject, &blame->subjects)
		if (subject->history && subject_fault(subject))
			map_findnew(&has_fault, subject->process)->value = 1;
	vec_for_each(death, &blame->last_deaths) {
		int64_t margin = 0;

		if (!map_find(&has_fault, death->process) &&
		    model_trusts(&blame->model, death->history) &&
		    !map_findnew(&tried, history_hash(death->history))->value++)
			margin = early_death_margin(&blame->match, death->history, UINT64_MAX);

		enum proof proof = margin ? proof_find(&blame->match, death) : PROOF_NONE;

		if (proof && key_pair(proof, margin) > most) {
			put = extra_put(&blame->match);
			most = key_pair(proof, margin);
			best = death;
		}
		if (best && (death == vec_last(&blame->last_deaths) ||
			     death[1].process != death->process)) {
			sample_purge(blame, put);
			subject_adopt(blame, take(best));
			most = 0;
		}
	}
}
