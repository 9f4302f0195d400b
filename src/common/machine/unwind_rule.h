/* How to find the caller of any instruction of a module. */
#pragma once

#include <stddef.h>

#include "common/machine/machine.h"

enum rule_kind {
	/* Below REG_COUNT: the frame's CFA is that register plus cfa_offset. */
	RULE_SAVED_CFA = REG_COUNT, /* a realigned stack: the CFA is saved at rbp + cfa_offset */
	RULE_SIGNAL,		    /* the kernel's signal frame */
	RULE_END,		    /* the outermost frame, or one that nothing describes */
};

/* How to get from a frame to its caller. The return address is just below the CFA. */
struct unwind_rule {
	int32_t cfa_offset;
	int16_t rbp_offset; /* from the CFA to the caller's rbp; 0 if rbp is unchanged */
	uint8_t kind;
	uint8_t padding;
};

/* Each rule holds from its vaddr to the next. */
struct unwind_table {
	uint64_t count;
	struct unwind_row {
		uint32_t vaddr;
		struct unwind_rule rule;
	} rows[];
};

static inline struct unwind_rule unwind_table_find(const struct unwind_table *table, uint64_t vaddr)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->rows[middle].vaddr <= vaddr)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? table->rows[low - 1].rule : (struct unwind_rule){ .kind = RULE_END };
}
