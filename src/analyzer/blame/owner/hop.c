#include "analyzer/blame/owner/hop.h"

#include <fnmatch.h>

void hops_fini(struct hops *hops)
{
	map_for_each(entry, &hops->index) {
		struct hop *hop = entry->pointer;

		pointer_flow_free(hop->flow);
		pointer_flow_free(hop->block ? hop->block->flow : NULL);
		free(hop->block);
		origins_free(hop->origins);
		origins_free(hop->block_origins);
		vec_fini(&hop->outputs);
		vec_fini(&hop->arguments);
		free(hop);
	}
	map_fini(&hops->index);
}

static bool has_role(const struct site *site, const struct source_function *function,
		     enum role role)
{
	vec_for_each(named, &site->input->trace->functions)
		if (function && named->type == site->tracked && named->role == role &&
		    !fnmatch(named->name, function->name, 0))
			return true;
	return false;
}

bool site_names_function(const struct site *site, const struct source_function *function)
{
	if (site->op == OP_NEW)
		return has_role(site, function, ROLE_NEW) || has_role(site, function, ROLE_INIT);
	if (site->op == OP_GET)
		return has_role(site, function, ROLE_GET);
	return has_role(site, function, ROLE_PUT) ||
	       (site->op == OP_FREE && has_role(site, function, ROLE_FREE));
}

/* Adds the passages by which ORIGINS came from the caller. A member of an argument did not. */
static void arguments_add(struct hop *hop, const struct origins *origins)
{
	struct passage passage;

	vec_for_each(origin, &origins->list) {
		struct slot_set slots = { 0 };

		if (origin->kind != ORIGIN_CALL &&
		    location_passage(hop->procedure, origin->location, &passage) &&
		    (origin->kind == ORIGIN_PARAMETER ||
		     (!slot_set_add(&slots, hop->procedure, origin->location) &&
		      (hop->procedure->has_dwarf || !passage.offset))))
			passages_add(&hop->arguments, passage);
		slot_set_fini(&slots);
	}
}

/* If the pointer was stored in a block that a call gave the function, follows that block. */
static void block_follow(struct hop *hop)
{
	struct procedure *procedure = hop->procedure;
	const struct insn *nearest = NULL, *get = op_insn(procedure, hop->op);
	uint32_t result = REG_RESULT;

	vec_for_each(use, &hop->flow->uses) {
		const struct memory_word *word = word_at(procedure, use->location);
		const struct insn *call =
			word && use->kind == USE_STORE && use->is_held
				? flow_call_of(&procedure->typing.flow, word->address.id)
				: NULL;

		if (call && (!nearest || labs(call - get) < labs(nearest - get)))
			nearest = call;
	}
	if (!nearest)
		return;
	hop->block = XNEW(struct hop);
	*hop->block = (struct hop){ hop->inner,	    hop->at,
				    procedure,	    nearest - op_insn(procedure, 0),
				    hop->index,	    hop->height,
				    .is_get = true, .is_block = true };
	hop->block->flow =
		pointer_follow(procedure, &(struct flow_start){ .op = hop->block->op,
								.received = { &result, 1, 1 } });
	hop->leaves_in_block = true;
	vec_for_each(output, &hop->block->flow->outputs)
		passages_add(&hop->outputs, *output);
}

static void get_follow(struct hop *hop, struct flow_start *start)
{
	start->op = hop->op;
	start->subject = hop->subject;
	hop->flow = pointer_follow(hop->procedure, start);
	vec_for_each(output, &hop->flow->outputs)
		passages_add(&hop->outputs, *output);
	if (!hop->outputs.count && !hop->is_block && hop->procedure->has_dwarf)
		block_follow(hop);
	if (hop->subject == NO_LOCATION)
		return;
	hop->origins = origins_find(hop->procedure, hop->op, hop->subject);
	if (!start->received.count && !(hop->flow->kinds & (USE_STORE | USE_OUTPUT)) &&
	    hop->flow->least_left > 0)
		arguments_add(hop, hop->origins);
}

