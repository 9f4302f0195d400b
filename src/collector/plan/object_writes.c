/*
 * Finds a count without debug info, by following the object that a get or put function is given.
 *
 *	obj_ref:    lea rdi, [rdi + 8]       the object is the first argument
 *	            jmp count_inc            so count_inc is given the object + 8
 *	count_inc:  lock inc dword [rdi]     and this writes at offset 8 of the object
 *
 * Value flow says which addresses and arguments are the object plus a constant. Each store to such
 * an address is listed, and each function that is given such an argument is searched in turn,
 * breadth first. layout.c then picks the offset that the get raises and the put lowers.
 */
#include "collector/plan/object_writes.h"

enum {
	MAX_DEPTH = 4, /* -O0 reaches refcount_t's cmpxchg through as many calls */
	MAX_FUNCTIONS = 64,
};

struct callee_visit {
	uint32_t entry;
	struct operand object;
	int depth;
	uint32_t call;
};

typedef VEC(struct callee_visit) visit_vec;

/* Whether VALUE is OBJECT plus some OFFSET. */
static bool offset_from(const struct dataflow *flow, struct value value,
			const struct operand *object, int32_t *offset)
{
	*offset = (int32_t)((uint32_t)value.addend - object->offsets[object->loads]);
	for (unsigned loads = object->loads; loads--;) {
		const struct step *load = flow_load_of(flow, value.id);

		if (!load || load->address.addend != object->offsets[loads])
			return false;
		value = load->address;
	}
	return value.id == VALUE_ENTRY + argument_register(object->base - BASE_ARGUMENT);
}

/* Queues NEXT, the callee of the instruction at INDEX, if one of its arguments leads to OBJECT. */
static void callee_queue(const struct dataflow *flow, size_t index, struct callee_visit next,
			 const struct operand *object, visit_vec *visits)
{
	for (unsigned argument = 0; argument < ARGUMENT_REGISTERS; argument++) {
		struct value value =
			flow->steps.items[index].registers[argument_register(argument)];
		int32_t offset;

		if (offset_from(flow, value, object, &offset))
			next.object =
				(struct operand){ .offsets = { (int32_t) - (uint32_t)offset } };
		else if (object->loads &&
			 value.id ==
				 VALUE_ENTRY + argument_register(object->base - BASE_ARGUMENT) &&
			 !value.addend)
			next.object = *object;
		else
			continue;
		next.object.base = BASE_ARGUMENT + argument;
		vec_for_each(known, visits)
			if (known->entry == next.entry &&
			    !memcmp(&known->object, &next.object, sizeof(next.object)))
				return;
		vec_push(visits, next);
		return;
	}
}

static void function_follow(struct code *code, const struct dataflow *flow,
			    struct callee_visit visit, visit_vec *visits, object_write_vec *writes)
{
	bool is_unconditional = !visit.depth;

	for (size_t i = 0; i < flow->insns.count; i++) {
		const struct insn *insn = &flow->insns.items[i];
		struct object_write found = { .call = visit.call,
					      .is_own = !visit.depth,
					      .is_unconditional = is_unconditional &&
								  insn->vaddr >= visit.entry };
		int32_t offset;
		uint32_t callee = flow_is_call(flow, i) && visit.depth < MAX_DEPTH
					  ? code_callee(code, insn)
					  : 0;

		is_unconditional &= insn->flow == FLOW_NEXT || insn->vaddr < visit.entry;
		if (callee)
			callee_queue(flow, i,
				     (struct callee_visit){ .entry = callee,
							    .depth = visit.depth + 1,
							    .call = insn->vaddr },
				     &visit.object, visits);
		if (insn->store_width &&
		    offset_from(flow, flow->steps.items[i].address, &visit.object, &offset)) {
			found.write = write_describe(flow, i);
			found.write.offset = offset;
			vec_push(writes, found);
		}
	}
}

void object_writes_find(struct code *code, uint32_t entry, const struct operand *object,
			object_write_vec *writes)
{
	auto_vec visit_vec visits = { 0 };
	struct dataflow flow = { 0 };

	if (base_is_argument(object->base) && !object->scale)
		vec_push(&visits, { entry, *object, 0 });
	for (size_t next = 0; next < MIN(visits.count, MAX_FUNCTIONS); next++) {
		flow.insns.count = 0;
		code_decode_whole(code, visits.items[next].entry, &flow.insns);
		flow_run(&flow, code, visits.items[next].entry);
		function_follow(code, &flow, visits.items[next], &visits, writes);
	}
	flow_fini(&flow);
}
