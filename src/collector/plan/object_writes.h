/* Lists what a function, and those that it passes its object to, write into that object. */
#pragma once

#include "collector/plan/survey.h"

struct object_write {
	struct write write;    /* its offset is from the start of the object */
	uint32_t call;	       /* the vaddr of the call that entered its function, or 0 */
	bool is_own;	       /* it is in the named function itself */
	bool is_unconditional; /* and no branch or call comes before it */
};

typedef VEC(struct object_write) object_write_vec;

/* OBJECT is an argument, or something loaded through one. */
void object_writes_find(struct code *code, uint32_t entry, const struct operand *object,
			object_write_vec *writes);
