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
static uint32_t doubling_depth(struct model *model, const struct history *history, size_t first)
{
	const struct calls *calls = &model->calls;
	struct ownership get = model_resolve(model, entry_site(history, first))->nodes;

	for (size_t at = first + 1; at < history->count && at <= first + MAX_BETWEEN; at++) {
		struct ownership next = model_resolve(model, entry_site(history, at))->nodes;
		uint32_t shared = calls_shared_depth(calls, get.stack, next.stack);

		if (shared <= calls_depth(calls, get.owner) || next.stack == get.stack)
			return 0;
		if (next.owner == get.owner)
			return model_site(model, entry_site(history, at))->op == OP_GET ? shared
											: 0;
	}
	return 0;
}

static void history_vote(struct model *model, const struct history *history, struct votes *votes)
{
	const struct calls *calls = &model->calls;

	for (size_t at = 0; at < history->count; at++) {
		if (!site_takes(model_site(model, entry_site(history, at))))
			continue;

		struct ownership get = model_resolve(model, entry_site(history, at))->nodes;
		uint32_t depth = get.caller == get.owner ? 0 : doubling_depth(model, history, at);

		for (uint32_t node = get.caller; node != get.owner;
		     node = calls_parent(calls, node)) {
			const struct frame *frame = calls_frame(calls, node);

			if (!frame->is_own)
				continue;
			map_findnew(&votes->handed, frame->place)->value++;
			if (calls_depth(calls, node) == depth)
				map_findnew(&votes->doubled, frame->place)->value++;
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
