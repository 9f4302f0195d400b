/* The registers of x86-64, and its calling convention. */
#pragma once

#include <stdint.h>

/* The general registers, numbered as in DWARF. */
enum reg {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	REG_COUNT,

	/* Code outside the processor's folders knows registers only by these roles. */
	REG_STACK = RSP,
	REG_FRAME = RBP,
	REG_RESULT = RAX,
	REG_SECOND_RESULT = RDX, /* for a struct of two words */
	REG_ARGUMENT_0 = RDI,
	REG_ARGUMENT_1 = RSI,
	REG_ARGUMENT_2 = RDX,
	REG_SYSCALL_NUMBER = RAX,
	REG_SYSCALL_ARGUMENT_0 = RDI,
	REG_NOTE_OBJECT = RDI, /* where the macros of refcnt.h put their operands */
	REG_NOTE_HOLDER = RSI,
	REG_SWAP_EXPECTED = RAX, /* what a compare-and-swap expects to find */
};

/* A bit for each register. */
typedef uint16_t register_set;

#define ALL_REGISTERS ((register_set)0xffff)
/* Those that a called function need not preserve. */
#define CALL_CLOBBERS                                                                              \
	((register_set)(1 << RAX | 1 << RDX | 1 << RCX | 1 << RSI | 1 << RDI | 1 << R8 | 1 << R9 | \
			1 << R10 | 1 << R11))

enum {
	ARGUMENT_REGISTERS = 6,
	RED_ZONE = 128,	      /* bytes below the stack pointer that a function may use */
	ENTRY_CFA_OFFSET = 8, /* from the stack pointer to the CFA on entry: what a call pushes */
};

static inline enum reg argument_register(unsigned index)
{
	static const uint8_t registers[ARGUMENT_REGISTERS] = { RDI, RSI, RDX, RCX, R8, R9 };

	return registers[index];
}