/* The first argument of the call in HOP that points to a local pointer to a TYPE, or to any. */
static bool output_guess(const struct hop *hop, const char *type, struct passage *passage)
{
	struct procedure *procedure = hop->procedure;
	struct path path;

	for (unsigned i = 0; procedure && procedure->has_dwarf && i < ARGUMENT_REGISTERS; i++) {
		struct value address = op_step(procedure, hop->op)->registers[argument_register(i)];

		if (address.id != VALUE_FRAME ||
		    !typing_path(&procedure->typing, address, hop->op, &path) ||
		    path.leaf->kind != CTYPE_POINTER)
			continue;

		const struct ctype *target =
			ctype_target(&procedure->module->index.types, path.leaf);

		*passage = (struct passage){ PASSAGE_INDIRECT, argument_register(i), 0 };
		if (!type || (target && target->name &&
			      !strcmp(target->name + (*target->name == '_'), type)))
			return true;
	}
	return false;
}

static bool is_received(const struct hop *hop, const struct site *site, struct passage output)
{
	const struct hop *inner = hop->inner;
	struct value argument = op_step(hop->procedure, hop->op)->registers[output.reg];

	if (output.kind != PASSAGE_RESULT)
		return argument.id != VALUE_CONSTANT || argument.addend;
	if (procedure_uses_result(hop->procedure, hop->op, output.reg))
		return true;
	if (inner->arguments.count || !inner->flow || inner->procedure->has_dwarf)
		return !inner->arguments.count;
	/* Without a prototype, a pointer that the library has stored may only be left in the
	 * register. */
	for (; inner && site->op != OP_NEW; inner = inner->inner)
		if (inner->flow && inner->flow->outputs.count && !inner->flow->gives_unstored)
			return false;
	return hop->procedure->module->is_own;
}

/* The reference goes with the result if the caller takes that, and else stays with the argument. */
static void get_receive(struct hop *hop, const struct site *site)
{
	const struct hop *inner = hop->inner;
	struct flow_start start = { .is_uncertain = true };
	struct passage guess;

	/* The trace does not say how a constructor that a spec names gives its object. */
	if (!inner->procedure && site->op == OP_NEW &&
	    !procedure_uses_result(hop->procedure, hop->op, REG_RESULT) &&
	    output_guess(hop, NULL, &guess))
		vec_push(&start.received, passage_in_caller(hop->procedure, hop->op, guess));
	vec_for_each(output, &inner->outputs) {
		if (is_received(hop, site, *output) &&
		    (output->kind != PASSAGE_RESULT || !start.received.count || inner->procedure)) {
			vec_push(&start.received,
				 passage_in_caller(hop->procedure, hop->op, *output));
			start.is_uncertain &= output->kind != PASSAGE_RESULT;
		}
	}
	if (inner->arguments.count)
		hop->subject =
			passage_in_caller(hop->procedure, hop->op, inner->arguments.items[0]);
	start.is_uncertain &= start.received.count > 0;
	if (start.received.count || hop->subject != NO_LOCATION)
		get_follow(hop, &start);
	vec_fini(&start.received);
}

static void put_follow(struct hop *hop)
{
	struct procedure *procedure = hop->procedure;

	hop->origins = origins_find(procedure, hop->op, hop->subject);
	/* A library that takes a reference to its argument first is releasing that one. */
	if (procedure->has_dwarf || !hop->origins->is_taken)
		arguments_add(hop, hop->origins);

	bool is_parameter = false;

	vec_for_each(origin, &hop->origins->list)
		is_parameter |= origin->kind == ORIGIN_PARAMETER;
	vec_for_each(origin, &hop->origins->list) {
		const struct insn *load = op_insn(procedure, origin->op);
		uint16_t base = load->base;

		/* What a pointer to a pointer leads to is found in the caller. */
		if (origin->kind != ORIGIN_LOAD || is_parameter || hop->is_block ||
		    (hop->arguments.count && !hop->origins->slots.containers.count))
			continue;
		if (procedure->ops.items[origin->op].is_call)
			base = hop->inner->arguments.items[0].reg;
		if (base >= REG_COUNT || !procedure->has_dwarf)
			continue;
		hop->block_origins = origins_find(procedure, origin->op, base);
		if (!hop->arguments.count) {
			hop->leaves_in_block = true;
			arguments_add(hop, hop->block_origins);
		}
		return;
	}
}

