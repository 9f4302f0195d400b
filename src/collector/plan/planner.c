/*
 * What every step adds to the plan with: types, notes, and sites for "on entry", "on return" and
 * "at this write".
 */
#include "collector/plan/planner.h"

#include <stdarg.h>

#include "common/code/targets.h"

void planner_gap(struct planner *planner, enum gap gap, bool is_loss, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	auto_free char *text = xvasprintf(format, args);
	va_end(args);

	vec_for_each(note, &planner->plan->notes)
		if (!strcmp(note->text, text))
			return;
	vec_push(&planner->plan->notes, { take(text), gap, is_loss });
}

bool planner_wants(struct planner *planner, const char *name)
{
	bool is_wanted = type_is_wanted(planner->request->type_globs, name);

	if (!is_wanted)
		vec_push(&planner->plan->passed_over, xstrdup(name));
	return is_wanted;
}

uint16_t planner_add_type(struct planner *planner, struct plan_type type)
{
	vec_push(&planner->plan->types, type);
	return planner->plan->types.count;
}

struct probe_type *planner_layout(const struct planner *planner, uint16_t type)
{
	return &planner->plan->types.items[type - 1].layout;
}

static void site_add(struct planner *planner, uint32_t vaddr, enum when when, struct probe probe)
{
	vec_push(&planner->sites,
		 { .vaddr = vaddr, .order = planner->sites.count, .when = when, .probe = probe });
}

void probe_instruction(struct planner *planner, uint32_t vaddr, enum when when, struct probe probe)
{
	probe.vaddr = vaddr;
	probe.rule = unwind_table_find(planner->code.unwind, vaddr);
	site_add(planner, vaddr, when, probe);
}

/*
 * For a probe that fires while the stack is as on entry. Its events name FUNCTION as their frame.
 */
static struct probe at_function(uint32_t function, struct probe probe)
{
	probe.vaddr = function;
	probe.rule = unwind_rule_at_entry();
	return probe;
}

static void argument_to_register(uint8_t *base)
{
	if (base_is_argument(*base))
		*base = argument_register(*base - BASE_ARGUMENT);
}

void probe_callers(struct planner *planner, uint32_t function, struct probe probe)
{
	auto_vec insn_vec insns = { 0 };

	vec_for_each(caller, &planner->code.functions) {
		insns.count = 0;
		code_decode(&planner->code, caller->start, caller->end, &insns);
		vec_for_each(insn, &insns)
			if (insn->target == function)
				site_add(planner, insn->vaddr, WHEN_CALLED,
					 at_function(function, probe));
	}
}

/* Whether FIRST is all of an empty function, with neither room for a patch nor padding after it. */
static bool is_too_short(const struct code *code, const struct insn *first)
{
	const struct function *next = code_function_find(code, first->vaddr + first->size);

	return first->flow == FLOW_RETURN && first->size < PATCH_SIZE_MIN && next &&
	       next != code_function_find(code, first->vaddr);
}

void probe_entry(struct planner *planner, uint32_t function, struct probe probe)
{
	struct operand *operands[] = { &probe.subject, &probe.value, &probe.conditions[0].tested,
				       &probe.conditions[1].tested };
	struct insn first;
	bool is_decoded = binary_insn_at(planner->code.binary, function, &first);

	for (size_t i = 0; i < ARRAY_SIZE(operands); i++) {
		argument_to_register(&operands[i]->base);
		argument_to_register(&operands[i]->index);
	}
	if (is_decoded && is_too_short(&planner->code, &first))
		probe_callers(planner, function, probe);
	else
		site_add(planner,
			 is_decoded && first.op == INSN_LANDING ? function + first.size : function,
			 WHEN_BEFORE, at_function(function, probe));
}

static bool uses_arguments(const struct operand *operand)
{
	return base_is_argument(operand->base) ||
	       (operand->scale && base_is_argument(operand->index));
}

/* An indirect jump may be a switch instead. Its trampoline tells which, each time. */
static bool may_be_tail_call(struct code *code, const insn_vec *insns, const struct insn *insn)
{
	return (insn->flow == FLOW_JUMP || insn->flow == FLOW_BRANCH) &&
	       code_is_frameless(code, insn->vaddr) && insn_find(insns, insn->target) < 0;
}

/* Decodes the function at ENTRY, with the fragments that only a jump table leads to as well. */
static void function_decode(struct code *code, uint32_t entry, insn_vec *insns)
{
	const struct function *function = code_function_find(code, entry);
	auto_vec function_list fragments = { 0 };

	code_decode_whole(code, entry, insns);
	if (function)
		targets_fragments(code_targets(code), function, &fragments);
	vec_for_each(fragment, &fragments) {
		if (insn_find(insns, (*fragment)->start) >= 0)
			continue;
		code_decode(code, (*fragment)->start, (*fragment)->end, insns);
		vec_sort(insns, insn_compare);
	}
}

