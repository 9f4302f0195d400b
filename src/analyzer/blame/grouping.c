#include "analyzer/blame/grouping.h"

enum {
	EXACT_MAX = 64 /* groups in all, as long as there is a coarser way that keeps sites apart */
};

enum likeness {
	LIKE_NOTHING,
	LIKE_SITE, /* and the same slice of time */
	LIKE_ROLE,
	LIKE_FUNCTION,
	LIKE_ANYTHING,
};

static uint64_t likeness_key(const struct model *model, enum likeness likeness, uint32_t site)
{
	switch (likeness) {
	case LIKE_ROLE:
		return model_view(model, site)->role;
	case LIKE_FUNCTION:
		return model_owner(model, site)->function >> 1;
	case LIKE_ANYTHING:
		return model_owner(model, site)->function % GROUPS_MAX;
	default:
		return site;
	}
}

static bool strand_join(struct grouping *grouping, struct strand *strand, uint64_t key,
			bool is_alone)
{
	bool is_get = strand->refs > 0;
	struct group *groups = is_get ? grouping->gets : grouping->puts;
	int *count = is_get ? &grouping->get_count : &grouping->put_count;
	uint64_t number = is_alone ? 0 : map_find(&grouping->index, key * 2 + is_get);

	if (!number) {
		if (*count == GROUPS_MAX)
			return false;
		groups[*count] = (struct group){ .seq = strand->seq, .site = strand->site };
		number = ++*count;
		if (!is_alone)
			map_findnew(&grouping->index, key * 2 + is_get)->value = number;
	}
	strand->group = number - 1;
	groups[strand->group].refs += llabs(strand->refs);
	if (!is_get)
		groups[strand->group].seq = strand->seq;
	return true;
}

static bool grouping_try(struct grouping *grouping, struct match *match, enum likeness likeness,
			 uint64_t slices)
{
	size_t count = grouping->members.count;

	grouping->get_count = grouping->put_count = 0;
	grouping->is_exact = likeness == LIKE_NOTHING;
	map_fini(&grouping->index);
	for (size_t i = 0; i < count; i++) {
		struct strand *strand = &match->strands.items[grouping->members.items[i]];
		uint64_t key = likeness_key(match->model, likeness, strand->site);

		if (slices > 1)
			key |= i * slices / count << 32;
		if (!strand_join(grouping, strand, key, grouping->is_exact) ||
		    (slices > 1 && grouping->get_count + grouping->put_count > EXACT_MAX))
			return false;
	}
	return true;
}

bool grouping_by_site(struct grouping *grouping, struct match *match)
{
	if (grouping->members.count <= EXACT_MAX)
		return grouping_try(grouping, match, LIKE_NOTHING, 1);
	return grouping_try(grouping, match, LIKE_SITE, 12) ||
	       grouping_try(grouping, match, LIKE_SITE, 4) ||
	       grouping_try(grouping, match, LIKE_SITE, 1);
}

void grouping_by_role(struct grouping *grouping, struct match *match)
{
	if (!grouping_try(grouping, match, LIKE_ROLE, 1) &&
	    !grouping_try(grouping, match, LIKE_FUNCTION, 1))
		grouping_try(grouping, match, LIKE_ANYTHING, 1);
}
