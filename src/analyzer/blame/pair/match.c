/*
 * The rows of the transport problem are the groups of gets and then a stand-in for missing gets.
 * Its columns are the groups of puts, a stand-in for missing puts, and the pointers. Its solution
 * says how many references go from group to group; a walk through the events in order then picks
 * the events, latest get first.
 */
#include "analyzer/blame/pair/match.h"

#include <math.h>

#include "analyzer/blame/pair/grouping.h"

enum {
	PUT_PREMIUM = 1 << 12, /* makes every put find a get before any reference is left over */
	COST_OVER_BUDGET = 20, /* of pairing a get that the solution meant to leave */
	COST_FORCED = 1000,
	MAX_AGE = 4,
	MAX_LOOK_BACK = 8, /* unpaired gets in one call that are tried for a put */
};

void match_fini(struct match *match)
{
	if (match->grouping) {
		vec_fini(&match->grouping->members);
		map_fini(&match->grouping->index);
	}
	free(take(match->grouping));
	vec_fini(&match->events);
	vec_fini(&match->pointers);
	vec_fini(&match->pairings);
	vec_fini(&match->leftovers);
}

void match_reset(struct match *match)
{
	match->events.count = match->pointers.count = 0;
	match->pairings.count = match->leftovers.count = 0;
	match->excess = match->cost = 0;
}

void match_add(struct match *match, uint32_t site, uint64_t seq, int64_t refs)
{
	model_resolve(match->model, site);
	if (refs)
		vec_push(&match->events, { .seq = seq, .refs = refs, .site = site });
}

static int event_compare(const void *a, const void *b)
{
	return compare(((const struct match_event *)a)->seq, ((const struct match_event *)b)->seq);
}

int64_t match_load(struct match *match, const struct object_history *history)
{
	uint64_t folded = history_folded(history);
	int64_t balance = 0;

	match_reset(match);
	if (folded) {
		vec_for_each(tally, &history->annex->tallies) {
			int64_t refs = model_site(match->model, tally->site)->delta *
				       (int64_t)tally->events;

			match_add(match, tally->site, refs > 0 ? tally->first_seq : tally->last_seq,
				  refs);
			balance += refs;
		}
		vec_sort(&match->events, event_compare);
	}
	for (size_t i = 0; i < history->count; i++) {
		if (history->entries[i] & ENTRY_SETTLED)
			continue;

		const struct site *site = model_site(match->model, history->entries[i]);
		int64_t refs = site->op == OP_FREE ? -MAX(balance, 0) : site->delta;

		match_add(match, history->entries[i], folded + i + 1, refs);
		balance += refs;
	}
	return balance;
}

static int cell_cost(const struct grouping *grouping, int row, int column)
{
	return grouping->transport.costs[transport_cell(&grouping->transport, row, column)];
}

static int64_t *cell_flow(struct grouping *grouping, int row, int column)
{
	return &grouping->transport.flows[transport_cell(&grouping->transport, row, column)];
}

/* The seq by which the owner of GET had returned, or had come round to the same line again. */
static uint64_t scope_end(const struct match *match, const struct group *get)
{
	const struct model *model = match->model;
	uint32_t owner = model_view(model, get->site)->nodes.owner;

	vec_for_each(member, &match->grouping->members) {
		const struct match_event *event = &match->events.items[*member];

		if (event->seq <= get->seq)
			continue;

		uint32_t shared = calls_shared_depth(&model->calls, owner,
						     model_view(model, event->site)->nodes.stack);

		/* A stack with nothing in common is another thread's. */
		if (event->site == get->site ||
		    (shared && shared < calls_depth(&model->calls, owner)))
			return event->seq;
	}
	return UINT64_MAX;
}

