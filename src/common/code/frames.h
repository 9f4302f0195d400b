/* What a module's call frame information says: where functions lie, and how to unwind them. */
#pragma once

#include "common/binary/binary.h"
#include "common/binary/vaddr_range.h"
#include "common/machine/unwind_rule.h"

/* A stretch of code with one entry in .eh_frame or one symbol. A cold part is one of its own. */
struct function {
	uint32_t start, end;
	uint32_t exception_table; /* vaddr of its LSDA, or 0 */
};

typedef VEC(struct function) function_vec;

/* Orders struct vaddr_range by start, for qsort. */
static inline int vaddr_range_compare(const void *a, const void *b)
{
	return compare(((const struct vaddr_range *)a)->start,
		       ((const struct vaddr_range *)b)->start);
}

/* By address, without overlaps. */
void functions_list(struct binary *binary, function_vec *functions);
/* Appends the vaddrs at which exceptions enter FUNCTION. */
void landing_pads_list(const struct binary *binary, const struct function *function, u32_vec *pads);

/* Fills TABLE with a struct unwind_table. */
void unwind_table_build(struct binary *binary, byte_vec *table);
