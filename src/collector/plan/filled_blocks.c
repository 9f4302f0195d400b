/*
 * An object can get its first count with no store to it:
 *
 *	struct conn *copy = malloc(sizeof(*copy));
 *	*copy = *model;
 *
 * Here the compiler calls memcpy, or uses a block instruction. If what is filled came from a call,
 * has a known type and is filled whole, writes.c probes the next instruction as a birth.
 */
#include "collector/plan/filled_blocks.h"

/*
 * The type that FUNCTION allocates by its tail CALL of calloc. If it returns a void pointer, it may
 * still have a variable that points at a type of the right size.
 */
static struct ctype *returned_type(struct ctypes *types, Dwarf_Die *function,
				   const struct step *call)
{
	struct ctype *type = ctype_target(types, ctype_of(types, function));
	struct value count = call->registers[REG_ARGUMENT_0],
		     size = call->registers[REG_ARGUMENT_1];

	if (type || count.id != VALUE_CONSTANT || size.id != VALUE_CONSTANT)
		return type;
	die_for_each_child(child, function) {
		type = dwarf_tag(child) == DW_TAG_variable
			       ? ctype_target(types, ctype_of(types, child))
			       : NULL;
		if (type && type->size == (int64_t)count.addend * size.addend)
			return type;
	}
	return NULL;
}

/* Notes the call at INDEX if it is a calloc, or a memcpy or memset of a whole new object. */
void filling_call_note(struct typing *typing, size_t index, filled_block_vec *blocks)
{
	const struct dataflow *flow = &typing->flow;
	const struct insn *call = &flow->insns.items[index];
	const struct step *step = &flow->steps.items[index];
	const char *name = code_callee_name(typing->code, call);
	Dwarf_Die *function = &typing->instances.items[0];
	struct filled_block block = { function_entry(function),
				      call->flow != FLOW_CALL,
				      !strcmp(name, "memcpy"),
				      NULL,
				      { .base = REG_RESULT } };
	bool is_allocation = is_zeroing_allocator_name(name);

	/* Both return their first argument. */
	if (block.is_copy || !strcmp(name, "memset")) {
		if (flow_call_of(flow, step->registers[REG_ARGUMENT_0].id))
			block.type = typing_pointee(typing, step->registers[REG_ARGUMENT_0], index);
		if (block.type && step->registers[REG_ARGUMENT_2].id == VALUE_CONSTANT &&
		    (uint32_t)step->registers[REG_ARGUMENT_2].addend < block.type->size)
			return;
	} else if (is_allocation && block.is_tail_call) {
		block.type = returned_type(&typing->index->types, function, step);
	}
	if (!block.is_tail_call) {
		if (index + 1 == flow->insns.count ||
		    flow_call_of(flow, step[1].registers[REG_RESULT].id) != call)
			return;
		block.vaddr = call[1].vaddr;
		if (is_allocation)
			block.type = typing_pointee(typing, step[1].registers[REG_RESULT], index);
	}
	if (block.type)
		vec_push(blocks, block);
}

/* gcc may write a block's first word apart, and fill the rest from (block + 8) & -8 on. */
static struct value alignment_undo(const struct dataflow *flow, struct value start)
{
	const struct insn *maker = flow_maker_of(flow, start.id);

	if (!maker || maker->op != INSN_AND || maker->left.kind != PLACE_REGISTER ||
	    maker->from.kind != PLACE_IMMEDIATE || maker->immediate >= 0)
		return start;
	start = flow->steps.items[maker - flow->insns.items].registers[maker->left.reg];
	start.addend = (int32_t)((uint32_t)start.addend + maker->immediate);
	return start;
}

/* Notes a memcpy or memset of a whole new object that the compiler made one instruction of. */
void filling_insn_note(struct typing *typing, size_t index, filled_block_vec *blocks)
{
	const struct dataflow *flow = &typing->flow;
	const struct insn *insn = &flow->insns.items[index];
	const struct step *step = &flow->steps.items[index];
	struct value start = alignment_undo(flow, step->registers[insn->base]);
	struct value items = step->registers[insn->index];
	int64_t size = (int64_t)items.addend * insn->immediate;
	struct filled_block block = { .is_copy = insn->op == INSN_BLOCK_COPY,
				      .object.base = BASE_NONE };

	if (index + 1 == flow->insns.count || !flow_call_of(flow, start.id))
		return;
	block.vaddr = insn[1].vaddr;
	block.type = typing_pointee(typing, start, index);
	if (!block.type || (items.id == VALUE_CONSTANT && size < block.type->size))
		return;
	/* The instruction leaves its own register past the end of what it wrote. */
	if (items.id == VALUE_CONSTANT && size <= INT32_MAX &&
	    start.id == step->registers[insn->base].id)
		block.object =
			(struct operand){ .base = insn->base, .offsets = { (int32_t)-size } };
	for (unsigned reg = 0; reg < REG_COUNT; reg++)
		if (flow_same(flow, step[1].registers[reg], start))
			block.object = (struct operand){ .base = reg };
	if (block.object.base != BASE_NONE)
		vec_push(blocks, block);
}
