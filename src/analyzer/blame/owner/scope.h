/*
 * One source frame of a hop: the function itself, or one that was inlined into it. A machine frame
 * is followed as a whole, and the debug info then says which of the uses are whose.
 */
#pragma once

#include "analyzer/blame/owner/hop.h"

/* How surely a declared type is the object's. */
enum likeness {
	UNLIKE,
	MAYBE_LIKE, /* void, a handle, or a type whose bases are not known */
	LIKE,
};

struct scope {
	const struct hop *hop;
	const struct site *site;
	const char *type; /* the name of the site's */
	const struct source_frames *frames;
	uint32_t level;				/* among those, from 0 for the innermost */
	const struct source_function *function; /* may be NULL */
	const struct function_types *types;	/* likewise */
	bool is_own;
};

struct scope scope_of(const struct hop *hop, const struct site *site, const char *type,
		      uint32_t level);

static inline bool scope_is_inlined(const struct scope *scope)
{
	return scope->level + 1 < scope->frames->count;
}

/* Whether operation OP belongs to SCOPE, or to a function that was inlined into it. */
bool scope_has(const struct scope *scope, uint32_t op);

/* The line of SCOPE's function that OP, which it has, belongs to. */
uint32_t scope_line(const struct scope *scope, uint32_t op);

/* The kinds of the uses in FLOW that are inside SCOPE, or outside it. */
unsigned scope_uses(const struct scope *scope, const struct pointer_flow *flow, bool is_inside);

/* Whether the hop's pointer came from the caller of SCOPE. */
bool scope_is_given_pointer(const struct scope *scope);

/*
 * Whether SCOPE itself stores nothing outside its frame, and calls nothing that may, apart from
 * what the hop calls. With AMONG, only those operations count.
 */
bool scope_is_quiet(const struct scope *scope, const struct map *among);

enum likeness scope_likeness(const struct scope *scope, const struct type_reference *reference);

/* Whether it has a parameter that points to a pointer to such an object, or to a smart pointer. */
bool scope_has_output(const struct scope *scope);
