#include "analyzer/blame/pair/study.h"

#include <math.h>

enum {
	ROUNDS = 2,
	COMPANY_MAX_PAIRS = 1 << 14, /* of roles on one object */
};

struct sample {
	const struct object_history *history;
	bool is_faulty;
};

typedef VEC(struct sample) sample_vec;

/* How many references each role, and each inner_role, took or released on one object. */
struct usage {
	struct map gets, puts;
};

static void usage_fini(struct usage *usage)
{
	map_fini(&usage->gets);
	map_fini(&usage->puts);
}

static void usage_add(struct usage *usage, uint32_t role, int64_t refs)
{
	if (role && refs)
		map_findnew(refs > 0 ? &usage->gets : &usage->puts, role)->value += llabs(refs);
}

static void company_count(struct model *model, const struct usage *usage)
{
	if (usage->gets.count * usage->puts.count > COMPANY_MAX_PAIRS)
		return;
	map_for_each(get, &usage->gets) {
		map_for_each(put, &usage->puts) {
			struct affinity *affinity = model_affinity(model, get->key, put->key);
			float least = (float)MIN(get->value, put->value);

			affinity->together++;
			affinity->alike += least / (float)MAX(get->value, put->value);
			/* Large counts are rarely equal by chance. */
			if (get->value == put->value)
				affinity->equal += MIN(log2f(1 + least) / 4, 1);
		}
	}
}

static void usage_count(struct model *model, const struct usage *usage, bool is_faulty)
{
	const struct map *sides[] = { &usage->gets, &usage->puts };

	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		map_for_each(entry, sides[i]) {
			model->roles.items[entry->key].faulty += is_faulty;
			model->roles.items[entry->key].healthy += !is_faulty;
		}
	}
	company_count(model, usage);
}

static uint32_t missing_role(struct model *model, const struct object_history *history,
			     int64_t balance)
{
	return model_missing_role(model, model->sites.types.items[history->type].family,
				  balance < 0);
}

/* Takes HISTORY into the sample if it shows a role of which there are few examples so far. */
static bool sample_offer(struct match *match, const struct object_history *history, bool is_faulty)
{
	struct model *model = match->model;
	int64_t balance = match_load(match, history);
	struct usage roles = { 0 }, inner_roles = { 0 };
	bool is_wanted = false;

	vec_for_each(event, &match->events) {
		const struct role_facts *role = model_role(model, event->site);

		is_wanted |= (is_faulty ? role->faulty : role->healthy) < SAMPLES_PER_ROLE;
	}
	if (!is_wanted)
		return false;
	vec_for_each(event, &match->events) {
		model->sites.list.items[event->site].is_in_healthy |= !is_faulty;
		usage_add(&roles, model_view(model, event->site)->role, event->refs);
		usage_add(&inner_roles, model_view(model, event->site)->inner_role, event->refs);
	}
	usage_add(&roles, missing_role(model, history, balance), -balance);
	model_family(model, history->type)->samples[is_faulty]++;
	usage_count(model, &roles, is_faulty);
	usage_count(model, &inner_roles, is_faulty);
	usage_fini(&roles);
	usage_fini(&inner_roles);
	return true;
}

static void samples_choose(sample_vec *samples, struct match *match, const history_vec *histories,
			   bool is_faulty)
{
	vec_for_each(history, histories)
		if (model_trusts(match->model, *history) &&
		    sample_offer(match, *history, is_faulty))
			vec_push(samples, { *history, is_faulty });
}

/* Each object has one vote for each pair of roles, however often it shows the pair. */
static bool pair_vote(struct model *model, struct map *voted, uint32_t get, uint32_t put,
		      bool is_faulty)
{
	if (!get || !put || map_findnew(voted, key_pair(get, put))->value++)
		return false;
	model_affinity(model, get, put)->next_paired[is_faulty]++;
	return true;
}

static void release_note(struct model *model, uint32_t get, uint32_t put)
{
	struct role_facts *role = model_role(model, get);
	uint32_t death = model_view(model, put)->death;

	if (!site_is_seen(model_site(model, put)))
		return;
	role->returned++;

	uint32_t owner = model_view(model, get)->nodes.owner;
	uint32_t shared =
		calls_shared_depth(&model->calls, owner, model_view(model, put)->nodes.stack);

	role->returned_by_caller +=
		!death && shared + 1 == calls_depth(&model->calls, owner) ? 1 : 0;
	role->returned_by_dying += death ? 1 : 0;
	role->returned_locally +=
		!death && !model_route(model, get)->is_stored && pair_is_local(model, get, put) ? 1
												: 0;
	for (; death; death = model->deaths.items[death].next)
		map_findnew(&model->dying_releases,
			    key_pair(model_view(model, get)->role, model->deaths.items[death].type))
			->value++;
}

static void live_calls_find(struct model *model, const history_vec *faulty)
{
	vec_for_each(history, faulty) {
		uint32_t birth = history_first_site(*history);

		if (model_site(model, birth)->op == OP_NEW &&
		    !model_site(model, birth)->makes_global && model_is_in_library(model, birth) &&
		    model_is_requested(model, birth))
			map_findnew(&model->live_calls, model_view(model, birth)->nodes.entry)
				->value = true;
	}
}

