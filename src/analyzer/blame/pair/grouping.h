/* A set of events, merged into few enough groups to be matched exactly. Private to match.c. */
#pragma once

#include "analyzer/blame/pair/match.h"
#include "analyzer/blame/pair/transport.h"

enum {
	EXACT_MAX =
		64, /* groups in all, as long as there is a coarser way that keeps sites apart */
	GROUPS_MAX = TRANSPORT_MAX - MATCH_MAX_POINTER_GROUPS - 8 /* of gets, and of puts */
};

struct group {
	uint64_t seq;	    /* its first get, or its last put */
	uint64_t scope_end; /* of a get: the seq by which its owner had returned */
	int64_t refs;	    /* always positive */
	/* Of the first group of gets with a role: how many the solution gives to puts. */
	int64_t budget;
	struct group *pool; /* that first group */
	uint32_t site;	    /* that stands for all its events */
	uint32_t newest;    /* of gets: 1 + the latest event with references left, or 0 */
	int unpaired_cost;
};

struct grouping {
	u32_vec members; /* indexes of events, by seq */
	struct group gets[TRANSPORT_MAX], puts[TRANSPORT_MAX];
	int get_count, put_count;
	bool is_exact; /* every group is one event */
	struct map index;
	struct transport transport;
};

/* Groups `members`, merging those that are as alike as possible. */
void grouping_make(struct grouping *grouping, struct match *match);
