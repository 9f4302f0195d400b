/* What the code does once a put has taken the last reference, and how it tells that it has. */
#pragma once

#include "common/code/typing.h"

enum disposal {
	DISPOSAL_UNKNOWN,
	DISPOSAL_DESTRUCTOR, /* a function that frees it or is named so, or an indirect call */
	DISPOSAL_ALLOCATOR,  /* free or delete */
};

struct release {
	bool is_tested;	    /* the code acts on the last reference; if not, the rest is 0 */
	bool is_zero_based; /* the last put finds 0, where most counts have 1 */
	uint8_t shift;	    /* one reference is 1 << shift */
	uint8_t bits;	    /* the test ignores a flag this far above that; 0 if it ignores none */
	enum disposal disposal;
	uint32_t call; /* the vaddr of the call that disposes of the object */
	/* For a zero-based count, the vaddr of a comparison that skips the last decrement, or 0. */
	uint32_t bypass;
	int32_t distance; /* from the pointer that is destroyed to the count */
};

/*
 * Studies the put that the instruction at INDEX makes, by a store or by calling a helper. The count
 * is in the WIDTH bytes at ADDRESS. Looking for flags takes much longer than the rest.
 */
struct release release_study(struct typing *typing, size_t index, struct value address,
			     unsigned width, bool wants_flags);

/* What the call does with its first argument, going by the name of its function. */
enum disposal call_disposal(struct typing *typing, const struct insn *call);
const char *call_name(struct typing *typing, const struct insn *call);
