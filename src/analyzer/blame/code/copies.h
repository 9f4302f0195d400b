/* What a function does with a pointer, found by following its copies along every path. */
#pragma once

#include "analyzer/blame/code/slots.h"

enum use_kind {
	USE_READ = 1 << 0,	/* memory is accessed through it */
	USE_LEND = 1 << 1,	/* it goes to a callee that leaves the reference alone */
	USE_OFFER = 1 << 2,	/* it goes to a callee that may do anything */
	USE_STORE = 1 << 3,	/* it is stored in a slot, by the function or by a callee */
	USE_OUTPUT = 1 << 4,	/* it is written to what a parameter points to */
	USE_RETURN = 1 << 5,	/* it is the result */
	USE_RELEASE = 1 << 6,	/* a put, or a callee that makes one */
	USE_TAKE = 1 << 7,	/* a get */
	USE_DUPLICATE = 1 << 8, /* a get whose result is used, and so has the new reference */
};

struct use {
	uint32_t op;
	uint16_t location; /* that has the pointer */
	uint16_t kind;	   /* enum use_kind */
	bool is_held;	 /* on some path, the reference is the latest that has not been released */
	bool is_first;	 /* likewise, and it has not been stored either */
	bool is_earlier; /* it comes before the get */
	struct slot_set kept; /* where this use stores it */
};

/* How clearly some path ends without passing the reference on, or releasing it. */
enum drop {
	DROP_NONE,
	DROP_AFTER_OFFER, /* unless a callee of unknown habits took it over */
	DROP_CERTAIN,
};

struct pointer_flow {
	VEC(struct use) uses;
	unsigned kinds;	      /* of the uses while the reference is held */
	unsigned later_kinds; /* of the uses after the start */
	bool gives_unstored;  /* on some path it gets to the caller, and into no slot */
	passage_vec outputs;  /* by which the pointer gets to the caller */
	struct slot_set kept; /* where it is stored */
	u64_vec callbacks;    /* the functions that are passed along with it, by callback_key */
	enum drop drop;
	u32_vec drop_path;	      /* the operations on the way to that end */
	int8_t least_left, most_left; /* references that paths end with, having begun with one */
	bool is_stored_in_global;     /* by the function itself */
	bool is_spilled;	      /* it is written to memory, if only to the frame */
	bool is_complete;
};

/* Where to begin following. */
struct flow_start {
	uint32_t op;	   /* the call or get after which the reference exists */
	u32_vec received;  /* the locations that the operation fills */
	uint16_t subject;  /* or else the one that it reads, whose earlier copies count too */
	bool is_uncertain; /* an output, which a failing call leaves alone */
};

/* The caller frees the result. */
struct pointer_flow *pointer_follow(struct procedure *procedure, const struct flow_start *start);
void pointer_flow_free(struct pointer_flow *flow);

static inline uint64_t callback_key(const struct procedure *procedure, uint32_t vaddr)
{
	return key_pair(procedure->module->id, vaddr);
}
