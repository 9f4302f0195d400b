/* Runs the instructions around a put with a chosen count, to see what they would do. */
#pragma once

#include "common/code/flow.h"

/* A put, in the function that FLOW describes. */
struct put_context {
	const struct dataflow *flow;
	struct code *code;
	size_t start;	      /* the instruction that reads the count, or the call of a helper */
	struct value address; /* of the count */
	unsigned width;	      /* of the word that holds it, in bytes */
};

enum {
	MAX_EMULATED_CALLS = 24
};

struct outcome {
	uint64_t decisions; /* a hash of how the tests of the count came out; 0 if there was none */
	uint64_t stored;    /* the word after the put */
	bool has_stored;
	bool returns_truth, truth; /* the function returns the result of a test of the count */
	/* The calls that may follow a test of the count. */
	struct emulated_call {
		uint32_t index;
		bool has_object;  /* its first argument lies at a known distance from the count */
		int32_t distance; /* from that argument to the count */
	} calls[MAX_EMULATED_CALLS];
	size_t call_count;
};

/* What happens if the count's word holds WORD at the start. */
struct outcome put_emulate(const struct put_context *context, uint64_t word);
