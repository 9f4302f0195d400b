/* Finds the branch by which the code acts on the result of a decrement. */
#pragma once

#include "common/code/flow.h"

struct zero_test {
	size_t branch;	  /* the index of a conditional branch on the count */
	size_t if_zero;	  /* of the instruction that follows it when the count has run out */
	size_t otherwise; /* of the one that follows when it has not */
};

/* Finds a test of the decrement that the store at INDEX makes, passing over the first SKIPPED. */
bool zero_test_find(const struct dataflow *flow, size_t index, int skipped, struct zero_test *test);

/* Whether the test is all that ends a loop around its decrement. */
bool zero_test_ends_loop(const struct dataflow *flow, const struct zero_test *test);

/*
 * A compiler drops the store of a count that has run out, since the object is freed next. Returns
 * the vaddr of the branch that bypasses the store at INDEX in that case, or 0. LAST is what the
 * count holds for the last reference.
 */
uint32_t zero_test_bypass(const struct dataflow *flow, size_t index, int32_t last);

/*
 * A test of the count that comes before its decrement, such as an assertion. An extra put may get
 * no further, and so write nothing.
 */
struct precheck {
	uint32_t vaddr; /* of the instruction that reads the count; 0 if there is none */
	struct operand count;
	bool aborts;
};

/* Looks for one before the store at INDEX. */
struct precheck zero_test_precheck(const struct dataflow *flow, struct code *code, size_t index);
