/* The registers of the probed code, as entry.S saves them on x86-64. */
#pragma once

#include <stdbool.h>

#include "collector/agent/compiler.h"
#include "common/machine/machine.h"

/* The last two members are the words that the trampoline and entry.S pushed first. */
struct registers {
	uint64_t general[REG_COUNT];
	uint64_t pc;		 /* set by probe_fire; debuggers unwind through it */
	uint8_t overflow, flags; /* by seto and lahf */
	uint64_t frame[2];	 /* the host's rbp, and the way back to the trampoline */
	uint64_t restored_rdi;	 /* the host gets rdi back from here, and not from `general` */
};

enum {
	FLAG_ZERO = 1 << 6,
	/* A probe's frame takes at least this much below the host's stack pointer... */
	MIN_PROBE_FRAME = RED_ZONE + REG_COUNT * 8,
	MAX_PROBE_FRAME = 512,	 /* ...and the registers that it saved lie within this much */
	VECTOR_SAVE_SIZE = 4096, /* what call_on_stack takes from the top of its stack */
};

/* In a probe just after a compare-and-swap: whether that stored its value. */
HOT bool swap_has_succeeded(const struct registers *registers)
{
	return registers->flags & FLAG_ZERO;
}

/* In a probe at the start of a function: the address at which its return address can be read. */
HOT uint64_t entry_return_slot(const struct registers *registers)
{
	return registers->general[RSP];
}

/* In a probe at the start of a function: an argument. The function sees what is stored there. */
HOT uint64_t *argument_slot(struct registers *registers, unsigned index)
{
	enum reg reg = argument_register(index);

	return reg == RDI ? &registers->restored_rdi : &registers->general[reg];
}

/* In a probe before a system call instruction: the call's number. The kernel sees a change. */
HOT uint64_t *system_call_number_slot(struct registers *registers)
{
	return &registers->general[RAX];
}

HOT uint64_t system_call_argument(const struct registers *registers, unsigned index)
{
	static const uint8_t order[] = { RDI, RSI, RDX, R10, R8, R9 };

	return registers->general[order[index]];
}
