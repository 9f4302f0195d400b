/*
 * Finds constructors that have no name, for `births = code`: a birth is where a function sets the
 * count to 1 in memory that a call has just given it.
 */
#include "collector/plan/births.h"

static bool is_fresh_count(const struct dataflow *flow, struct value address,
			   const struct probe_type *layout)
{
	return address.addend == layout->count_offset && flow_call_of(flow, address.id);
}

static bool is_count_initializer(const char *name)
{
	return is_count_helper_name(name) && strstr(name, "init");
}

/* Returns whether the instruction is a birth. */
static bool step_plan(struct planner *planner, const struct dataflow *flow, size_t index,
		      uint16_t type)
{
	const struct probe_type *layout = planner_layout(planner, type);
	const struct insn *insn = &flow->insns.items[index];
	const struct step *step = &flow->steps.items[index];

	if (insn->op == INSN_MOVE && insn->store_width == layout->count_width &&
	    step->moved.id == VALUE_CONSTANT && step->moved.addend == 1 &&
	    is_fresh_count(flow, step->address, layout)) {
		struct write write = write_describe(flow, index);

		probe_write(planner, &write, type);
	} else if (flow_is_call(flow, index) &&
		   is_fresh_count(flow, step->registers[REG_ARGUMENT_0], layout) &&
		   is_count_initializer(code_callee_name(&planner->code, insn))) {
		struct operand object = { .base = REG_ARGUMENT_0,
					  .offsets = { -layout->count_offset } };

		probe_instruction(
			planner, insn->vaddr, WHEN_BEFORE,
			(struct probe){ .kind = PROBE_HINT, .type = type, .subject = object });
	} else {
		return false;
	}
	return true;
}

bool births_plan(struct planner *planner, uint16_t type)
{
	struct dataflow flow = { 0 };
	bool has_birth = false;

	vec_for_each(function, &planner->code.functions) {
		flow.insns.count = 0;
		code_decode(&planner->code, function->start, function->end, &flow.insns);
		flow_run(&flow, &planner->code, function->start);
		for (size_t i = 0; i < flow.insns.count; i++)
			has_birth |= step_plan(planner, &flow, i, type);
	}
	flow_fini(&flow);
	return has_birth;
}