/* A probe lies on a write of the count, or else where a function begins or ends. */
static void event_follow(struct hop *hop, const struct site *site)
{
	const struct source_frames *frames = hop_frames(hop, site);
	const struct source_function *function = frames->items[frames->count - 1].function;
	const struct insn *insn = hop->procedure ? op_insn(hop->procedure, hop->op) : NULL;
	bool is_write = insn && insn->has_memory && insn->base < REG_COUNT &&
			(insn->store_width || hop->op != hop->procedure->entry) &&
			op_step(hop->procedure, hop->op)->address.id != VALUE_FRAME &&
			!hop->procedure->ops.items[hop->op].is_call;

	if (is_write && (hop->procedure->has_dwarf || site->op == OP_NEW ||
			 !site_names_function(site, function))) {
		hop->subject = insn->base;
		if (hop->is_get)
			get_follow(hop, &(struct flow_start){ 0 });
		else
			put_follow(hop);
		return;
	}
	if (insn && insn->store_width && insn->base == BASE_MODULE &&
	    hop->op != hop->procedure->entry)
		return;
	hop->procedure = NULL;
	if (hop->is_get && !has_role(site, function, ROLE_INIT))
		passages_add(&hop->outputs, (struct passage){ PASSAGE_RESULT, REG_RESULT, 0 });
	if (site->op != OP_NEW || !hop->outputs.count)
		passages_add(&hop->arguments,
			     (struct passage){ PASSAGE_ARGUMENT, argument_register(0), 0 });
}

static void hop_follow(struct hop *hop, const struct site *site)
{
	const struct hop *inner = hop->inner;

	if (!inner) {
		event_follow(hop, site);
	} else if (!hop->procedure) {
		vec_append(&hop->outputs, inner->outputs.items, inner->outputs.count);
		vec_append(&hop->arguments, inner->arguments.items, inner->arguments.count);
	} else if (hop->is_get) {
		get_receive(hop, site);
	} else {
		hop->subject =
			passage_in_caller(hop->procedure, hop->op, inner->arguments.items[0]);
		put_follow(hop);
	}
}

static struct hop *hop_new(const struct site *site, const struct hop *inner, struct code_address at)
{
	struct hop *hop = XCNEW(struct hop);

	*hop = (struct hop){
		.inner = inner, .at = at, .is_get = site_takes(site), .subject = NO_LOCATION
	};
	if (inner) {
		hop->index = inner->index + 1;
		hop->height = inner->height + hop_frames(inner, site)->count;
		hop->is_block = hop->leaves_in_block = inner->leaves_in_block;
	}
	return hop;
}

static uint64_t hop_key(uint64_t before, struct code_address at)
{
	return key_mix(key_mix(before, at.module), at.vaddr);
}

static const struct hop *hops_findnew(struct hops *hops, const struct site *site,
				      const struct hop *inner, struct code_address at)
{
	uint64_t key = hop_key(inner ? (uintptr_t)inner
				     : key_mix(key_pair(site->input->id, site->tracked), site->op),
			       at);
	struct hop *hop = map_find_pointer(&hops->index, key);
	const struct trace_module *module = &site->input->trace->modules.items[at.module];

	if (hop)
		return hop;
	hop = hop_new(site, inner, at);
	if (!(at.vaddr & (TAIL_CALL_NAME_ONLY | SYMBOL_ONLY)) && !module_is_runtime(module))
		hop->procedure = program_locate(site->input->program, at, &hop->op);
	/* The C library passes on what its own functions give it, as strdup does, but no
	 * callback's. */
	if (hop->procedure || !inner || at.vaddr & TAIL_CALL_NAME_ONLY ||
	    ((hop->is_get || module->flags & MODULE_OWN) && inner->at.module == at.module))
		hop_follow(hop, site);
	return map_findnew(&hops->index, key)->pointer = hop;
}