static void sample_learn(struct match *match, const struct sample *sample, bool is_last_round)
{
	struct model *model = match->model;
	auto_map struct map voted = { 0 };
	int64_t balance = match_load(match, sample->history);

	match->excess = MAX(-balance, 0);
	match_solve(match);
	vec_for_each(pairing, &match->pairings) {
		uint32_t get = match->events.items[pairing->get].site;
		uint32_t put = match->events.items[pairing->put].site;
		const struct site_view *from = model_view(model, get), *to = model_view(model, put);

		pair_vote(model, &voted, from->inner_role, to->inner_role, sample->is_faulty);
		if (pair_vote(model, &voted, from->role, to->role, sample->is_faulty) &&
		    is_last_round)
			release_note(model, get, put);
	}
}

static void round_close(struct model *model)
{
	vec_for_each(affinity, &model->affinities) {
		memcpy(affinity->paired, affinity->next_paired, sizeof(affinity->paired));
		memset(affinity->next_paired, 0, sizeof(affinity->next_paired));
	}
	model->round++;
}

static bool is_given(const struct model *model, uint32_t put, uint32_t node)
{
	const struct site_view *view = model_view(model, put);

	return view->route->is_known &&
	       calls_depth(&model->calls, view->nodes.stack) - calls_depth(&model->calls, node) <
		       view->route->given_height;
}

/* Notes the wrappers around the put function that PUT shows to be more than one line's habit. */
static void wrappers_note(struct model *model, struct map *callers, uint32_t put)
{
	const struct calls *calls = &model->calls;
	const struct ownership *nodes = &model_view(model, put)->nodes;

	for (uint32_t node = nodes->caller;
	     calls_depth(calls, node) > calls_depth(calls, nodes->owner);
	     node = calls_parent(calls, node)) {
		uint32_t place = calls_frame(calls, node)->place;
		uint32_t caller = calls_frame(calls, calls_parent(calls, node))->place;
		struct map_entry *first = map_findnew(callers, place);

		first->value = first->value ?: caller;
		if (first->value != caller || model_site(model, put)->is_in_healthy)
			map_findnew(&model->consumers, place)->value = 1;
	}
}

/*
 * A function may work on its caller's reference by design, as an open and a close do, or one that
 * consumes its argument. The sign is that such gets are mostly released by the caller, and that
 * objects die properly with such puts.
 */
static void conventions_learn(struct model *model)
{
	const struct calls *calls = &model->calls;

	auto_map struct map callers = { 0 };

	for (uint32_t id = 1; id < model->views.count; id++) {
		const struct site_view *view = model_view(model, id);
		const struct role_facts *role = model_role(model, id);
		uint32_t node = view->nodes.owner;

		if (!view->role || !node)
			continue;
		if (!site_takes(model_site(model, id)))
			wrappers_note(model, &callers, id);
		if (view->route->may_be_for_caller &&
		    2 * role->returned_by_caller > role->returned &&
		    calls_frame(calls, calls_parent(calls, node))->is_own)
			model_move_owner(model, id, calls_parent(calls, node));
		for (; model_site(model, id)->is_in_healthy && is_given(model, id, node);
		     node = calls_parent(calls, node))
			map_findnew(&model->consumers, calls_frame(calls, node)->place)->value = 1;
	}
	model->round++;
}

void study_put_owner(struct model *model, uint32_t put)
{
	const struct calls *calls = &model->calls;
	uint32_t node = model_view(model, put)->nodes.owner;
	/* A struct that is passed by value is mostly given away. */
	bool is_handle = model_route(model, put)->takes_handle && !model_is_used_after(model, put);

	/* A local wrapper that is only ever seen to do harm is at fault itself. */
	for (uint32_t inner = model_view(model, put)->nodes.caller;
	     calls_depth(calls, inner) > calls_depth(calls, node);
	     inner = calls_parent(calls, inner)) {
		const struct call_frame *frame = calls_frame(calls, inner);

		if (frame->is_own && !model_route(model, put)->is_automatic &&
		    frame->source->file ==
			    calls_frame(calls, calls_parent(calls, inner))->source->file &&
		    !map_find(&model->consumers, frame->place)) {
			model_move_owner(model, put, inner);
			return;
		}
	}
	while (is_given(model, put, node) &&
	       calls_frame(calls, calls_parent(calls, node))->is_own &&
	       (is_handle || map_find(&model->consumers, calls_frame(calls, node)->place)))
		node = calls_parent(calls, node);
	model_move_owner(model, put, node);
}

void study(struct match *match, const history_vec *healthy, const history_vec *faulty)
{
	struct model *model = match->model;
	auto_vec sample_vec samples = { 0 };

	model_resolve_all(model);
	samples_choose(&samples, match, healthy, false);
	samples_choose(&samples, match, faulty, true);
	live_calls_find(model, faulty);
	for (int round = 1; round <= ROUNDS; round++) {
		vec_for_each(sample, &samples)
			sample_learn(match, sample, round == ROUNDS);
		round_close(model);
	}
	conventions_learn(model);
}
