/* Reads the tables through which a switch or a computed goto jumps. */
#pragma once

#include "common/code/code.h"

/* Gives the vaddr that entry INDEX of the table at TABLE names. False past the segment's end. */
bool jump_table_entry(const struct code *code, uint32_t table, struct jump_table_format format,
		      size_t index, uint64_t *target);

/*
 * Appends the vaddrs of those of INSNS that their jump tables and addresses of labels lead to. This
 * is the best guess, for value flow. Patching must not rely on it: see targets.h.
 */
void jump_targets_list(const struct code *code, const insn_vec *insns, u32_vec *targets);
