/*
 * Takes stacks by the rules that refcnt-collect made from .eh_frame. It walks only until it meets
 * a frame of the previous stack, and from there just checks that the return addresses still stand.
 * A stack is known by a hash of its return addresses, so the common case looks nothing up per frame
 * but its rule.
 */
#pragma once

#include "collector/agent/agent.h"

enum {
	RULE_CACHE_SIZE = 4096,
	FRAME_HINTS = 4096,
};

/* A caller of the probed code. */
struct frame {
	const uint64_t *slot; /* where its return address is kept */
	uint64_t pc; /* the return address; for a frame that a signal interrupted, 1 past its pc */
	uint64_t hash;		  /* of it and its callers */
	const uint64_t *rbp_slot; /* where its rbp is kept; not known to be readable */
	uint64_t rbp;		  /* only if it is needed */
	bool needs_rbp;		  /* the walk from here depends on the value of rbp */
	bool checks_rbp;	  /* that is so here or further out */
};

/* One that has just been walked. */
struct fresh_frame {
	const uint64_t *slot;
	uint64_t pc;
	const uint64_t *rbp_slot;
	bool uses_rbp; /* its CFA comes from rbp */
};

struct unwinder {
	struct frame *frames;	   /* from index 1, outermost first, after sentinels */
	struct fresh_frame *fresh; /* innermost first */
	uint32_t depth, capacity;
	bool is_reusable; /* the stack is one stretch of memory: it crosses no signal frame */
	uint64_t readable_start, readable_size;
	uint32_t frame_at[FRAME_HINTS]; /* by slot: the index of the frame that last had it */
	struct cached_rule {
		uint64_t pc;
		struct unwind_rule rule;
	} rules[RULE_CACHE_SIZE];
};

/* Differences spread only upwards, which will do for addresses and keeps the chain short. */
HOT uint64_t hash_add(uint64_t hash, uint64_t value)
{
	return (hash ^ value) * 0x9e3779b97f4a7c15;
}

HOT uint64_t hash_mix(uint64_t value)
{
	value = hash_add(value, value >> 32);
	return value ^ value >> 32;
}

/* False if there is no memory for it. */
bool unwinder_init(struct unwinder *unwinder);
/* Forgets what it knows of the stack, and if MODULES_CHANGED of the code too. */
void unwinder_reset(struct unwinder *unwinder, bool modules_changed);

/* Leaves in `frames` the callers of the code that RULE describes. Returns the innermost. */
const struct frame *unwind(struct unwinder *unwinder, struct unwind_rule rule,
			   const uint64_t *registers);
struct unwind_rule unwind_rule_find(uint64_t pc);
