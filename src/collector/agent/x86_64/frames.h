/*
 * The layout of a stack frame on x86-64. The CFA (canonical frame address) is the stack pointer
 * that the caller had before its call:
 *
 *	CFA			the caller's frame begins here
 *	CFA - 8			the return address
 *	CFA + rbp_offset	the caller's rbp, if this function has saved it
 */
#pragma once

#include <stdbool.h>

#include "collector/agent/compiler.h"
#include "common/machine/unwind_rule.h"

/* Where a frame keeps the state of its caller. None of these is known to be readable. */
struct caller_place {
	uint64_t sp;
	uint64_t return_at;
	uint64_t fp_at; /* of the frame pointer; outside the frame if that is not saved */
};

/* REGISTERS are the innermost frame's, for processors that may keep a return address in one. */
HOT struct caller_place caller_locate(struct unwind_rule rule, uint64_t cfa,
				      const uint64_t *registers)
{
	(void)registers;
	return (struct caller_place){ cfa, cfa - 8, cfa + rule.rbp_offset };
}

/* One step further out than CALLEE, by a RULE that starts from the stack pointer. */
HOT struct caller_place caller_locate_next(struct caller_place callee, struct unwind_rule rule)
{
	/* This is callee.sp, written so that a loop keeps only return_at in a register. */
	return caller_locate(rule, callee.return_at + 8 + rule.cfa_offset, NULL);
}

/* For RULE_SAVED_CFA. A function that realigns its stack saves the caller's rbp where FP points. */
HOT struct caller_place caller_locate_realigned(uint64_t cfa, uint64_t fp)
{
	return (struct caller_place){ cfa, cfa - 8, fp };
}

/* Whether the step from SP to CALLER goes up the stack. Every call pushes, so each must. */
HOT bool caller_is_above(struct caller_place caller, uint64_t sp)
{
	return caller.sp > sp;
}

/* The code address in a saved return address. Other processors add a signature to it. */
HOT uint64_t return_address_strip(uint64_t saved)
{
	return saved;
}
