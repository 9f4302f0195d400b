/*
 * Pairs the gets and puts of one object at the least total cost. Short histories are solved event
 * by event. Longer ones are first merged into a bounded number of groups, so that the time taken
 * is linear in the events.
 */
#pragma once

#include "analyzer/blame/events/history.h"
#include "analyzer/blame/pair/features.h"

enum {
	MATCH_MAX_POINTER_GROUPS = 24,
	MARGIN_MAX = 1000,
};

/* One event, or a tally of events at one site. */
struct match_event {
	uint64_t seq; /* of a tally: its first get, or its last put */
	int64_t refs; /* negative for puts; matching leaves here what found no partner */
	uint32_t site;
	uint32_t group, older; /* the matcher's */
};

/* Indexes of events. */
struct pairing {
	uint32_t get, put;
	int64_t refs;
};

/* Pointers that may account for references that are left. */
struct pointer_group {
	const struct link_kind *kind;
	int64_t refs;
};

/* References of one event that have no partner. */
struct leftover {
	uint32_t event;
	int64_t refs; /* negative for puts */
	int holder;   /* that accounts for them, or -1 */
	int margin;   /* the extra cost of leaving `runner_up` instead, or of having no holder */
	uint32_t runner_up; /* a site on another line, or 0 */
};

struct grouping;

/* Zero it, set `model`, and reuse it for one object after another. */
struct match {
	struct model *model;
	VEC(struct match_event) events; /* by seq */
	VEC(struct pointer_group) pointers;
	int64_t excess; /* how many puts must be left over, besides those that precede every get */

	/* For fitting the weights, and otherwise zero. */
	uint32_t forced_place; /* the line whose references are to be left over, if they can be */
	float *amounts;	       /* by feature: what the solution's cost is made of */

	VEC(struct pairing) pairings;
	VEC(struct leftover) leftovers;
	int64_t cost;
	struct grouping *grouping;
};

void match_fini(struct match *match);

/* Forgets the last object. */
void match_reset(struct match *match);
/* Adds the next event. A free releases what references are left, so pass it their number. */
void match_add(struct match *match, uint32_t site, uint64_t seq, int64_t refs);
/* Resets MATCH and adds all of HISTORY. Returns the number of references left. */
int64_t match_load(struct match *match, const struct object_history *history);

/* Fills `pairings`, `leftovers` and `cost`. */
void match_solve(struct match *match);