/* Why not all the ways out of a function can be told from its other jumps, or NULL. */
static const char *returns_obstacle(struct code *code, const insn_vec *insns)
{
	const struct targets *targets = code_targets(code);
	bool has_labels = false, leaves_by_thunk = false;

	vec_for_each(insn, insns) {
		const struct fragment *here =
			targets_fragment(targets, code_function_find(code, insn->vaddr));
		const struct function *there = code_function_find(code, insn->target);

		if (here->undecoded)
			return "it has an instruction that refcnt cannot decode";
		has_labels |= here->has_labels;
		leaves_by_thunk |=
			here->is_thunk || (there && targets_fragment(targets, there)->is_thunk &&
					   may_be_tail_call(code, insns, insn));
	}
	return has_labels && leaves_by_thunk ? "a retpoline hides where its jumps lead" : NULL;
}

void probe_returns(struct planner *planner, uint32_t function, const struct probe *probes,
		   size_t count)
{
	auto_vec VEC(struct probe) chain = { 0 };
	auto_vec insn_vec insns = { 0 };
	bool needs_arguments = false;

	function_decode(&planner->code, function, &insns);

	const char *obstacle = returns_obstacle(&planner->code, &insns);

	if (obstacle) {
		const struct symbol *symbol = binary_symbol_find(planner->code.binary, function);

		planner_gap(planner, GAP_CODE, !(probes->flags & SITE_GUESSED),
			    "%s cannot be probed where it returns: %s",
			    symbol ? symbol->name : "a function", obstacle);
		return;
	}

	for (size_t i = 0; i < count; i++) {
		struct probe probe = at_function(function, probes[i]);

		probe.needs_arguments = uses_arguments(&probe.subject) ||
					uses_arguments(&probe.value) ||
					uses_arguments(&probe.conditions[0].tested) ||
					uses_arguments(&probe.conditions[1].tested);
		needs_arguments |= probe.needs_arguments;
		vec_push(&chain, probe);
	}
	if (needs_arguments) {
		probe_entry(planner, function, (struct probe){ .kind = PROBE_ENTER });
		vec_push(&chain, at_function(function, (struct probe){ .kind = PROBE_LEAVE }));
	}
	/* Leaves a site that cannot be placed, and so is reported. */
	if (!insns.count)
		site_add(planner, function, WHEN_BEFORE, chain.items[0]);
	vec_for_each(insn, &insns)
		if (insn->flow == FLOW_RETURN || may_be_tail_call(&planner->code, &insns, insn))
			vec_for_each(probe, &chain)
				site_add(planner, insn->vaddr,
					 insn->flow == FLOW_RETURN ? WHEN_BEFORE : WHEN_RETURNED,
					 *probe);
}

/* A write is probed before it happens whenever its effect can be worked out from the registers. */
static enum probe_kind write_kind(const struct write *write, unsigned count_width)
{
	const struct insn *insn = &write->insn;

	if ((insn->from.kind != PLACE_REGISTER && insn->from.kind != PLACE_IMMEDIATE) ||
	    write->skip < 0 || write->skip + count_width > insn->store_width ||
	    insn->store_width > 8)
		return PROBE_WRITTEN;
	switch (insn->op) {
	case INSN_ADD:
	case INSN_EXCHANGE_ADD:
		return PROBE_ADD;
	case INSN_SUBTRACT:
		return PROBE_SUBTRACT;
	case INSN_MOVE:
	case INSN_EXCHANGE:
		return PROBE_STORE;
	case INSN_COMPARE_SWAP:
		return PROBE_SWAP;
	default:
		return PROBE_WRITTEN;
	}
}

void probe_write(struct planner *planner, const struct write *write, uint16_t type)
{
	const struct insn *insn = &write->insn;
	unsigned width = type ? planner_layout(planner, type)->count_width : insn->store_width;
	struct probe probe = { .kind = write_kind(write, width),
			       .type = type,
			       .width = width,
			       .subject = insn_address(insn),
			       .is_derived = write->shape == SHAPE_STEP && !write->skip };
	bool loses_address =
		insn_writes(insn, insn->base) || (insn->scale && insn_writes(insn, insn->index));

	if (map_findnew(&planner->probed_writes,
			(uint64_t)insn->vaddr << 16 | (uint16_t)write->skip)
		    ->value++)
		return;
	if (probe.kind == PROBE_WRITTEN) {
		probe.subject.offsets[0] += write->skip;
		if (!loses_address)
			probe_instruction(planner, insn->vaddr, WHEN_AFTER, probe);
		return;
	}
	probe.skip = write->skip;
	probe.value =
		insn->from.kind == PLACE_REGISTER
			? (struct operand){ .base = insn->from.reg }
			: (struct operand){ .base = BASE_NONE, .offsets = { insn->immediate } };
	probe_instruction(planner, insn->vaddr, WHEN_BEFORE, probe);
	if (write->bypass && !write->skip) {
		probe.kind = PROBE_LAST_PUT;
		probe.value = (struct operand){ .base = BASE_NONE, .offsets = { -write->delta } };
		probe_instruction(planner, write->bypass, WHEN_BEFORE, probe);
		/* It stands for the store, so that one put in the source has one stack. */
		vec_last(&planner->sites)->probe.vaddr = insn->vaddr;
	}
	if (probe.kind == PROBE_SWAP)
		probe_instruction(planner, insn->vaddr, WHEN_AFTER,
				  (struct probe){ .kind = PROBE_SWAPPED });
}
