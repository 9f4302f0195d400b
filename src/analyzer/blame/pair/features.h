/* The evidence for each explanation of a reference. Every site must have been resolved. */
#pragma once

#include "analyzer/blame/pair/model.h"
#include "analyzer/blame/pair/weights.h"

/* The pointers that lead from one member of one type's live objects to another type's. */
struct link_kind {
	const char *member; /* NULL if unknown */
	uint32_t holder_type, hops;
	uint32_t claim_site;	 /* if refcnt.h named the holder: where it took its reference */
	uint32_t library_module; /* if the holder is a library's own state: that library */
	bool is_to_self;
	bool is_born_with; /* the same call made that state and its target */
	bool is_too_many;  /* some object has more of them than it has references */
};

/* That the put at PUT releases what GET took. Returns whether the owner of GET was running. */
bool score_pair(struct score *score, struct model *model, uint32_t get, uint32_t put);

/* That the get or put at site ID is the one without a partner. */
void score_alone(struct score *score, struct model *model, uint32_t id);

/* That a pointer of KIND is the reference that GET took, over its being lost. */
void score_held(struct score *score, struct model *model, uint32_t get,
		const struct link_kind *kind);

/* Whether PUT happened before the owner of GET returned, as far as stacks can tell. */
bool pair_is_local(const struct model *model, uint32_t get, uint32_t put);

/* Whether the code takes GET's pointer straight to PUT, within one call of some function. */
bool pair_is_direct(struct model *model, uint32_t get, uint32_t put);

/* The same, even if the reference has been used up on the way. */
bool pair_meets(struct model *model, uint32_t get, uint32_t put);

/* Whether the code shows any way for GET's reference to come to PUT. */
bool pair_is_linked(struct model *model, uint32_t get, uint32_t put);

/*
 * Whether a library makes PUT in order to sink a floating reference. GLib sinks by a get and a put,
 * so from then on that get stands for the reference that the object was born with.
 */
bool put_is_sinking(const struct model *model, uint32_t put);
