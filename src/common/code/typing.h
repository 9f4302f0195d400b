/*
 * Gives C types to the values of one function, so that an address can be read as a member of a
 * struct. typing.c explains how.
 */
#pragma once

#include "common/code/debug_index.h"
#include "common/code/flow.h"

struct typing {
	struct debug_index *index;
	struct code *code;
	struct dataflow flow;
	struct map pointers_by_id; /* a value's id to 1 + an index into `pointers` */
	VEC(struct known_pointer {
		struct ctype *pointee;
		int32_t addend; /* the value plus this is the address of a pointee */
		uint32_t next;
	})
	pointers;
	VEC(struct local {
		struct ctype *type;
		int32_t frame_offset;
		struct vaddr_range scope;
	})
	locals;
	struct map argument_freers; /* what release.c has found out about functions */
	die_vec instances;	    /* the function, and those inlined into it */
	unsigned frame_base;	    /* a register, or BASE_NONE for the CFA */
};

/* Decodes and analyzes FUNCTION, in place of the one before. */
void typing_run(struct typing *typing, Dwarf_Die *function);
void typing_fini(struct typing *typing);

/*
 * What lies at ADDRESS when the instruction at INDEX runs, and in START how far before ADDRESS it
 * begins. If the address has several types, the one that makes it most like a count wins.
 */
struct scalar typing_scalar(struct typing *typing, struct value address, size_t index,
			    int32_t *start);

/* The largest type that POINTER is known to point at the start of, or NULL. */
struct ctype *typing_pointee(struct typing *typing, struct value pointer, size_t index);

/* The way down to the word at ADDRESS, in the type that says most about it. False if none does. */
bool typing_path(struct typing *typing, struct value address, size_t index, struct path *path);

/* The register that holds VARIABLE at VADDR, or BASE_NONE. */
unsigned variable_register(Dwarf_Die *variable, uint32_t vaddr);
