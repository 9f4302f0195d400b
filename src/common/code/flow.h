/*
 * Value numbering over one function: for each instruction, what is in each register, as some
 * unknown value plus a constant. That is enough to tell that a store writes back a load plus one,
 * and that two addresses lie in the same object, however the compiler arranged the code.
 */
#pragma once

#include "common/code/code.h"

/* The unknown value number `id`, plus a constant. */
struct value {
	uint32_t id;
	int32_t addend;
};

enum {
	VALUE_CONSTANT,
	VALUE_FRAME,  /* the function's CFA */
	VALUE_MODULE, /* the load bias */
	VALUE_ENTRY,  /* + a register: what that held on entry */
};

/* Whether the value is a constant, or an address in the frame or among the module's globals. */
static inline bool value_is_fixed(struct value value)
{
	return value.id == VALUE_CONSTANT || value.id == VALUE_FRAME || value.id == VALUE_MODULE;
}

/* What is known at one instruction. */
struct step {
	struct value registers[REG_COUNT]; /* before the instruction runs */
	struct value address;		   /* of its memory operand */
	struct value moved;		   /* what it loads from there or stores there */
};

/* base + index * scale */
struct sum {
	uint32_t base, index, scale;
};

struct dataflow {
	insn_vec insns;
	VEC(struct step) steps;
	VEC(struct sum) sums;
	struct map sum_ids;
	struct map merges; /* the id of a merged register, to one of the values that meet in it */
};

/*
 * Analyzes flow->insns, which the caller has filled. FLOW can be used again for another function.
 */
void flow_run(struct dataflow *flow, struct code *code, uint32_t entry);
void flow_fini(struct dataflow *flow);

/* Each gives NULL unless the value came about in that way. */
const struct step *flow_load_of(const struct dataflow *flow, uint32_t id);
const struct insn *flow_call_of(const struct dataflow *flow, uint32_t id);
const struct sum *flow_sum_of(const struct dataflow *flow, uint32_t id);
/* The instruction that left the value in a register, if nothing more is known of it. */
const struct insn *flow_maker_of(const struct dataflow *flow, uint32_t id);
/* Whether the value is whichever of several that paths bring together. */
bool flow_is_merged(uint32_t id);

/* A number that the value is known to be a multiple of; at least 1. */
uint32_t flow_factor_of(const struct dataflow *flow, uint32_t id);

/* Gives one of the values that meet in ID, and whether a loop changes it from there. */
bool flow_merge_of(const struct dataflow *flow, uint32_t id, struct value *value, bool *is_looping);

/* Whether two values are the same, or were loaded from the same place. */
bool flow_same(const struct dataflow *flow, struct value a, struct value b);

/* As flow_same, but A and B may be a constant apart. */
static inline bool flow_same_base(const struct dataflow *flow, struct value a, struct value b)
{
	return flow_same(flow, (struct value){ a.id, 0 }, (struct value){ b.id, 0 });
}

/* How a store changes the memory that it writes. */
enum shape {
	SHAPE_STEP,   /* adds a known amount to what was there */
	SHAPE_CHANGE, /* adds an unknown one, or swaps */
	/*
	 * Overwrites it. A delta of 1 or -1 says that it may be a step all the same: the value is a
	 * merged one plus that, as when a loop keeps the count in a register.
	 */
	SHAPE_SET,
};

/* How the instruction at INDEX, which must store, changes memory. */
enum shape flow_shape(const struct dataflow *flow, size_t index, int32_t *delta);

/* Whether it calls a function, or jumps to one. */
bool flow_is_call(const struct dataflow *flow, size_t index);
