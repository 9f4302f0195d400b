/* The shapes of call frame information that compilers and linkers produce for x86-64. */
#include "common/machine/cfi.h"

#include <dwarf.h>

enum {
	DWARF_RETURN_ADDRESS = 16
};

static int16_t rbp_offset_of(Dwarf_Frame *frame)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, RBP, room, &ops, &count) || count != 2 ||
	    ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
		return 0;
	return (int16_t)ops[1].number;
}

struct unwind_rule unwind_rule_from_cfi(Dwarf_Frame *frame, bool is_signal)
{
	struct unwind_rule rule = { .kind = is_signal ? RULE_SIGNAL : RULE_END };
	Dwarf_Op room[3], *ops;
	size_t count;

	if (is_signal || dwarf_frame_register(frame, DWARF_RETURN_ADDRESS, room, &ops, &count) ||
	    count != 2 || (int64_t)ops[1].number != -8 || dwarf_frame_cfa(frame, &ops, &count))
		return rule;
	if (count == 1 && ops[0].atom == DW_OP_bregx && ops[0].number < REG_COUNT)
		return (struct unwind_rule){ (int32_t)ops[0].number2, rbp_offset_of(frame),
					     ops[0].number, 0 };
	if (count == 2 && ops[0].atom == DW_OP_breg6 && ops[1].atom == DW_OP_deref)
		return (struct unwind_rule){ .cfa_offset = (int32_t)ops[0].number,
					     .kind = RULE_SAVED_CFA };
	/*
	 * The linker describes a whole PLT by one expression. Once a stub's symbol is bound, only
	 * its first jump runs, and nothing has been pushed by then.
	 */
	if (count > 2 && ops[0].atom == DW_OP_breg7 && ops[1].atom == DW_OP_breg16)
		return unwind_rule_at_entry();
	return rule;
}
