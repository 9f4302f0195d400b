/*
 * Finds the frame that answers for a get or a put. Inside it lie the functions that only do the
 * counting, and the wrappers that only hand the reference on; docs/blame.md lists the rules.
 */
#pragma once

#include "analyzer/blame/sites.h"
#include "analyzer/blame/statement.h"

/* Nodes of a site's stack. */
struct ownership {
	uint32_t stack;
	uint32_t caller;  /* the first past the functions that do the counting */
	uint32_t entry;	  /* the first of the user's own */
	uint32_t entered; /* the one that `entry` called, or 0 */
	uint32_t owner;
	uint32_t callee; /* the one that `owner` called, or 0 */
};

/* Remembers what was decided about frames. A zeroed one is empty. */
struct owners {
	struct map statements, judgements;
	struct map keepers; /* places that keep their reference, although they seem to hand it on */
	struct map handles; /* by handle_key: structs that stand for the reference inside them */
};

static inline uint64_t handle_key(const struct site *site, const char *name)
{
	return hash_string(name, key_pair(site->input->id, site->tracked));
}

void owners_fini(struct owners *owners);

/* TYPE is the name of SITE's type. */
struct ownership owners_find(struct owners *owners, struct calls *calls, const struct site *site,
			     const char *type);

/* The statement of NODE's frame, which called CALLEE. Owned by OWNERS. */
struct statement *owners_statement(struct owners *owners, const struct calls *calls, uint32_t node,
				   uint32_t callee, bool is_get);
