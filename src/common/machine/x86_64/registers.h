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
	RED_ZONE = 128,	    /* bytes below the stack pointer that a function may use */
	PATCH_SIZE_MIN = 2, /* bytes that a probe overwrites: a short jump */
	PATCH_SIZE_MAX = 6, /* a call through the GOT */
	PATCH_PAGE_SIZE = 4096,
	JUMP_TABLE_FORMATS = 3,
};

#define MACHINE_NAME "x86-64"
#define MACHINE_ELF EM_X86_64 /* the e_machine of an ELF header; needs <elf.h> */

static inline enum reg argument_register(unsigned index)
{
	static const uint8_t registers[ARGUMENT_REGISTERS] = { RDI, RSI, RDX, RCX, R8, R9 };

	return registers[index];
}
