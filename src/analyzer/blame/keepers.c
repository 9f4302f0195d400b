#include "analyzer/blame/keepers.h"

enum {
	MAX_ENTRIES = 1 << 16, /* that are examined, of healthy and of faulty histories each */
	MAX_BETWEEN = 8,       /* events between the two gets */
};

/* Both map places to numbers of gets. */
struct votes {
	struct map handed, doubled;
};

static uint32_t entry_site(const struct history *history, size_t at)
{
	return history->entries[at] & ~ENTRY_SETTLED;
}

/* The depth of the call that handed on both the get at FIRST and the next such one, or 0. */
static uint32_t doubling_depth(struct model *model, const struct history *history, size_t first,
			       uint32_t *second)
{
	const struct calls *calls = &model->calls;
	struct ownership get = model_resolve(model, entry_site(history, first))->nodes;

	for (size_t at = first + 1; at < history->count && at <= first + MAX_BETWEEN; at++) {
		struct ownership next = model_resolve(model, entry_site(history, at))->nodes;
		uint32_t shared = calls_shared_depth(calls, get.stack, next.stack);

		if (shared <= calls_depth(calls, get.owner) || next.stack == get.stack)
			return 0;
		*second = next.stack;
		if (next.owner == get.owner)
			return model_site(model, entry_site(history, at))->op == OP_GET ? shared
											: 0;
	}
	return 0;
}

/* Of the two gets that the call at DEPTH made, the frame that the source shows keeping its own. */
static uint32_t keeper_choose(struct model *model, uint32_t depth, uint32_t first, uint32_t second)
{
	const struct calls *calls = &model->calls;
	uint32_t stacks[] = { first, second }, nodes[2];
	bool keeps[2];

	for (int i = 0; i < 2; i++) {
		nodes[i] = calls_ancestor(calls, stacks[i], depth);

		const struct statement *statement = owners_statement(
			&model->owners, calls, nodes[i],
			nodes[i] == stacks[i] ? 0 : calls_ancestor(calls, stacks[i], depth + 1),
			true);

		keeps[i] = statement->is_stored || statement->is_passed;
	}
	return nodes[keeps[1] && !keeps[0]];
}

static void history_vote(struct model *model, const struct history *history, struct votes *votes)
{
	const struct calls *calls = &model->calls;

	for (size_t at = 0; at < history->count; at++) {
		if (!site_takes(model_site(model, entry_site(history, at))))
			continue;

		struct ownership get = model_resolve(model, entry_site(history, at))->nodes;
		uint32_t second = 0, depth = get.caller == get.owner
						     ? 0
						     : doubling_depth(model, history, at, &second);

		for (uint32_t node = get.caller; node != get.owner;
		     node = calls_parent(calls, node))
			if (calls_frame(calls, node)->is_own)
				map_findnew(&votes->handed, calls_frame(calls, node)->place)
					->value++;
		if (depth && depth <= calls_depth(calls, get.caller)) {
			uint32_t keeper = keeper_choose(model, depth, get.stack, second);

			map_findnew(&votes->doubled, calls_frame(calls, keeper)->place)->value++;
		}
	}
}

static void histories_vote(struct model *model, const history_vec *histories, struct votes *votes)
{
	size_t entries = 0;

	vec_for_each(history, histories) {
		if (entries < MAX_ENTRIES && model_trusts(model, *history)) {
			history_vote(model, *history, votes);
			entries += (*history)->count;
		}
	}
}

void keepers_find(struct model *model, const history_vec *healthy, const history_vec *faulty)
{
	struct votes votes = { 0 };

	histories_vote(model, healthy, &votes);
	histories_vote(model, faulty, &votes);
	map_for_each(place, &votes.doubled)
		if (place->value == map_find(&votes.handed, place->key))
			map_findnew(&model->owners.keepers, place->key)->value = 1;
	map_fini(&votes.handed);
	map_fini(&votes.doubled);
}

/* SITE's nodes with the outermost wrapper that might have had to release as owner, or zeroes. */
static struct ownership doubtful_wrapper(struct model *model, uint32_t site)
{
	const struct calls *calls = &model->calls;
	struct ownership nodes = model_view(model, site)->nodes, found = { 0 };

	for (uint32_t node = nodes.entry, callee = nodes.entered;
	     calls_depth(calls, node) > calls_depth(calls, nodes.owner);
	     callee = node, node = calls_parent(calls, node)) {
		if (!calls_frame(calls, node)->is_own)
			continue;

		const struct statement *statement =
			owners_statement(&model->owners, calls, node, callee, true);

		if (statement->is_carried || (statement->is_released && statement->is_returned)) {
			found = nodes;
			found.owner = node;
			found.callee = callee;
		}
	}
	return found;
}

void keepers_recall(struct model *model, const struct map *losing)
{
	auto_map struct map callers = {
		0
	}; /* a wrapper's place and an owner's → 1, and 2 if it loses */
	auto_map struct map losers = { 0 }; /* by the wrapper's place */
	auto_map struct map innocents = { 0 };
	auto_vec u32_vec sites = { 0 };

	for (uint32_t id = 1; id < model->views.count && losing->count > 1; id++) {
		uint32_t wrapper =
			site_takes(model_site(model, id)) ? doubtful_wrapper(model, id).owner : 0;

		if (!wrapper)
			continue;
		vec_push(&sites, id);
		map_findnew(&callers, key_pair(calls_frame(&model->calls, wrapper)->place,
					       model_owner(model, id)->place))
			->value |= 1 | 2 * map_find(losing, id);
	}
	map_for_each(caller, &callers)
		map_findnew(caller->value & 2 ? &losers : &innocents, caller->key >> 32)->value++;
	vec_for_each(id, &sites) {
		struct ownership nodes = doubtful_wrapper(model, *id);
		uint32_t place = calls_frame(&model->calls, nodes.owner)->place;

		if (map_find(&losers, place) > 1 && !map_find(&innocents, place))
			model->views.items[*id].nodes = nodes;
	}
}
