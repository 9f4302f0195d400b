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
	REG_SWAP_EXPECTED = RAX, /* what a compare-and-swap expects to find */
};

enum {
	ARGUMENT_REGISTERS = 6,
	RED_ZONE = 128, /* bytes below the stack pointer that a function may use */
};

static inline enum reg argument_register(unsigned index)
{
	static const uint8_t registers[ARGUMENT_REGISTERS] = { RDI, RSI, RDX, RCX, R8, R9 };

	return registers[index];
}
