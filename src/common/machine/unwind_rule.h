/* How to find the caller of any instruction of a module. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/machine/machine.h"

enum rule_kind {
	/* Below REG_COUNT, the CFA (the caller's stack pointer) is that register + cfa_offset. */
	RULE_SAVED_CFA = REG_COUNT, /* a realigned stack: it is saved at REG_FRAME + cfa_offset */
	RULE_SIGNAL,		    /* the kernel's signal frame */
	RULE_END,		    /* the outermost frame, or one that nothing describes */
};

/* The rule at the first instruction of any function, and at its return. */
static inline struct unwind_rule unwind_rule_at_entry(void)
{
	return (struct unwind_rule){ .cfa_offset = ENTRY_CFA_OFFSET, .kind = REG_STACK };
}

/* Whether the CFA is a register plus cfa_offset. The rule's kind is then that register. */
static inline bool unwind_rule_has_register(struct unwind_rule rule)
{
	return rule.kind < REG_COUNT;
}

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
