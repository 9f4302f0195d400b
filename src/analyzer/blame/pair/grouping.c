#include "analyzer/blame/pair/grouping.h"

enum coarseness {
	BY_EVENT,
	BY_SITE, /* and the same slice of time */
	BY_PROFILE,
	BY_ROLE,
	BY_FUNCTION,
	BY_CHANCE,
};

static uint64_t coarseness_key(const struct model *model, enum coarseness coarseness, uint32_t site)
{
	switch (coarseness) {
	case BY_PROFILE:
		return model_view(model, site)->profile;
	case BY_ROLE:
		return model_view(model, site)->role;
	case BY_FUNCTION:
		return model_owner(model, site)->function >> 1;
	case BY_CHANCE:
		return model_owner(model, site)->function % GROUPS_MAX;
	default:
		return site;
	}
}

static bool event_join(struct grouping *grouping, struct match_event *event, uint64_t key,
		       bool is_alone)
{
	bool is_get = event->refs > 0;
	struct group *groups = is_get ? grouping->gets : grouping->puts;
	int *count = is_get ? &grouping->get_count : &grouping->put_count;
	uint64_t number = is_alone ? 0 : map_find(&grouping->index, key * 2 + is_get);

	if (!number) {
		if (*count == GROUPS_MAX)
			return false;
		groups[*count] = (struct group){ .seq = event->seq, .site = event->site };
		number = ++*count;
		if (!is_alone)
			map_findnew(&grouping->index, key * 2 + is_get)->value = number;
	}
	event->group = number - 1;
	groups[event->group].refs += llabs(event->refs);
	if (!is_get)
		groups[event->group].seq = event->seq;
	return true;
}

static bool grouping_try(struct grouping *grouping, struct match *match, enum coarseness coarseness,
			 uint64_t slices)
{
	size_t count = grouping->members.count;

	grouping->get_count = grouping->put_count = 0;
	grouping->is_exact = coarseness == BY_EVENT;
	map_fini(&grouping->index);
	for (size_t i = 0; i < count; i++) {
		struct match_event *event = &match->events.items[grouping->members.items[i]];
		uint64_t key = coarseness_key(match->model, coarseness, event->site);

		if (slices > 1)
			key |= i * slices / count << 32;
		if (!event_join(grouping, event, key, grouping->is_exact) ||
		    (slices > 1 && grouping->get_count + grouping->put_count > EXACT_MAX))
			return false;
	}
	return true;
}

void grouping_make(struct grouping *grouping, struct match *match)
{
	static const uint64_t slices[] = { 12, 4 };

	if (grouping->members.count <= EXACT_MAX && grouping_try(grouping, match, BY_EVENT, 1))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(slices); i++)
		if (grouping_try(grouping, match, BY_SITE, slices[i]))
			return;
	for (enum coarseness coarseness = BY_SITE; !grouping_try(grouping, match, coarseness, 1);)
		coarseness++;
}
