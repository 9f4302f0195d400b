/*
 * Plans the types that a spec names. Each section of the spec that applies to this module becomes a
 * type, and each function in it gets probes according to its role.
 *
 *	[conn]
 *	new = conn_new       a probe where it returns, on the result
 *	get = conn_get       probes on the instructions in it that write the count
 *	put = conn_put       the same
 *	free = conn_free     a probe on entry, on the argument
 *
 * Where layout.c finds the count, its writes are the events, so inlined copies of a get or put are
 * seen too (writes.c). The function's entry is then probed only if it may return without writing,
 * to catch a call on a dead object. Where no count is known, the calls themselves are the events,
 * and an inlined or cloned copy is reported as a loss.
 */
#include "collector/plan/named.h"

#include "collector/plan/births.h"
#include "collector/plan/layout.h"

static struct probe probe_of(const struct spec_call *call, enum probe_kind kind, uint16_t type)
{
	struct probe probe = {
		.kind = kind, .type = type, .subject = call->subject, .value.base = BASE_NONE
	};

	memcpy(probe.conditions, call->conditions, sizeof(probe.conditions));
	return probe;
}

static bool role_changes_count(unsigned role)
{
	return role_is_birth(role) || role == ROLE_GET || role == ROLE_PUT;
}

static bool uses_result(const struct spec_call *call)
{
	for (int i = 0; i < MAX_CONDITIONS; i++)
		if (call->conditions[i].comparison && call->conditions[i].tested.base == REG_RESULT)
			return true;
	return call->subject.base == REG_RESULT;
}

static void call_probe(struct planner *planner, const struct match *match,
		       const struct probe *probes, size_t count)
{
	if (role_is_birth(match->call->role) || uses_result(match->call))
		probe_returns(planner, match->symbol->vaddr, probes, count);
	else
		for (size_t i = 0; i < count; i++)
			probe_entry(planner, match->symbol->vaddr, probes[i]);
}

static void constructor_plan(struct planner *planner, const struct match *match, uint16_t type)
{
	const struct function *function = code_function_find(&planner->code, match->symbol->vaddr);
	struct probe probe = probe_of(match->call, PROBE_NEW, type);

	if (match->call->given_facts)
		probe.value = match->call->facts[FACT_SIZE];
	if (function)
		vec_push(&planner->constructors, { function->start, function->end });
	call_probe(planner, match, &probe, 1);
}

static void get_or_put_plan(struct planner *planner, const struct match *match, uint16_t type)
{
	const struct probe_type *layout = planner_layout(planner, type);
	bool is_get = match->call->role == ROLE_GET, has_write = false, always_writes = false;

	vec_for_each(found, &match->writes) {
		if (!layout->count_width || found->write.offset != layout->count_offset)
			continue;
		/* A plain store in a callee may be a destructor's clearing of the object. */
		if (found->write.shape == SHAPE_SET && !found->is_own)
			continue;
		probe_write(planner, &found->write, found->is_own ? type : 0);
		has_write |= found->write.shape != SHAPE_SET || layout->count_bits % 8;
		always_writes |= found->is_unconditional;
		if (found->write.shape != SHAPE_SET &&
		    map_find(&planner->atomic_types, type) != NOT_ATOMIC)
			map_findnew(&planner->atomic_types, type)->value =
				found->write.insn.is_locked ? ATOMIC : NOT_ATOMIC;
	}
	if (has_write && (always_writes || uses_result(match->call)))
		return;

	struct probe probe = probe_of(match->call,
				      has_write ? (is_get ? PROBE_BEFORE_GET : PROBE_BEFORE_PUT)
						: (is_get ? PROBE_GET : PROBE_PUT),
				      type);

	call_probe(planner, match, &probe, 1);
}

static void tags_plan(struct planner *planner, const struct match *match)
{
	struct probe probes[FACT_COUNT];
	size_t count = 0;

	for (unsigned fact = 0; fact < FACT_COUNT; fact++) {
		if (!(match->call->given_facts >> fact & 1))
			continue;
		probes[count] = probe_of(match->call, PROBE_TAG_NAME + fact, 0);
		probes[count++].value = match->call->facts[fact];
	}
	if (count)
		call_probe(planner, match, probes, count);
}