/* END is the scope_end of GET. */
static void cell_score(struct score *score, struct match *match, int row, int column, uint64_t end)
{
	struct grouping *grouping = match->grouping;
	const struct group *get = &grouping->gets[row], *put = &grouping->puts[column];

	if (row == grouping->get_count || column >= grouping->put_count) {
		uint32_t site = row == grouping->get_count ? put->site : get->site;

		score_alone(score, match->model, site);
		if (column > grouping->put_count)
			score_held(score, match->model, site,
				   match->pointers.items[column - grouping->put_count - 1].kind);
		else if (match->forced_place)
			score->cost += model_owner(match->model, site)->place == match->forced_place
					       ? -COST_FORCED
					       : COST_FORCED;
		return;
	}

	bool is_local = score_pair(score, match->model, get->site, put->site);

	score_add(score, PAIR_OUT_OF_SCOPE, is_local && put->seq > end);
	/* Other things being equal, a put releases the latest get. */
	if (grouping->is_exact)
		score_add(score, PAIR_AGE,
			  (float)MIN(63 - __builtin_clzll((put->seq - get->seq) | 1), MAX_AGE));
}

static void row_price(struct match *match, int row)
{
	struct grouping *grouping = match->grouping;
	struct group *get = &grouping->gets[row];
	int32_t *costs = &grouping->transport.costs[transport_cell(&grouping->transport, row, 0)];
	bool is_excess = row == grouping->get_count;

	get->scope_end = !is_excess && grouping->is_exact && grouping->put_count
				 ? scope_end(match, get)
				 : UINT64_MAX;
	for (int column = 0; column < grouping->transport.columns; column++) {
		bool is_put = column < grouping->put_count;
		struct score score = { 0 };

		costs[column] = TRANSPORT_FORBIDDEN;
		if (is_excess ? !is_put || !match->excess
			      : is_put && grouping->puts[column].seq < get->seq)
			continue;
		cell_score(&score, match, row, column, get->scope_end);
		costs[column] = (int32_t)lrintf(score.cost);
		if (is_excess || column == grouping->put_count)
			(is_excess ? &grouping->puts[column] : get)->unpaired_cost = costs[column];
		costs[column] -= is_put ? PUT_PREMIUM : 0;
	}
	grouping->transport.supply[row] = is_excess ? match->excess : get->refs;
}

/* Groups that share a role may stand in for each other, so they share what the solution allots. */
static void budgets_pool(struct match *match)
{
	struct grouping *grouping = match->grouping;

	for (int row = 0; row < grouping->get_count; row++) {
		struct group *get = &grouping->gets[row];

		get->pool = grouping->is_exact ? get : grouping->gets;
		while (model_role(match->model, get->pool->site) !=
		       model_role(match->model, get->site))
			get->pool++;
		for (int column = 0; column < grouping->put_count; column++)
			get->pool->budget += *cell_flow(grouping, row, column);
		for (int column = grouping->put_count + 1; column < grouping->transport.columns;
		     column++) {
			int64_t held = *cell_flow(grouping, row, column);

			*cell_flow(grouping, row, column) = 0;
			*cell_flow(grouping, get->pool - grouping->gets, column) += held;
		}
	}
}

static void groups_solve(struct match *match)
{
	struct grouping *grouping = match->grouping;
	struct transport *transport = &grouping->transport;
	int puts = grouping->put_count;

	transport->rows = grouping->get_count + 1;
	transport->columns = puts + 1 + (int)match->pointers.count;
	for (int column = 0; column < puts; column++)
		transport->capacity[column] = grouping->puts[column].refs;
	transport->capacity[puts] = INT64_MAX;
	for (size_t i = 0; i < match->pointers.count; i++)
		transport->capacity[puts + 1 + i] = match->pointers.items[i].refs;
	for (int row = 0; row < transport->rows; row++)
		row_price(match, row);
	transport_solve(transport);
	for (int cell = 0; cell < transport->rows * transport->columns; cell++) {
		int row = cell / transport->columns;

		match->cost += transport->flows[cell] * transport->costs[cell];
		for (int64_t i = 0;
		     match->amounts && transport->costs[cell] != TRANSPORT_FORBIDDEN &&
		     i < transport->flows[cell];
		     i++)
			cell_score(&(struct score){ .amounts = match->amounts }, match, row,
				   cell % transport->columns, grouping->gets[row].scope_end);
	}
	budgets_pool(match);
}

struct runner_up {
	int margin;
	uint32_t runner_up;
};

