/* One pass over a module's code, which lists the instructions that may write a count. */
#pragma once

#include "collector/plan/typing.h"
#include "collector/plan/zero_test.h"

struct write {
	struct insn insn;
	struct counter *counter; /* for SCALAR_COUNTER */
	enum scalar_kind target;
	enum shape shape;
	int32_t delta;
	int32_t offset; /* of the address from the value that it is based on */
	/* The vaddr of a branch that avoids this store for the last reference, or 0. */
	uint32_t bypass;
	struct guard guard;
	int16_t skip; /* from the address to the counter; negative if only its end is written */
};

/* A call that is given the address of a counter. */
struct hint {
	uint32_t vaddr;
	uint8_t reg, offset; /* the counter lies this far past the register */
	struct counter *counter;
};

struct survey {
	VEC(struct write) writes;
	VEC(struct hint) hints;
	struct map is_surveyed; /* by the start of a function */
	/* Called for each function that has DWARF, while its analysis is at hand. */
	void (*visit)(struct typing *typing, void *context);
	void *context;
};

/* What can be told of the store at INDEX without types. */
struct write write_describe(const struct dataflow *flow, size_t index);

/* Surveys the functions that have DWARF, and notes in each counter how it is used. */
void survey_typed(struct survey *survey, struct code *code, struct debug_index *index);
/* Surveys the rest. */
void survey_untyped(struct survey *survey, struct code *code);
void survey_fini(struct survey *survey);
