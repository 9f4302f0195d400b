/*
 * The rows of the transport problem are the groups of gets and then a stand-in for missing gets.
 * Its columns are the groups of puts, a stand-in for missing puts, and the bids. Its solution says
 * how many references go from group to group; a walk through the strands in order then picks the
 * events, latest get first.
 */
#include "analyzer/blame/match.h"

#include "analyzer/blame/grouping.h"

enum {
	PUT_PREMIUM = 1 << 12, /* makes every put find a get before any reference is left over */
	COST_OVER_BUDGET = 20, /* of pairing a get that the solution meant to leave */
};

void match_fini(struct match *match)
{
	if (match->grouping) {
		vec_fini(&match->grouping->members);
		map_fini(&match->grouping->index);
	}
	free(take(match->grouping));
	vec_fini(&match->strands);
	vec_fini(&match->bids);
	vec_fini(&match->pairings);
	vec_fini(&match->leftovers);
}

void match_reset(struct match *match)
{
	match->strands.count = match->bids.count = 0;
	match->pairings.count = match->leftovers.count = 0;
	match->excess = match->cost = 0;
}

void match_add(struct match *match, uint32_t site, uint64_t seq, int64_t refs)
{
	model_resolve(match->model, site);
	if (refs)
		vec_push(&match->strands, { .seq = seq, .refs = refs, .site = site });
}

static int strand_compare(const void *a, const void *b)
{
	return compare(((const struct strand *)a)->seq, ((const struct strand *)b)->seq);
}

int64_t match_load(struct match *match, const struct history *history)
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
		vec_sort(&match->strands, strand_compare);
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
		const struct strand *strand = &match->strands.items[*member];

		if (strand->seq <= get->seq)
			continue;

		uint32_t shared = calls_shared_depth(&model->calls, owner,
						     model_view(model, strand->site)->nodes.stack);

		/* A stack with nothing in common is another thread's. */
		if (strand->site == get->site ||
		    (shared && shared < calls_depth(&model->calls, owner)))
			return strand->seq;
	}
	return UINT64_MAX;
}

static void row_price(struct match *match, int row, bool is_trial)
{
	struct grouping *grouping = match->grouping;
	struct group *get = &grouping->gets[row];
	int32_t *costs = &grouping->transport.costs[transport_cell(&grouping->transport, row, 0)];
	uint64_t end =
		grouping->is_exact && grouping->put_count ? scope_end(match, get) : UINT64_MAX;

	for (int column = 0; column < grouping->put_count; column++) {
		const struct group *put = &grouping->puts[column];
		bool is_local;

		costs[column] = TRANSPORT_FORBIDDEN;
		if (put->seq < get->seq)
			continue;
		costs[column] = cost_of_pair(match->model, get->site, put->site, &is_local);
		if (is_local && put->seq > end)
			costs[column] += COST_OUT_OF_SCOPE;
		/* Other things being equal, a put releases the latest get. */
		if (grouping->is_exact)
			costs[column] += MIN(63 - __builtin_clzll((put->seq - get->seq) | 1), 4);
		costs[column] -= is_trial ? 0 : PUT_PREMIUM;
	}
	costs += grouping->put_count;
	costs[0] = get->unpaired_cost =
		is_trial ? COST_SURE : cost_of_unpaired(match->model, get->site);
	for (size_t i = 0; i < match->bids.count && !is_trial; i++)
		costs[1 + i] = get->unpaired_cost +
			       cost_of_holding(match->model, get->site, match->bids.items[i].kind);
	grouping->transport.supply[row] = get->refs;
}