/* Considers leaving a reference of OTHER in place of one of OWN, for the given change in cost. */
static void runner_up_update(struct runner_up *best, const struct model *model,
			     const struct group *own, const struct group *other, int change)
{
	int margin = change + other->unpaired_cost - own->unpaired_cost;

	if (margin < best->margin &&
	    model_owner(model, own->site)->place != model_owner(model, other->site)->place)
		*best = (struct runner_up){ MAX(margin, 0), other->site };
}

/* For each group that the solution leaves references in, the cheapest swap with another line. */
static void runners_up_find(struct match *match, struct runner_up *of_gets,
			    struct runner_up *of_puts)
{
	struct grouping *grouping = match->grouping;
	int gets = grouping->get_count, puts = grouping->put_count, left[GROUPS_MAX],
	    left_count = 0;

	for (int row = 0; row < gets; row++) {
		of_gets[row] = (struct runner_up){ MARGIN_MAX, 0 };
		if (*cell_flow(grouping, row, puts))
			left[left_count++] = row;
	}
	for (int column = 0; column < puts; column++)
		of_puts[column] = (struct runner_up){ MARGIN_MAX, 0 };
	for (int cell = 0; cell < gets * puts && (left_count || match->excess); cell++) {
		int row = cell / puts, column = cell % puts,
		    paid = cell_cost(grouping, row, column);

		if (!*cell_flow(grouping, row, column))
			continue;
		for (int i = 0; i < left_count; i++)
			runner_up_update(&of_gets[left[i]], match->model, &grouping->gets[left[i]],
					 &grouping->gets[row],
					 cell_cost(grouping, left[i], column) - paid);
		for (int own = 0; own < puts && match->excess; own++)
			if (*cell_flow(grouping, gets, own))
				runner_up_update(&of_puts[own], match->model, &grouping->puts[own],
						 &grouping->puts[column],
						 cell_cost(grouping, row, own) - paid);
	}
}

/*
 * The group that the next put of COLUMN takes from, or -1. Groups hide some of the order of
 * events, so the one that the solution wants may have no get yet.
 */
static int row_choose(struct grouping *grouping, int column)
{
	bool may_stray = !*cell_flow(grouping, grouping->get_count, column);
	int64_t least = INT64_MAX;
	int chosen = -1;

	for (int row = 0; row < grouping->get_count; row++) {
		const struct group *get = &grouping->gets[row];
		bool is_planned = get->pool->budget > 0 && *cell_flow(grouping, row, column) > 0;
		int64_t rank = cell_cost(grouping, row, column) - (int64_t)is_planned * INT32_MAX +
			       (get->pool->budget > 0 ? 0 : COST_OVER_BUDGET);

		if (get->newest && (may_stray || is_planned) && rank < least) {
			least = rank;
			chosen = row;
		}
	}
	return chosen;
}

static void put_pair(struct match *match, uint32_t index)
{
	struct grouping *grouping = match->grouping;
	struct match_event *put = &match->events.items[index];
	int column = (int)put->group, row;

	while (put->refs && (row = row_choose(grouping, column)) >= 0) {
		struct group *group = &grouping->gets[row];
		struct match_event *get = &match->events.items[group->newest - 1];
		int64_t *quota = cell_flow(grouping, row, column),
			refs = MIN(get->refs, -put->refs);

		if (group->pool->budget > 0)
			refs = MIN(refs, *quota > 0 ? MIN(*quota, group->pool->budget)
						    : group->pool->budget);
		vec_push(&match->pairings, { group->newest - 1, index, refs });
		*quota -= refs;
		group->pool->budget -= refs;
		put->refs += refs;
		get->refs -= refs;
		if (!get->refs)
			group->newest = get->older;
	}

	int64_t *excess = cell_flow(grouping, grouping->get_count, column);

	*excess = MAX(*excess + put->refs, 0);
}

static void strands_pair(struct match *match)
{
	vec_for_each(member, &match->grouping->members) {
		struct match_event *event = &match->events.items[*member];

		if (event->refs < 0) {
			put_pair(match, *member);
		} else {
			event->older = match->grouping->gets[event->group].newest;
			match->grouping->gets[event->group].newest = *member + 1;
		}
	}
}

