/* Where control can arrive in a module's code, and which fragments make up each function. */
#pragma once

#include "common/code/code.h"

/* What the scan found out about one struct function. */
struct fragment {
	uint32_t family;    /* the index of the fragment that stands for all of its family */
	uint32_t next;	    /* the index of another of the family; they form a ring */
	uint32_t undecoded; /* the vaddr of bytes that are no known instruction, or 0 */
	uint32_t doubtful;  /* the vaddr from which what decodes may not be what runs, or 0 */
	bool is_called;
	bool has_labels; /* an address inside it is taken, or is in a jump table */
	bool has_jumps;	 /* indirect ones; in the fragment that stands for a family, in any of it */
	bool is_thunk;	 /* it jumps by a return, as a retpoline does */
	bool is_opaque;	 /* it, or code that it is tied to, could not be read */
};

struct indirect_jump {
	uint32_t vaddr;
	bool loads_pointer; /* as opposed to going where a register says */
};

struct targets {
	struct code *code;
	VEC(struct fragment) fragments;	 /* one for each of the code's functions */
	VEC(struct indirect_jump) jumps; /* by address */
	/* The vaddrs that calls, other fragments, pointers, tables and exceptions lead to. */
	struct map entries;
};

void targets_init(struct targets *targets, struct code *code);
void targets_fini(struct targets *targets);

struct fragment *targets_fragment(const struct targets *targets, const struct function *function);

typedef VEC(const struct function *) function_list;

/* Appends FUNCTION and the rest of its family. May name too many. */
void targets_family(const struct targets *targets, const struct function *function,
		    function_list *family);
/* Whether FUNCTION is shown to be a mere fragment, so that no call begins at its start. */
bool targets_is_fragment(const struct targets *targets, const struct function *function);
/* Appends those of FUNCTION's family that are shown to be fragments of it, and of no other. */
void targets_fragments(const struct targets *targets, const struct function *function,
		       function_list *fragments);
/*
 * Appends the indirect jumps that may reach any instruction of FUNCTION's family. False if there
 * may be others, in code that could not be read.
 */
bool targets_open_jumps(const struct targets *targets, const struct function *function,
			u32_vec *jumps);
