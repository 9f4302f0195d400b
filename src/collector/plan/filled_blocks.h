/* Finds code that fills a new block with zeros or a copy, and so may give birth to an object. */
#pragma once

#include "common/code/typing.h"

struct filled_block {
	uint32_t vaddr; /* of the next instruction, or for a tail call of the function's entry */
	bool is_tail_call, is_copy;
	struct ctype *type;
	struct operand object; /* where the block is by then */
};

typedef VEC(struct filled_block) filled_block_vec;

/* Each appends the instruction at INDEX if it fills a block: a call, or a block instruction. */
void filling_call_note(struct typing *typing, size_t index, filled_block_vec *blocks);
void filling_insn_note(struct typing *typing, size_t index, filled_block_vec *blocks);