static void leftover_add(struct match *match, uint32_t index, struct runner_up best)
{
	struct grouping *grouping = match->grouping;
	const struct match_event *event = &match->events.items[index];
	int64_t refs = event->refs;
	int row = refs > 0 ? grouping->gets[event->group].pool - grouping->gets : 0;

	for (int group = 0; refs > 0 && (size_t)group < match->pointers.count; group++) {
		int column = grouping->put_count + 1 + group;
		int64_t *quota = cell_flow(grouping, row, column), held = MIN(*quota, refs);
		int margin = grouping->gets[row].unpaired_cost - cell_cost(grouping, row, column);

		if (held)
			vec_push(&match->leftovers, { index, held, group, margin, 0 });
		*quota -= held;
		refs -= held;
	}
	if (refs)
		vec_push(&match->leftovers, { index, refs, -1, best.margin, best.runner_up });
}

static void members_select_unpaired(struct match *match)
{
	u32_vec *members = &match->grouping->members;

	members->count = 0;
	for (uint32_t i = 0; i < match->events.count; i++)
		if (match->events.items[i].refs)
			vec_push(members, i);
}

/* The gets whose pointers pass through one call of one function, latest first. */
struct open_gets {
	struct map latest; /* by activation_key: 1 + an index into `list` */
	u64_vec list;	   /* a event, and the same for the one before it */
};

static uint64_t activation_key(const struct model *model, uint32_t site, const struct hop *hop)
{
	return key_mix(model_caller_of_hop(model, site, hop->index), (uintptr_t)hop->procedure);
}

static void put_pair_directly(struct match *match, struct open_gets *open, uint32_t index,
			      uint64_t key)
{
	struct match_event *put = &match->events.items[index];
	uint32_t at = map_find(&open->latest, key), *link = NULL;

	for (int tries = 0; at && put->refs && tries < MAX_LOOK_BACK;) {
		uint64_t *entry = &open->list.items[at - 1];
		struct match_event *get = &match->events.items[*entry >> 32];
		int64_t refs = MIN(get->refs, -put->refs);

		if (refs && pair_is_direct(match->model, get->site, put->site)) {
			vec_push(&match->pairings, { *entry >> 32, index, refs });
			get->refs -= refs;
			put->refs += refs;
		}
		at = (uint32_t)*entry;
		if (get->refs) {
			link = (uint32_t *)entry;
			tries++;
		} else if (link) {
			*link = at;
		} else if (at) {
			map_findnew(&open->latest, key)->value = at;
		}
	}
}

/* Pairs what the code leaves no doubt about, since merging events will hide their order. */
static void strands_pair_directly(struct match *match)
{
	struct open_gets open = { 0 };

	for (uint32_t i = 0; i < match->events.count; i++) {
		struct match_event *event = &match->events.items[i];

		if (model_site(match->model, event->site)->names_holder)
			continue;
		for (const struct hop *hop = model_route(match->model, event->site)->last;
		     hop && event->refs; hop = hop->inner) {
			uint64_t key = activation_key(match->model, event->site, hop);

			if (event->refs < 0 && hop->origins) {
				put_pair_directly(match, &open, i, key);
			} else if (hop->flow &&
				   hop->flow->kinds & (USE_RELEASE | USE_STORE | USE_OFFER)) {
				struct map_entry *latest = map_findnew(&open.latest, key);

				vec_push(&open.list, key_pair(i, latest->value));
				latest->value = open.list.count;
			}
		}
	}
	map_fini(&open.latest);
	vec_fini(&open.list);
}

void match_solve(struct match *match)
{
	struct runner_up of_gets[GROUPS_MAX], of_puts[GROUPS_MAX];

	if (!match->grouping)
		match->grouping = XCNEW(struct grouping);
	if (match->events.count > EXACT_MAX)
		strands_pair_directly(match);
	members_select_unpaired(match);
	grouping_make(match->grouping, match);
	groups_solve(match);
	runners_up_find(match, of_gets, of_puts);
	strands_pair(match);
	vec_for_each(member, &match->grouping->members) {
		const struct match_event *event = &match->events.items[*member];

		if (event->refs)
			leftover_add(match, *member,
				     (event->refs > 0 ? of_gets : of_puts)[event->group]);
	}
}
