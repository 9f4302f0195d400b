/*
 * How unlikely each explanation of a reference is. Only differences matter; ten points are about
 * a factor of three. Every site must have been resolved.
 */
#pragma once

#include "analyzer/blame/model.h"

enum {
	COST_SURE = 12,		/* a pair in one function at up to this cost needs no second look */
	COST_OUT_OF_SCOPE = 12, /* added when the owner had returned in between */
};

/* The pointers that lead from one member of one type's live objects to another type's. */
struct link_kind {
	const char *member; /* NULL if unknown */
	uint32_t holder_type, hops;
	uint32_t claim_site;	  /* if refcnt.h named the holder: where it took its reference */
	uint32_t resident_module; /* if the holder is a resident: its library; see residents.h */
	bool is_to_self;
	bool is_born_with; /* the same call made that resident and its target */
	bool is_too_many;  /* some object has more of them than it has references */
};

/* That the put at PUT releases what GET took. Sets IS_LOCAL if the owner of GET was running. */
int cost_of_pair(struct model *model, uint32_t get, uint32_t put, bool *is_local);

/* That the get or put at site ID is the one without a partner. */
int cost_of_unpaired(struct model *model, uint32_t id);

/* That a pointer of KIND is the reference that GET took, over its being lost. */
int cost_of_holding(struct model *model, uint32_t get, const struct link_kind *kind);

/* Whether PUT happened before the owner of GET returned, as far as stacks can tell. */
bool pair_is_local(const struct model *model, uint32_t get, uint32_t put);
