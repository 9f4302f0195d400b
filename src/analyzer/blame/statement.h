/*
 * What the source says about a get or a put: which variable it is about, and where that variable
 * comes from or goes. This reads tokens and parses no grammar, so it gives hints, never proof.
 */
#pragma once

#include "analyzer/blame/tokens.h"

enum {
	STATEMENT_MAX_COMPANIONS = 4,
	STATEMENT_MAX_RECEIVERS = 4,
	STATEMENT_MAX_TYPE = 48,
};

/* Names are hashes, and 0 where there is none. */
struct statement {
	uint64_t variable;			       /* the local variable or parameter */
	uint64_t slot;				       /* the member, global or container */
	uint64_t companions[STATEMENT_MAX_COMPANIONS]; /* passed along with it, as callbacks are */
	uint64_t receivers[STATEMENT_MAX_RECEIVERS];   /* the functions that it is passed to */
	uint64_t root;		       /* the variable of whose struct `slot` is a member */
	char type[STATEMENT_MAX_TYPE]; /* that `variable` is declared to point to */
	bool is_known;		       /* the source was at hand */
	bool is_stored;		       /* assigned to `slot`, not merely passed along with it */
	bool is_passed;		       /* given to a function, which may have taken it over */
	/* The line calls no get function and keeps nothing that the call gives. */
	bool is_unclaimed;
	bool is_returned;
	bool is_output;	  /* it goes to, or a put's comes from, what a pointer points to */
	bool is_released; /* the function has a put for it on some path; of a put, another one */
	bool is_parameter;
	bool is_in_parameter; /* `root` is a parameter */
	bool is_carried;      /* `root` is returned, and the reference with it */
	bool is_linked;	      /* the address of one of its members goes somewhere */
	bool is_emptied;      /* of a put: the function overwrites `slot`, or frees something */
	bool is_used_after;   /* of a put: the object is used on the next lines */
	bool calls_pointer; /* the line only calls through a pointer, whose target left no frame */
	bool lends_struct;  /* the call fills `&local`, for which the function has a put */
	bool steps_count;   /* it changes a number itself, as a get or put function does */
};

/* TOKENS are one function's. CALLEE is what was called on LINE, or NULL. */
struct statement statement_read(const struct tokens *tokens, uint32_t line, const char *callee,
				bool is_get);

/* Whether the reference, for all that the source shows, never leaves its variable. */
static inline bool statement_stays_local(const struct statement *get)
{
	return get->variable && !get->is_stored && !get->is_passed && !get->is_returned &&
	       !get->is_unclaimed && !get->is_output;
}

/* Notes that the function called NAME takes a reference of its own, and so leaves GET's alone. */
void statement_lend(struct statement *get, const char *name);

/* Whether SLOT is one of the names in PATH, such as "links.next" or "slots[3]". */
bool slot_is_in(uint64_t slot, const char *path);
