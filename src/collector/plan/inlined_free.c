/*
 * Probes a named destructor where it was inlined or cloned. An inlined function's entry address
 * may be reached without entering it, so the probe goes on its first store or call, which the
 * compiler cannot have made speculative, and only if DWARF has the object in a register there.
 */
#include "collector/plan/inlined_free.h"

static bool is_same_die(Dwarf_Die *instance, Dwarf_Die *abstract)
{
	Dwarf_Die a, b;

	return die_key(die_origin(instance, &a)) == die_key(die_origin(abstract, &b));
}

/* An instance may list its parameters in any order. */
static Dwarf_Die *parameter_instance(Dwarf_Die *instance, Dwarf_Die *abstract, unsigned number,
				     Dwarf_Die *result)
{
	Dwarf_Die wanted;

	if (!parameter_find(abstract, number, &wanted))
		return NULL;
	for (unsigned at = 0; parameter_find(instance, at, result); at++)
		if (is_same_die(result, &wanted))
			return result;
	return NULL;
}

static void instance_probe(struct planner *planner, const struct typing *typing,
			   const struct section *section, Dwarf_Die *instance, Dwarf_Die *parameter)
{
	const struct dataflow *flow = &typing->flow;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(instance, at, &base, &start, &end)) > 0;) {
		for (size_t i = vec_partition(&flow->insns, it->vaddr < start);
		     i < flow->insns.count && flow->insns.items[i].vaddr < end; i++) {
			const struct insn *insn = &flow->insns.items[i];
			bool has_effect =
				insn->store_width
					? flow->steps.items[i].address.id != VALUE_FRAME
					: flow_is_call(flow, i) && insn->flow != FLOW_BRANCH;

			if (!has_effect)
				continue;
			if (variable_register(parameter, insn->vaddr) != BASE_NONE)
				vec_push(&planner->inlined_frees,
					 { section, insn->vaddr,
					   variable_register(parameter, insn->vaddr) });
			return;
		}
	}
}

void inlined_frees_find(struct typing *typing, void *context)
{
	struct planner *planner = context;

	vec_for_each(section, &planner->sections) {
		vec_for_each(inlined, &section->inlined) {
			const struct operand *object = &inlined->call->subject;
			Dwarf_Die parameter;

			if (inlined->call->role != ROLE_FREE || !base_is_argument(object->base) ||
			    object->loads || object->offsets[0] ||
			    inlined->call->conditions[0].comparison)
				continue;
			vec_for_each(instance, &typing->instances)
				if (is_same_die(instance, &inlined->die) &&
				    parameter_instance(instance, &inlined->die,
						       object->base - BASE_ARGUMENT, &parameter))
					instance_probe(planner, typing, section, instance,
						       &parameter);
		}
	}
}
