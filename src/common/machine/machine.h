/*
 * Chooses the processor. The other headers of this folder describe code in terms that hold for any
 * processor, and the processor's folder implements them. Its headers define:
 *
 * - enum reg, numbered as in DWARF, with REG_COUNT and the roles such as REG_STACK
 * - register_set, CALL_CLOBBERS, argument_register() and the rest of the calling convention
 * - the sizes of instructions and patches, struct insn_encoding and struct unwind_rule
 */
#pragma once

#if defined(__x86_64__)
#include "common/machine/x86_64/formats.h"
#include "common/machine/x86_64/registers.h"
#else
#error "refcnt has not been ported to this processor"
#endif
