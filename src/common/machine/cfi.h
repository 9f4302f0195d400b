/* Reduces DWARF's call frame information to the rules that the agent's unwinder follows. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "common/machine/unwind_rule.h"

/* The rule for one row of CFI; RULE_END if no rule can say what it does. */
struct unwind_rule unwind_rule_from_cfi(Dwarf_Frame *frame, bool is_signal);
