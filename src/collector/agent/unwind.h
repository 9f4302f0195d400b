/*
 * Takes stacks by the rules that refcnt-collect made from .eh_frame. It walks only until it meets
 * a frame of the previous stack, and from there just checks that the return addresses still stand.
 * A stack is known by a hash of its return addresses, so the common case looks nothing up per frame
 * but its rule.
 */
#pragma once

#include "collector/agent/agent.h"

enum {
	RULE_CACHE_SIZE = 4096
};

/* A caller of the probed code. */
struct frame {
	const uint64_t *slot; /* where its return address is kept */
	uint64_t pc; /* the return address; for a frame that a signal interrupted, 1 past its pc */
	uint64_t hash; /* of it and its callers */
	uint64_t rbp;
	const uint64_t *rbp_slot; /* where its callee saved that, or NULL */
	bool uses_rbp;		  /* its CFA comes from rbp */
	bool needs_rbp;		  /* the walk from here depends on the value of rbp */
	bool checks_rbp;	  /* that is so here or further out */
};

struct unwinder {
	struct frame *frames; /* from index 1, outermost first, after a sentinel */
	struct frame *fresh;  /* those being walked, innermost first */
	uint32_t depth, capacity;
	bool is_reusable; /* the stack is one stretch of memory: it crosses no signal frame */
	uint64_t readable_start, readable_size;
	struct cached_rule {
		uint64_t pc;
		struct unwind_rule rule;
	} rules[RULE_CACHE_SIZE];
};

HOT uint64_t hash_add(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

/* False if there is no memory for it. */
bool unwinder_init(struct unwinder *unwinder);
/* Forgets what it knows of the stack, and if MODULES_CHANGED of the code too. */
void unwinder_reset(struct unwinder *unwinder, bool modules_changed);

/* Leaves in `frames` the callers of the code that RULE describes. Returns the innermost. */
const struct frame *unwind(struct unwinder *unwinder, struct unwind_rule rule,
			   const uint64_t *registers);
struct unwind_rule unwind_rule_find(uint64_t pc);