static void excess_price(struct match *match, bool is_trial)
{
	struct grouping *grouping = match->grouping;
	struct transport *transport = &grouping->transport;
	int32_t *costs = &transport->costs[transport_cell(transport, grouping->get_count, 0)];

	transport->supply[grouping->get_count] = is_trial ? 0 : match->excess;
	for (int column = 0; column < transport->columns; column++)
		costs[column] = TRANSPORT_FORBIDDEN;
	for (int column = 0; column < grouping->put_count && match->excess; column++) {
		struct group *put = &grouping->puts[column];

		put->unpaired_cost = cost_of_unpaired(match->model, put->site);
		costs[column] = put->unpaired_cost - PUT_PREMIUM;
	}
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

static void groups_solve(struct match *match, bool is_trial)
{
	struct grouping *grouping = match->grouping;
	struct transport *transport = &grouping->transport;
	int puts = grouping->put_count, bids = is_trial ? 0 : (int)match->bids.count;

	transport->rows = grouping->get_count + 1;
	transport->columns = puts + 1 + bids;
	for (int column = 0; column < puts; column++)
		transport->capacity[column] = grouping->puts[column].refs;
	transport->capacity[puts] = INT64_MAX;
	for (int i = 0; i < bids; i++)
		transport->capacity[puts + 1 + i] = match->bids.items[i].refs;
	for (int row = 0; row < grouping->get_count; row++)
		row_price(match, row, is_trial);
	excess_price(match, is_trial);
	transport_solve(transport);
	for (int row = 0; row < transport->rows; row++) {
		for (int column = 0; column < transport->columns && !is_trial; column++) {
			int cell = transport_cell(transport, row, column);

			if (transport->flows[cell])
				match->cost += transport->flows[cell] * transport->costs[cell];
		}
	}
	budgets_pool(match);
}

struct rivalry {
	int margin;
	uint32_t rival;
};

/* Considers leaving a reference of OTHER in place of one of OWN, for the given change in cost. */
static void rivalry_update(struct rivalry *rivalry, const struct model *model,
			   const struct group *own, const struct group *other, int change)
{
	int margin = change + other->unpaired_cost - own->unpaired_cost;

	if (margin < rivalry->margin &&
	    model_owner(model, own->site)->place != model_owner(model, other->site)->place)
		*rivalry = (struct rivalry){ MAX(margin, 0), other->site };
}

/* For each group that the solution leaves references in, the cheapest swap with another line. */
static void rivals_find(struct match *match, struct rivalry *of_gets, struct rivalry *of_puts)
{
	struct grouping *grouping = match->grouping;
	int gets = grouping->get_count, puts = grouping->put_count, left[GROUPS_MAX],
	    left_count = 0;

	for (int row = 0; row < gets; row++) {
		of_gets[row] = (struct rivalry){ MARGIN_NO_RIVAL, 0 };
		if (*cell_flow(grouping, row, puts))
			left[left_count++] = row;
	}
	for (int column = 0; column < puts; column++)
		of_puts[column] = (struct rivalry){ MARGIN_NO_RIVAL, 0 };
	for (int cell = 0; cell < gets * puts && (left_count || match->excess); cell++) {
		int row = cell / puts, column = cell % puts,
		    paid = cell_cost(grouping, row, column);

		if (!*cell_flow(grouping, row, column))
			continue;
		for (int i = 0; i < left_count; i++)
			rivalry_update(&of_gets[left[i]], match->model, &grouping->gets[left[i]],
				       &grouping->gets[row],
				       cell_cost(grouping, left[i], column) - paid);
		for (int own = 0; own < puts && match->excess; own++)
			if (*cell_flow(grouping, gets, own))
				rivalry_update(&of_puts[own], match->model, &grouping->puts[own],
					       &grouping->puts[column],
					       cell_cost(grouping, row, own) - paid);
	}
}

/*
 * The group that the next put of COLUMN takes from, or -1. Groups hide some of the order of
 * events, so the one that the solution wants may have no get yet.
 */
static int row_choose(struct grouping *grouping, int column, bool is_trial)
{
	bool may_stray = !is_trial && !*cell_flow(grouping, grouping->get_count, column);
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

static void put_pair(struct match *match, uint32_t index, bool is_trial)
{
	struct grouping *grouping = match->grouping;
	struct strand *put = &match->strands.items[index];
	int column = (int)put->group, row;

	while (put->refs && (row = row_choose(grouping, column, is_trial)) >= 0) {
		struct group *group = &grouping->gets[row];
		struct strand *get = &match->strands.items[group->newest - 1];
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

static void strands_pair(struct match *match, bool is_trial)
{
	vec_for_each(member, &match->grouping->members) {
		struct strand *strand = &match->strands.items[*member];

		if (strand->refs < 0) {
			put_pair(match, *member, is_trial);
		} else {
			strand->older = match->grouping->gets[strand->group].newest;
			match->grouping->gets[strand->group].newest = *member + 1;
		}
	}
}

static void leftover_add(struct match *match, uint32_t index, struct rivalry rivalry)
{
	struct grouping *grouping = match->grouping;
	const struct strand *strand = &match->strands.items[index];
	int64_t refs = strand->refs;
	int row = refs > 0 ? grouping->gets[strand->group].pool - grouping->gets : 0;

	for (int bid = 0; refs > 0 && (size_t)bid < match->bids.count; bid++) {
		int column = grouping->put_count + 1 + bid;
		int64_t *quota = cell_flow(grouping, row, column), held = MIN(*quota, refs);
		int margin = grouping->gets[row].unpaired_cost - cell_cost(grouping, row, column);

		if (held)
			vec_push(&match->leftovers, { index, held, bid, margin, 0 });
		*quota -= held;
		refs -= held;
	}
	if (refs)
		vec_push(&match->leftovers, { index, refs, -1, rivalry.margin, rivalry.rival });
}

static void members_select_unpaired(struct match *match)
{
	u32_vec *members = &match->grouping->members;

	members->count = 0;
	for (uint32_t i = 0; i < match->strands.count; i++)
		if (match->strands.items[i].refs)
			vec_push(members, i);
}

/* Pairs what is plain within each calling context, since merging sites will hide the contexts. */
static void contexts_pair(struct match *match)
{
	struct grouping *grouping = match->grouping;
	auto_vec u64_vec order = { 0 };

	vec_for_each(member, &grouping->members) {
		uint32_t site = match->strands.items[*member].site;
		uint32_t owner = model_view(match->model, site)->nodes.owner;
		uint64_t context = key_mix(calls_parent(&match->model->calls, owner),
					   model_owner(match->model, site)->function);

		vec_push(&order, context << 32 | *member);
	}
	vec_sort(&order, key_compare);
	for (size_t first = 0, end; first < order.count; first = end) {
		grouping->members.count = 0;
		for (end = first;
		     end < order.count && order.items[end] >> 32 == order.items[first] >> 32; end++)
			vec_push(&grouping->members, (uint32_t)order.items[end]);
		if (end - first > 1 && grouping_by_site(grouping, match) && grouping->put_count) {
			groups_solve(match, true);
			strands_pair(match, true);
		}
	}
}

void match_solve(struct match *match)
{
	struct rivalry of_gets[GROUPS_MAX], of_puts[GROUPS_MAX];

	if (!match->grouping)
		match->grouping = XCNEW(struct grouping);
	members_select_unpaired(match);
	if (!grouping_by_site(match->grouping, match)) {
		contexts_pair(match);
		members_select_unpaired(match);
		if (!grouping_by_site(match->grouping, match))
			grouping_by_role(match->grouping, match);
	}
	groups_solve(match, false);
	rivals_find(match, of_gets, of_puts);
	strands_pair(match, false);
	vec_for_each(member, &match->grouping->members) {
		const struct strand *strand = &match->strands.items[*member];

		if (strand->refs)
			leftover_add(match, *member,
				     (strand->refs > 0 ? of_gets : of_puts)[strand->group]);
	}
}
