/* Takes stacks by the rules that refcnt-collect made from .eh_frame. unwind.c has the method. */
#pragma once

#include "collector/agent/agent.h"

enum {
	RULE_CACHE_SIZE = 16384,
	FRAME_HINTS = 4096,
};

/* A caller of the probed code. */
struct frame {
	const uint64_t *slot; /* where its return address is kept */
	uint64_t pc; /* the return address; for a frame that a signal interrupted, 1 past its pc */
	uint64_t hash;	/* of it and its callers */
	uint64_t power; /* of HASH_FACTOR, by which the hash of its callees is multiplied */
	const uint64_t *fp_slot; /* where its frame pointer is kept; not known to be readable */
	uint64_t fp;		 /* the value there, if needs_fp */
	bool needs_fp;		 /* the walk from here depends on the value of fp */
	bool checks_fp;		 /* that is so here or further out */
};

/* One that has just been walked. */
struct fresh_frame {
	const uint64_t *slot;
	uint64_t pc;
	const uint64_t *fp_slot;
	bool uses_fp; /* its CFA comes from fp */
};

struct unwinder {
	struct frame *frames;	   /* from index 1, outermost first, after sentinels */
	struct fresh_frame *fresh; /* innermost first */
	uint32_t depth, capacity;
	const struct frame *anchor; /* the frame that recent stacks have shared, or NULL */
	const uint64_t *unlisted; /* the last stack's registers, if it was hashed but not listed */
	struct unwind_rule unlisted_rule;
	bool is_reusable; /* the stack is one stretch of memory: it crosses no signal frame */
	uint64_t readable_start, readable_size;
	uint32_t frame_at[FRAME_HINTS]; /* by slot: the index of the frame that last had it */
	struct cached_rule {
		uint64_t pc;
		struct unwind_rule rule;
	} rules[RULE_CACHE_SIZE];
};

#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

HOT uint64_t hash_mix(uint64_t value)
{
	value = (value ^ value >> 32) * HASH_FACTOR;
	return value ^ value >> 32;
}

/* False if there is no memory for it. */
bool unwinder_init(struct unwinder *unwinder);
/* Forgets what it knows of the stack, and if MODULES_CHANGED of the code too. */
void unwinder_reset(struct unwinder *unwinder, bool modules_changed);

/* Returns the hash of the callers of the code that RULE describes. */
uint64_t unwind(struct unwinder *unwinder, struct unwind_rule rule, const uint64_t *registers);
/* Leaves those callers in `frames`. The registers must still be there. */
void unwinder_list(struct unwinder *unwinder);
struct unwind_rule unwind_rule_find(uint64_t pc);