static void match_plan(struct planner *planner, const struct section *section,
		       const struct match *match)
{
	struct probe probe = probe_of(match->call, PROBE_FREE, section->type);

	switch (match->call->role) {
	case ROLE_NEW:
	case ROLE_INIT:
		constructor_plan(planner, match, section->type);
		break;
	case ROLE_GET:
	case ROLE_PUT:
		get_or_put_plan(planner, match, section->type);
		break;
	case ROLE_FREE:
		call_probe(planner, match, &probe, 1);
		break;
	case ROLE_HOLDER:
	case ROLE_COMPLAINT:
		probe_entry(planner, match->symbol->vaddr,
			    probe_of(match->call, PROBE_HOLD,
				     match->call->role == ROLE_HOLDER ? section->type : 0));
		break;
	case ROLE_KEEPER:
		probe.kind = PROBE_KEEP;
		call_probe(planner, match, &probe, 1);
		break;
	case ROLE_TAGS:
		tags_plan(planner, match);
		break;
	case ROLE_DEALLOCATOR:
		probe_entry(planner, match->symbol->vaddr, probe_of(match->call, HOOK_FREE, 0));
		break;
	default:
		vec_for_each(found, &match->writes)
			if (!found->write.offset)
				probe_write(planner, &found->write, 0);
	}
}

/*
 * Whether a clone can be probed as the function itself: DWARF has its object where the ABI would.
 */
static bool clone_is_faithful(struct planner *planner, const struct match *match)
{
	const struct operand *object = &match->call->subject;
	Dwarf_Die *function = debug_index_function(&planner->index, match->symbol->vaddr),
		  parameter;

	/* A .part is the rest of a call that has begun elsewhere, and .isra may drop the result. */
	if (match->call->role == ROLE_NEW && object->base == REG_RESULT)
		return !strstr(match->symbol->name, ".isra") && !match->call->given_facts;
	if (strstr(match->symbol->name, ".part") && match->call->role != ROLE_FREE)
		return false;
	return base_is_argument(object->base) &&
	       parameter_find(function, object->base - BASE_ARGUMENT, &parameter) &&
	       variable_register(&parameter, match->symbol->vaddr) ==
		       argument_register(object->base - BASE_ARGUMENT);
}

static void function_add(struct planner *planner, const struct section *section,
			 const struct spec_call *call)
{
	int32_t index = (int32_t)(call - section->spec->calls.items);

	vec_for_each(known, &planner->plan->functions)
		if (known->type == section->type && known->call == index)
			return;
	vec_push(&planner->plan->functions,
		 { xstrdup(call->name), section->type, call->role, index });
}

/* Reports a copy of a function whose calls are the events, since that copy cannot be probed. */
static void copy_note(struct planner *planner, const struct section *section,
		      const struct spec_call *call, const char *what)
{
	if (!planner_layout(planner, section->type)->count_width && role_changes_count(call->role))
		planner_note(
			planner, true,
			"%s:%d: %s is %s, and without the count of %s such copies cannot be seen; give `count = struct NAME.MEMBER`",
			section->spec->file, call->line, call->name, what, section->spec->name);
}

static void functions_plan(struct planner *planner, const struct section *section)
{
	vec_for_each(match, &section->matches) {
		function_add(planner, section, match->call);
		if (!match->is_clone)
			match_plan(planner, section, match);
		else
			copy_note(planner, section, match->call, "cloned by the compiler");
	}
	vec_for_each(call, &section->aliases)
		function_add(planner, section, *call);
	vec_for_each(inlined, &section->inlined) {
		function_add(planner, section, inlined->call);
		if (!(section->spec->layout.flags & TYPE_PRESET))
			copy_note(planner, section, inlined->call, "inlined");
	}
	vec_for_each(copy, &planner->inlined_frees)
		if (copy->section == section)
			probe_instruction(planner, copy->vaddr, WHEN_BEFORE,
					  (struct probe){ .kind = PROBE_FREE,
							  .type = section->type,
							  .subject.base = copy->reg });
}

/*
 * Keeps discovery away from COUNTER, and gives it the section's type. If it is in a base struct
 * that several types share, it gets none: a write to it does not say which type the object has.
 */
static void counter_claim(struct counter *counter, const struct section *section,
			  struct probe_type *layout)
{
	const char *record = section->spec->record;
	bool is_whole = counter->layout.count_offset == layout->count_offset;
	bool is_base = record && strchr(section->spec->member, '.') &&
		       strcmp(counter->member, section->spec->member) != 0 &&
		       strcmp(counter->owner, record) != 0;

