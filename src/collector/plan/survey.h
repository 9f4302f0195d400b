/* One pass over a module's code, which lists the instructions that may write a count. */
#pragma once

#include "collector/plan/filled_blocks.h"
#include "collector/plan/release.h"
#include "collector/plan/zero_test.h"

enum {
	MAX_STEP = 4 /* a compiler merges a few gets or puts, no more */
};

/* A store, and what is known of the memory that it changes. */
struct write {
	struct insn insn;
	struct counter *counter; /* for SCALAR_COUNTER */
	enum scalar_kind target;
	enum shape shape;
	int32_t delta;
	int32_t offset; /* of the address from the value that it is based on */
	/* The vaddr of a branch that avoids this store for the last reference, or 0. */
	uint32_t bypass;
	uint32_t bypass_at_zero; /* the same, should 0 turn out to mean one owner */
	struct precheck precheck;
	int16_t skip;	  /* from the address to the counter; negative if only its end is written */
	int32_t constant; /* that it stores, if is_constant */
	bool is_constant;
	bool follows_load;  /* it may put back what was just read, as `n += up ? 1 : -1` does */
	bool is_count_like; /* enough so for a weak probe, should it have no counter */
	bool is_spanning;   /* it begins in an earlier member */
};

/* Whether it gives its counter a value that does not come from the old one. */
static inline bool write_is_set(const struct write *write)
{
	return write->shape == SHAPE_SET && !write->delta && !write->counter->is_bit_field;
}

/* A call that is given the address of a counter. */
struct helper_call {
	uint32_t vaddr;
	uint8_t reg, offset; /* the counter lies this far past the register */
	struct counter *counter;
};

/*
 * A decrement of no known type in the user's source, after which the code tests for the last
 * reference.
 */
struct untyped_put {
	size_t write; /* in the survey */
	Dwarf_Die function;
	struct release release;
	bool has_owner;
	bool is_lost; /* there are gets to match, and no type could be given to them */
};

/* A store of 1, of no known type, into memory that a call has just returned. */
struct untyped_birth {
	struct write write;
	Dwarf_Die function;
};

/* A decrement, in the user's source, of an integer that is kept apart from what it frees. */
struct detached_put {
	size_t write; /* in the survey */
	Dwarf_Die function;
};

struct survey {
	VEC(struct untyped_put) untyped_puts;
	VEC(struct untyped_birth) untyped_births;
	filled_block_vec filled_blocks;
	VEC(struct detached_put) detached_puts;
	VEC(struct write) writes;
	VEC(struct helper_call) helper_calls;
	struct map is_surveyed; /* by the start of a function */
	/* Called for each function that has DWARF, while its analysis is at hand. */
	void (*visit)(struct typing *typing, void *context);
	void *context;
};

/* What can be told of the store at INDEX without types. */
struct write write_describe(const struct dataflow *flow, size_t index);

/* Notes what one put of COUNTER does with the last reference. */
void release_note(struct counter *counter, const struct release *release);

/* Surveys the functions that have DWARF, and notes in each counter how it is used. */
void survey_typed(struct survey *survey, struct code *code, struct debug_index *index);
/* Surveys the rest. */
void survey_untyped(struct survey *survey, struct code *code);
void survey_fini(struct survey *survey);
