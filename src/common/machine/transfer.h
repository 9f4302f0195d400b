/* Which words an instruction copies where, for following a pointer through machine code. */
#pragma once

#include "common/machine/insn.h"

/* The ends of a transfer. Those below REG_COUNT are the general registers. */
enum {
	END_VECTOR = REG_COUNT, /* + twice the register's number, + 1 for its second word */
	END_REGISTERS = END_VECTOR + 32, /* the number of ends that are in registers */
	END_MEMORY = END_REGISTERS,	 /* the memory operand; + 1 for its second word */
	END_PUSHED = END_MEMORY + 2,	 /* the word below the stack pointer */
	END_NONE,
};

enum {
	WORD_SIZE = 8,
};

/* `to` gets a pointer to whatever `from` or `also` points into. With neither, it is overwritten. */
struct transfer {
	uint8_t to, from, also;
};

/*
 * Stores the transfers of INSN, whose bytes are at BYTES, and returns how many. They happen at
 * once. The registers in insn->written that none of them names are overwritten.
 */
size_t insn_transfers(const struct insn *insn, const uint8_t *bytes, struct transfer transfers[2]);

/* The end that INSN compares with zero, or END_NONE. */
unsigned insn_zero_tested(const struct insn *insn);

/* After such a test of a value that is not zero: 1 if BRANCH is taken, 0 if not, -1 if unknown. */
static inline int branch_on_nonzero(const struct insn *branch)
{
	return branch->condition == CONDITION_EQUAL ? branch->is_negated : -1;
}

static inline bool end_is_argument(unsigned end)
{
	for (unsigned i = 0; i < ARGUMENT_REGISTERS; i++)
		if (end == argument_register(i))
			return true;
	return false;
}

/* How far above the stack pointer the callee of CALL finds its first argument on the stack. */
int32_t call_argument_offset(const struct insn *call);
