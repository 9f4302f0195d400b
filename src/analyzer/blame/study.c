#include "analyzer/blame/study.h"

#include <math.h>

#include "analyzer/blame/handles.h"
#include "analyzer/blame/keepers.h"
#include "analyzer/blame/words.h"

enum {
	ROUNDS = 2, /* after the one that finds which references leave a library */

	LOAN_MAX_DISTANCE = 12,	     /* events from a get to the one that its receiver makes */
	COMPANY_MAX_PAIRS = 1 << 14, /* of roles on one object */
};

struct sample {
	const struct history *history;
	bool is_faulty;
};

typedef VEC(struct sample) sample_vec;

/* How many references each role, and each manner, took or released on one object. */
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

static uint32_t missing_role(struct model *model, const struct history *history, int64_t balance)
{
	return model_missing_role(model, model->sites.types.items[history->type].family,
				  balance < 0);
}

/* Takes HISTORY into the sample if it shows a role of which there are few examples so far. */
static bool sample_offer(struct match *match, const struct history *history, bool is_faulty)
{
	struct model *model = match->model;
	int64_t balance = match_load(match, history);
	struct usage roles = { 0 }, manners = { 0 };
	bool is_wanted = false;

	vec_for_each(strand, &match->strands) {
		const struct role_facts *role = model_role(model, strand->site);

		is_wanted |= (is_faulty ? role->faulty : role->healthy) < SAMPLES_PER_ROLE;
	}
	if (!is_wanted)
		return false;
	vec_for_each(strand, &match->strands) {
		usage_add(&roles, model_view(model, strand->site)->role, strand->refs);
		usage_add(&manners, model_view(model, strand->site)->manner, strand->refs);
	}
	usage_add(&roles, missing_role(model, history, balance), -balance);
	model_family(model, history->type)->samples[is_faulty]++;
	usage_count(model, &roles, is_faulty);
	usage_count(model, &manners, is_faulty);
	usage_fini(&roles);
	usage_fini(&manners);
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
		!death && !role->statement->is_stored && pair_is_local(model, get, put) ? 1 : 0;
	for (; death; death = model->deaths.items[death].next)
		map_findnew(&model->dying_releases,
			    key_pair(model_view(model, get)->role, model->deaths.items[death].type))
			->value++;
}

static void escapes_count(struct match *match)
{
	const struct model *model = match->model;

	vec_for_each(leftover, &match->leftovers)
		model_role(model, match->strands.items[leftover->strand].site)->escaping +=
			leftover->refs;
	vec_for_each(pairing, &match->pairings) {
		uint32_t get = match->strands.items[pairing->get].site;
		uint32_t put = match->strands.items[pairing->put].site;
		uint64_t variable = model_role(model, get)->statement->variable;
		bool is_inside = model_role(model, put)->is_internal &&
				 calls_is_under(&model->calls, model_view(model, put)->nodes.stack,
						model_view(model, get)->nodes.owner);

		model_role(model, get)->escaping += is_inside ? -pairing->refs : pairing->refs;
		if (!model_role(model, put)->is_internal && variable &&
		    variable == model_role(model, put)->statement->variable &&
		    pair_is_local(model, get, put))
			model_role(model, get)->claimed += pairing->refs;
	}
}

/* The lower, the likelier it is that the role's reference is what its library call returns. */
static uint64_t burial(const struct model *model, const struct role_facts *role)
{
	const struct site *site = model_site(model, role->site);
	const char *type = model->sites.types.items[site->type].name,
		   *declared = role->statement->type;
	const char *callee = frame_base_name(
		calls_frame(&model->calls, model_view(model, role->site)->nodes.entered));
	unsigned shared = words_shared(type, *declared ? declared : callee, NULL);
	unsigned unlikeness = strcmp(declared, type) ? 4 - MIN(shared, 3) : 0;

	return key_pair(unlikeness + 5 * site->makes_global,
			1 + 2 * role->hidden_frames + (site->op == OP_NEW ? 0 : 5));
}

static uint32_t role_entry(const struct model *model, const struct role_facts *role)
{
	return calls_frame(&model->calls, model_view(model, role->site)->nodes.entry)->place;
}

/*
 * A call into a library returns one reference. Those that it takes deeper down are the library's,
 * and no wrapper hands them on.
 */
