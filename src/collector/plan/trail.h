/*
 * Follows the object that a named function is given, through that function and those it passes the
 * object to, and lists what is written into it. This needs no DWARF: it is how a count is found in
 * a stripped library, wherever that version keeps it.
 */
#pragma once

#include "collector/plan/survey.h"

struct trail_write {
	struct write write;    /* its offset is from the start of the object */
	uint32_t call;	       /* the vaddr of the call that entered its function, or 0 */
	bool is_own;	       /* it is in the named function itself */
	bool is_unconditional; /* and no branch or call comes before it */
};

typedef VEC(struct trail_write) trail;

/* OBJECT is an argument, or something loaded through one. */
void trail_follow(struct code *code, uint32_t entry, const struct operand *object, trail *writes);
