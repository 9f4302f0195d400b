/* A set of strands, merged into few enough groups to be matched exactly. Private to match.c. */
#pragma once

#include "analyzer/blame/match.h"
#include "analyzer/blame/transport.h"

enum {
	GROUPS_MAX = TRANSPORT_MAX - MATCH_MAX_BIDS - 8 /* of gets, and of puts */
};

struct group {
	uint64_t seq; /* its first get, or its last put */
	int64_t refs; /* always positive */
	/* Of the first group of gets with a role: how many the solution gives to puts. */
	int64_t budget;
	struct group *pool; /* that first group */
	uint32_t site;	    /* that stands for all its strands */
	uint32_t newest;    /* of gets: 1 + the latest strand with references left, or 0 */
	int unpaired_cost;
};

struct grouping {
	u32_vec members; /* indexes of strands, by seq */
	struct group gets[GROUPS_MAX], puts[GROUPS_MAX];
	int get_count, put_count;
	bool is_exact; /* every group is one strand */
	struct map index;
	struct transport transport;
};

/* Groups `members` without merging sites, or returns false if they have too many. */
bool grouping_by_site(struct grouping *grouping, struct match *match);
/* Groups `members` by merging sites that are as alike as possible. */
void grouping_by_role(struct grouping *grouping, struct match *match);