	counter->type = is_whole && !is_base && !counter->is_claimed ? section->type : 0;
	counter->is_claimed = true;
}

/* A public type may be part of a private struct, whose count its get hands to a helper. */
static void private_counters_claim(struct planner *planner, const struct section *section,
				   const struct probe_type *layout)
{
	vec_for_each(match, &section->matches)
		vec_for_each(found, &match->writes)
			if (match->call->role == ROLE_GET &&
			    found->write.offset == layout->count_offset)
				vec_for_each(call, &planner->survey.helper_calls)
					call->counter->is_claimed |= call->vaddr == found->call;
}

/*
 * Gives up the spec's offset, which no birth in the code has confirmed, unless the module has a get
 * function to go by.
 */
static void offset_reject(struct planner *planner, const struct section *section)
{
	struct probe_type *layout = planner_layout(planner, section->type);

	vec_for_each(match, &section->matches)
		if (match->call->role == ROLE_GET)
			return;
	planner_note(planner, true, "%s:%d: this build does not keep the count of %s at offset %d",
		     section->spec->file, section->spec->line, section->spec->name,
		     layout->count_offset);
	layout->count_offset = layout->count_width = 0;
}

/* A module that has no more than a constructor of the type need not show its count. */
static bool has_get_or_put(const struct section *section)
{
	vec_for_each(match, &section->matches)
		if (match->call->role == ROLE_GET || match->call->role == ROLE_PUT)
			return true;
	return false;
}

static void section_plan(struct planner *planner, struct section *section)
{
	const struct spec_type *spec = section->spec;
	struct plan_type type = { .size = spec->size,
				  .section =
					  (int32_t)(spec - planner->request->spec->types.items) };

	vec_for_each(match, &section->matches) {
		unsigned role = match->call->role;

		match->is_clone = match->is_clone && !clone_is_faithful(planner, match);
		if (!match->is_clone &&
		    (role == ROLE_HELPER || ((role == ROLE_GET || role == ROLE_PUT) &&
					     spec->count_source != COUNT_ABSENT)))
			object_writes_find(&planner->code, match->symbol->vaddr,
					   &match->call->subject, &match->writes);
	}

	if (spec_is_helpers(spec)) {
		vec_for_each(match, &section->matches) {
			vec_push(&planner->plan->functions,
				 { xstrdup(match->call->name), 0, match->call->role, -1 });
			match_plan(planner, section, match);
		}
		return;
	}

	struct counter *counter = section_layout(planner, section, &type.layout);
	bool is_used = counter && (counter->increments || counter->decrements ||
				   counter->helper_calls || counter->other_changes);

	if (!section->matches.count && !section->inlined.count && !is_used &&
	    !(spec->is_inlined && section->is_imported && type.layout.count_width) &&
	    !(counter && !(spec->layout.flags & TYPE_PRESET)))
		return;
	if (spec->count_source != COUNT_INFERRED && spec->count_source != COUNT_ABSENT &&
	    !type.layout.count_width && spec_has_role(spec, ROLE_GET) && has_get_or_put(section))
		planner_note(
			planner, false,
			"%s:%d: the count of %s was found neither in the debug info nor in the code, so only calls are counted",
			spec->file, spec->count_line, spec->name);
	if (counter && !type.size && counter->layout.count_offset == type.layout.count_offset &&
	    !(counter->layout.flags & TYPE_VTABLE) && !(type.layout.flags & TYPE_TAGGED))
		type.size = counter->record->size;
	type.name = xstrdup(spec->name);
	type.origin = spec->layout.flags & TYPE_PRESET
			      ? xasprintf("preset %s", lbasename(spec->file))
			      : xasprintf("%s:%d", spec->file, spec->line);
	type.listing = xstrdup("");
	section->type = planner_add_type(planner, type);
	section->has_unchecked_offset = spec->is_inlined && !section->matches.count && !counter;
	if (counter)
		counter_claim(counter, section, &type.layout);
	else if (type.layout.count_width)
		private_counters_claim(planner, section, &type.layout);
	if (spec->has_births_in_code && section->matches.count && type.layout.count_width &&
	    !births_plan(planner, section->type) && spec->has_offset && !counter)
		offset_reject(planner, section);
	functions_plan(planner, section);
}

void sections_plan(struct planner *planner)
{
	vec_for_each(section, &planner->sections)
		section_plan(planner, section);
}