static void internals_mark(struct model *model)
{
	auto_map struct map shallowest = { 0 }; /* by place */

	vec_for_each(role, &model->roles) {
		if (!role->site || !model_is_in_library(model, role->site) || role->escaping <= 0)
			continue;

		struct map_entry *entry = map_findnew(&shallowest, role_entry(model, role));

		entry->value = MIN(entry->value ?: UINT64_MAX, burial(model, role));
	}
	vec_for_each(role, &model->roles) {
		uint64_t least = role->site && role->hidden_frames
					 ? map_find(&shallowest, role_entry(model, role))
					 : 0;

		/*
		 * A constructor with a cache returns a new object at one time, and an old one at
		 * another.
		 */
		bool is_claimed = role->claimed && 2 * role->claimed > role->escaping;

		role->is_internal |= least && burial(model, role) > least && !is_claimed;
	}
	vec_for_each(view, &model->views) {
		if (model->roles.items[view->role].is_internal) {
			view->nodes.owner = view->nodes.entry;
			view->nodes.callee = view->nodes.entered;
		}
	}
}

/* A function that takes a reference of its own to an argument does not take over its caller's. */
static void loans_note(struct match *match)
{
	struct model *model = match->model;
	const struct calls *calls = &model->calls;
	const struct strand *end = match->strands.items + match->strands.count;

	vec_for_each(get, &match->strands) {
		struct ownership from = model_view(model, get->site)->nodes;
		uint32_t depth = calls_depth(calls, from.owner);

		for (const struct strand *next = get + 1;
		     get->refs > 0 && next < end && next <= get + LOAN_MAX_DISTANCE &&
		     model_role(model, get->site)->statement->is_passed;
		     next++) {
			const struct role_facts *role = model_role(model, next->site);
			uint32_t stack = model_view(model, next->site)->nodes.stack;
			const char *receiver = frame_base_name(
				calls_frame(calls, calls_ancestor(calls, stack, depth + 1)));

			if (next->refs > 0 && receiver &&
			    pair_is_local(model, get->site, next->site) &&
			    (role->is_internal ? role->escaping > 0 : role->statement->is_stored))
				statement_lend(owners_statement(&model->owners, calls, from.owner,
								from.callee, true),
					       receiver);
		}
	}
}

static void live_calls_find(struct model *model, const history_vec *faulty)
{
	vec_for_each(history, faulty) {
		uint32_t birth = history_first_site(*history);

		if (model_site(model, birth)->op != OP_NEW ||
		    model_site(model, birth)->makes_global || !model_is_in_library(model, birth) ||
		    !model_is_requested(model, birth) ||
		    model_role(model, birth)->statement->is_unclaimed)
			continue;

		uint64_t variable = model_role(model, birth)->statement->variable;

		map_findnew(&model->live_calls, model_view(model, birth)->nodes.entry)->value =
			true;
		if (variable)
			map_findnew(&model->live_names,
				    key_mix(model_owner(model, birth)->function, variable))
				->value = (*history)->type;
	}
}

static void sample_learn(struct match *match, const struct sample *sample, int round)
{
	struct model *model = match->model;
	auto_map struct map voted = { 0 };
	int64_t balance = match_load(match, sample->history);

	if (round == 1)
		loans_note(match);
	match->excess = MAX(-balance, 0);
	match_solve(match);
	if (!round) {
		escapes_count(match);
		return;
	}
	vec_for_each(pairing, &match->pairings) {
		uint32_t get = match->strands.items[pairing->get].site;
		uint32_t put = match->strands.items[pairing->put].site;
		const struct site_view *from = model_view(model, get), *to = model_view(model, put);

		pair_vote(model, &voted, from->manner, to->manner, sample->is_faulty);
		if (pair_vote(model, &voted, from->role, to->role, sample->is_faulty) &&
		    round == ROUNDS)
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

/*
 * A function that takes a reference to its parameter, and neither keeps nor releases it, acts for
 * its caller, as an open or a lock does. The sign is that callers see to the release.
 */
static void lenders_skip(struct model *model)
{
	for (uint32_t id = 1; id < model->views.count; id++) {
		struct ownership *nodes = &model->views.items[id].nodes;
		const struct role_facts *role = model_role(model, id);
		uint32_t caller = calls_parent(&model->calls, nodes->owner);

		if (model_view(model, id)->role &&
		    role->returned_by_caller > 0.6F * role->returned &&
		    role->statement->is_parameter && statement_stays_local(role->statement) &&
		    !role->statement->is_released && calls_frame(&model->calls, caller)->is_own) {
			nodes->callee = nodes->owner;
			nodes->owner = caller;
		}
	}
	model->round++;
}

void study(struct match *match, const history_vec *healthy, const history_vec *faulty)
{
	struct model *model = match->model;

	auto_vec sample_vec samples = { 0 };

	handles_find(model);
	keepers_find(model, healthy, faulty);
	model_resolve_all(model);
	samples_choose(&samples, match, healthy, false);
	samples_choose(&samples, match, faulty, true);
	for (int round = 0; round <= ROUNDS; round++) {
		vec_for_each(sample, &samples)
			sample_learn(match, sample, round);
		if (!round) {
			internals_mark(model);
			live_calls_find(model, faulty);
		}
		round_close(model);
	}
	lenders_skip(model);
}