/* Whether HOP is a library's, and stores the pointer as it would through a `void **`. */
static bool writes_through_pointer(const struct hop *hop)
{
	if (!hop->flow || hop->procedure->module->is_own)
		return false;
	vec_for_each(use, &hop->flow->uses) {
		const struct memory_word *word = word_at(hop->procedure, use->location);

		if (use->kind == USE_STORE && word && !word->address.addend &&
		    flow_load_of(&hop->procedure->typing.flow, word->address.id))
			return true;
	}
	return false;
}

/*
 * A function such as g_object_get() keeps its caller's outputs in memory, where they cannot be
 * followed. If the user's call has an output of the object's type, the way goes on from there.
 * FRAME called HOP's. Returns the last hop in the library.
 */
static const struct hop *library_skip(struct hops *hops, const struct calls *calls, uint32_t *frame,
				      const struct site *site, const struct hop *hop,
				      const char *type)
{
	const struct machine_frame *frames = calls->machine_frames.items;
	const struct trace_module *modules = site->input->trace->modules.items;
	uint32_t user = *frame, count = 0;
	struct hop call = { 0 };
	struct passage output;

	for (; user && !(modules[frames[user].at.module].flags & MODULE_OWN); count++)
		user = frames[user].parent;
	if (user && count && hop->index + count + 2 < MAX_HOPS)
		call.procedure = program_locate(site->input->program, frames[user].at, &call.op);
	if (!output_guess(&call, type, &output))
		return hop;
	for (; *frame != user; *frame = frames[*frame].parent) {
		struct map_entry *entry =
			map_findnew(&hops->index, hop_key(key_mix((uintptr_t)hop, output.reg),
							  frames[*frame].at));

		if (!entry->pointer) {
			struct hop *skipped = entry->pointer =
				hop_new(site, hop, frames[*frame].at);

			skipped->is_skipped = true;
			passages_add(&skipped->outputs, output);
		}
		hop = entry->pointer;
	}
	return hop;
}

const struct hop *hops_follow(struct hops *hops, const struct calls *calls, uint32_t frame,
			      const struct site *site, const char *type)
{
	const struct hop *hop = NULL;

	while (frame && (!hop || hop_continues(hop))) {
		const struct hop *next =
			hops_findnew(hops, site, hop, calls->machine_frames.items[frame].at);

		/* The caller of a callback, or of a function whose result it ignores, has no part.
		 */
		if (hop && (next->procedure ? next->is_get && !next->flow : !hop_continues(next)))
			break;
		hop = next;
		frame = calls->machine_frames.items[frame].parent;
		if (!hop_continues(hop) && writes_through_pointer(hop))
			hop = library_skip(hops, calls, &frame, site, hop, type);
	}
	return hop;
}

bool hop_is_bypassed(const struct hop *hop, uint32_t op)
{
	const struct procedure *procedure = hop->procedure;
	auto_free bool *is_seen = XCNEWVEC(bool, procedure->ops.count);
	auto_vec u32_vec queue = { 0 };

	is_seen[hop->op] = true;
	vec_push(&queue, op);
	for (size_t i = 0; i < queue.count; i++) {
		if (queue.items[i] == procedure->entry)
			return true;
		edges_for_each(previous, &procedure->previous, queue.items[i]) {
			if (!is_seen[*previous])
				vec_push(&queue, *previous);
			is_seen[*previous] = true;
		}
	}
	return false;
}
