/*
 * The way of a pointer through the machine frames of a stack. From a get it is followed forwards,
 * out of each function that gives it to its caller. From a put it is followed backwards, out of
 * each function that got it from its caller. Stacks that begin alike share their hops.
 */
#pragma once

#include "analyzer/blame/code/copies.h"
#include "analyzer/blame/code/origins.h"
#include "analyzer/blame/events/sites.h"

enum {
	MAX_HOPS = 16
};

struct hop {
	const struct hop *inner; /* NULL for the frame of the event */
	struct code_address at;
	struct procedure *procedure; /* NULL if the pointer is only known to pass through */
	uint32_t op;
	uint32_t index;	 /* how many hops are inside it */
	uint32_t height; /* how many source frames are inside it */
	bool is_get;
	bool is_skipped; /* a library's frame, between a store and the output that it is taken to
			    fill */

	/*
	 * The way may go on with the untracked block that has the pointer, such as a handle or a
	 * callback's data. These say whether it has changed to that, on arriving and on leaving.
	 */
	bool is_block, leaves_in_block;
	struct pointer_flow *flow; /* of a get; may be NULL */
	struct hop *block; /* of a get: the same frame, following the block instead; or NULL */
	struct origins *origins;       /* of the subject; NULL if there is none */
	struct origins *block_origins; /* of a put; may be NULL */
	uint16_t subject;	       /* the location that the operation reads, if any */

	passage_vec outputs;   /* to the caller, after a get */
	passage_vec arguments; /* from the caller */
};

/* A zeroed one is empty. */
struct hops {
	struct map index;
};

void hops_fini(struct hops *hops);

/* The last hop of the way from SITE, whose type is called TYPE and whose stack ends in FRAME. */
const struct hop *hops_follow(struct hops *hops, const struct calls *calls, uint32_t frame,
			      const struct site *site, const char *type);

/* Whether the function of HOP can get to operation OP without passing the hop's own. */
bool hop_is_bypassed(const struct hop *hop, uint32_t op);

/* Whether a spec names FUNCTION as one that does what happened at SITE. */
bool site_names_function(const struct site *site, const struct source_function *function);

static inline bool hop_continues(const struct hop *hop)
{
	return (hop->outputs.count || hop->arguments.count) && hop->index + 1 < MAX_HOPS;
}

/* The source frames of HOP, or of another operation of its procedure. */
static inline const struct source_frames *hop_frames(const struct hop *hop, const struct site *site)
{
	return symbolizer_frames(site->input->symbolizer, hop->at.module, hop->at.vaddr);
}
