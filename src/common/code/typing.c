/*
 * DWARF says which register holds a variable, but only for some variables and some instructions. A
 * value keeps its number wherever it is copied (flow.c), so one such fact types it in the whole
 * function. The types of members then type whatever is loaded through it.
 *
 *	mov rax, rdi           DWARF: `conn`, a struct conn *, is in rdi here
 *	mov rdx, [rax + 16]    rax has the same value, so this loads conn->peer
 *	inc dword [rdx + 4]    and this changes peer->refs, though no variable names rdx
 *
 * typing_run collects the facts: the values that are known pointers, and the variables in the
 * frame. guesses_add answers a query by walking back from an address, through loads, calls, sums
 * and merges, to one of those facts or to a global.
 *
 * Casts, unions and inlining give one address several types, so the result is a short list of
 * guesses, and each kind of query picks its own best.
 */
#include "common/code/typing.h"

enum {
	MAX_GUESSES = 8,
	MAX_DERIVATION = 5,    /* loads and sums between an address and a known type */
	FIRST_BASE_SLOT = -24, /* a vtable has the offsets of virtual bases from here down */
};

/* The ways in which one address can be taken as an offset into a type. */
struct type_guesses {
	struct type_guess {
		struct ctype *type;
		int64_t offset;
		uint32_t stride; /* plus some multiple of this */
	} items[MAX_GUESSES];
	size_t count;
};

/* Notes that VALUE points at a POINTEE. */
static void pointer_add(struct typing *typing, struct value value, struct ctype *pointee)
{
	if (value_is_fixed(value) || !pointee)
		return;

	struct map_entry *entry = map_findnew(&typing->pointers_by_id, value.id);

	for (uint32_t at = entry->value; at; at = typing->pointers.items[at - 1].next)
		if (typing->pointers.items[at - 1].pointee == pointee &&
		    typing->pointers.items[at - 1].addend == value.addend)
			return;
	vec_push(&typing->pointers, { pointee, value.addend, entry->value });
	entry->value = typing->pointers.count;
}

/* Notes that, within RANGE, REG plus OFFSET points at a POINTEE. */
static void register_note(struct typing *typing, struct vaddr_range range, unsigned reg,
			  int32_t offset, struct ctype *pointee)
{
	const struct dataflow *flow = &typing->flow;
	uint32_t last_id = 0;

	for (size_t i = vec_partition(&flow->insns, it->vaddr < range.start);
	     i < flow->insns.count && flow->insns.items[i].vaddr < MAX(range.end, range.start + 1);
	     i++) {
		struct value value = flow->steps.items[i].registers[reg];

		if (value.id != last_id && range.end > range.start)
			pointer_add(typing,
				    (struct value){ value.id,
						    (int32_t)((uint32_t)value.addend + offset) },
				    pointee);
		last_id = value.id;
	}
}

/* Notes a variable of TYPE in the frame, at OFFSET from REG, or with BASE_NONE from the CFA. */
static void local_add(struct typing *typing, struct vaddr_range range, unsigned reg, int32_t offset,
		      struct ctype *type)
{
	const struct dataflow *flow = &typing->flow;
	size_t first = vec_partition(&flow->insns, it->vaddr < range.start);
	size_t end = vec_partition(&flow->insns, it->vaddr < range.end);

	if (base_is_register(reg)) {
		/* In the middle of a scope, the prologue is over and the epilogue has not begun. */
		struct value base = first < end
					    ? flow->steps.items[(first + end) / 2].registers[reg]
					    : (struct value){ 0 };

		if (base.id != VALUE_FRAME)
			return;
		offset = (int32_t)((uint32_t)offset + base.addend);
	}
	vec_push(&typing->locals, { type, offset, range });
}

/* The register of a DW_OP_regN or DW_OP_bregN, whose series starts at FIRST; or -1. */
static int register_operation(const Dwarf_Op *op, unsigned first)
{
	return op->atom >= first && op->atom < first + REG_COUNT ? (int)(op->atom - first) : -1;
}

static void location_add(struct typing *typing, struct vaddr_range range, const Dwarf_Op *ops,
			 size_t count, struct ctype *type, struct ctype *pointee)
{
	int in = register_operation(ops, DW_OP_reg0), from = register_operation(ops, DW_OP_breg0);
	bool is_value = count > 1 && ops[1].atom == DW_OP_stack_value;

	if (in >= 0 && pointee)
		register_note(typing, range, in, 0, pointee);
	else if (from >= 0 && is_value && pointee)
		register_note(typing, range, from, (int32_t)ops[0].number, pointee);
	else if (count == 1 && ops[0].atom == DW_OP_fbreg)
		local_add(typing, range, typing->frame_base, (int32_t)ops[0].number, type);
	else if (count == 1 && (from == REG_STACK || from == REG_FRAME))
		local_add(typing, range, from, (int32_t)ops[0].number, type);
}

/* The optimizer may keep each member of a small struct in a register of its own. */
static void pieces_add(struct typing *typing, struct vaddr_range range, const Dwarf_Op *ops,
		       size_t count, struct ctype *type)
{
	int64_t offset = 0;

	for (size_t first = 0, end = 0; end < count && offset <= type->size; end++) {
		if (ops[end].atom != DW_OP_piece)
			continue;
		if (offset && end == first + 1 && register_operation(&ops[first], DW_OP_reg0) >= 0)
			location_add(typing, range, &ops[first], 1, type,
				     scalar_find(&typing->index->counters, type, offset).pointee);
		offset += (int64_t)MIN(ops[end].number, INT32_MAX);
		first = end + 1;
	}
}

static void variable_add(struct typing *typing, Dwarf_Die *variable, struct vaddr_range scope)
{
	Dwarf_Attribute attribute;
	struct ctype *type = dwarf_attr(variable, DW_AT_location, &attribute)
				     ? ctype_of(&typing->index->types, variable)
				     : NULL;

	if (!type || (type->kind != CTYPE_POINTER && !ctype_is_aggregate(type)))
		return;

	/* A smart pointer in a register is the pointer that it begins with. */
	struct ctype *pointee = type->kind == CTYPE_POINTER
					? ctype_target(&typing->index->types, type)
					: scalar_find(&typing->index->counters, type, 0).pointee;
	Dwarf_Addr base, start, end;
	Dwarf_Op *ops;
	size_t count;

	if (type->kind == CTYPE_POINTER &&
	    (!pointee || (pointee->size <= 1 && pointee->kind != CTYPE_RECORD)))
		return;
	for (ptrdiff_t at = 0;
	     (at = dwarf_getlocations(&attribute, at, &base, &start, &end, &ops, &count)) > 0;) {
		struct vaddr_range range =
			end == (Dwarf_Addr)-1 ? scope : (struct vaddr_range){ start, end };

		if (count)
			location_add(typing, range, ops, count, type, pointee);
		pieces_add(typing, range, ops, count, type);
	}
}

static struct vaddr_range scope_extent(Dwarf_Die *die, struct vaddr_range outer)
{
	struct vaddr_range extent = { UINT32_MAX, 0 };
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		extent = (struct vaddr_range){ MIN(extent.start, start), MAX(extent.end, end) };
	return extent.end ? extent : outer;
}

// NOLINTNEXTLINE(misc-no-recursion): to DIE_DEPTH_MAX
static void scope_add(struct typing *typing, Dwarf_Die *scope, struct vaddr_range extent, int depth)
{
	die_for_each_child(child, scope) {
		int tag = dwarf_tag(child);

		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
			variable_add(typing, child, extent);
		else if (tag == DW_TAG_subprogram)
			debug_index_add_function(typing->index, typing->code, child);
		else if (tag == DW_TAG_inlined_subroutine)
			vec_push(&typing->instances, *child);
		if (depth < DIE_DEPTH_MAX &&
		    (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine ||
		     tag == DW_TAG_GNU_formal_parameter_pack || die_is_record(child)))
			scope_add(typing, child, scope_extent(child, extent), depth + 1);
	}
}

static void guess_add(struct type_guesses *guesses, struct ctype *type, int64_t offset,
		      uint32_t stride)
{
	for (size_t i = 0; i < guesses->count; i++)
		if (guesses->items[i].type == type && guesses->items[i].offset == offset)
			return;
	if (type && offset >= 0 && guesses->count < MAX_GUESSES)
		guesses->items[guesses->count++] = (struct type_guess){ type, offset, stride };
}

/* For an address in the frame or in a global. */
static void fixed_guesses_add(struct typing *typing, struct value address, size_t index,
			      uint32_t stride, struct type_guesses *guesses)
{
	uint32_t vaddr = typing->flow.insns.items[index].vaddr;
	int64_t offset = 0;

	if (address.id != VALUE_FRAME) {
		struct ctype *type =
			address.addend > 0
				? debug_index_global(typing->index, address.addend, &offset)
				: NULL;

		if (type) {
			size_t after = vec_partition(&typing->index->globals,
						     it->vaddr <= (uint32_t)address.addend);

			type = global_type_box(&typing->index->counters,
					       &typing->index->globals.items[after - 1].die, type);
		}
		guess_add(guesses, type, offset, stride);
		return;
	}
	vec_for_each(local, &typing->locals) {
		offset = (int64_t)address.addend - local->frame_offset;
		if (offset >= 0 && offset < local->type->size && vaddr >= local->scope.start &&
		    vaddr < local->scope.end)
			guess_add(guesses, local->type, offset, stride);
	}
}

static void guesses_add(struct typing *typing, struct value address, size_t index, uint32_t stride,
			int depth, struct type_guesses *guesses);

/* Adds the guess for `object + vtable[slot] + addend`, if TERM is such an entry of a vtable. */
// NOLINTNEXTLINE(misc-no-recursion): to MAX_DERIVATION
static void virtual_guesses_add(struct typing *typing, uint32_t term, int32_t addend, int depth,
				struct type_guesses *guesses)
{
	const struct step *entry = flow_load_of(&typing->flow, term);
	const struct step *vtable = entry ? flow_load_of(&typing->flow, entry->address.id) : NULL;
	struct type_guesses objects = { .count = 0 };

	if (!vtable || entry->address.addend > FIRST_BASE_SLOT)
		return;
	guesses_add(typing, vtable->address, vtable - typing->flow.steps.items, 0, depth + 1,
		    &objects);
	for (size_t i = 0; i < objects.count; i++)
		guess_add(guesses,
			  ctype_virtual_base(&typing->index->types, objects.items[i].type,
					     entry->address.addend),
			  (int64_t)addend - vtable->address.addend, 0);
}

/*
 * Adds the types that ADDRESS may lie in when the instruction at INDEX runs. STRIDE is not 0 if an
 * unknown multiple of it has been left out of ADDRESS, as an array's index is.
 */
// NOLINTNEXTLINE(misc-no-recursion): to MAX_DERIVATION
static void guesses_add(struct typing *typing, struct value address, size_t index, uint32_t stride,
			int depth, struct type_guesses *guesses)
{
	const struct step *load = flow_load_of(&typing->flow, address.id);
	const struct insn *call = flow_call_of(&typing->flow, address.id);
	const struct sum *sum = flow_sum_of(&typing->flow, address.id);
	struct ctypes *types = &typing->index->types;
	size_t known = guesses->count;
	struct value incoming;
	bool is_looping;

	if (value_is_fixed(address))
		fixed_guesses_add(typing, address, index, stride, guesses);
	for (uint32_t at = map_find(&typing->pointers_by_id, address.id); at;
	     at = typing->pointers.items[at - 1].next) {
		const struct known_pointer *pointer = &typing->pointers.items[at - 1];

		guess_add(guesses, pointer->pointee, (int64_t)address.addend - pointer->addend,
			  stride);
	}
	if (call) {
		Dwarf_Die *callee =
			debug_index_function(typing->index, code_callee(typing->code, call));

		guess_add(guesses, ctype_target(types, ctype_of(types, callee)), address.addend,
			  stride);
	} else if (load && depth < MAX_DERIVATION) {
		struct type_guesses sources = { .count = 0 };

		guesses_add(typing, load->address, load - typing->flow.steps.items, 0, depth + 1,
			    &sources);
		for (struct type_guess *source = sources.items;
		     source < sources.items + sources.count; source++)
			guess_add(
				guesses,
				scalar_find(&typing->index->counters, source->type, source->offset)
					.pointee,
				address.addend, stride);
	} else if (guesses->count == known && depth < MAX_DERIVATION &&
		   flow_merge_of(&typing->flow, address.id, &incoming, &is_looping)) {
		incoming.addend = (int32_t)((uint32_t)incoming.addend + address.addend);
		guesses_add(typing, incoming, index, is_looping ? 1 : stride, depth + 1, guesses);
	} else if (sum && depth < MAX_DERIVATION) {
		uint32_t factor = flow_factor_of(&typing->flow, sum->index) * sum->scale;

		virtual_guesses_add(typing, sum->base, address.addend, depth, guesses);
		virtual_guesses_add(typing, sum->index, address.addend, depth, guesses);
		guesses_add(typing, (struct value){ sum->base, address.addend }, index, stride ? 1 : factor ?: 1, depth + 1, guesses);
		if (sum->scale == 1)
			guesses_add(typing, (struct value){ sum->index, address.addend }, index,
				    stride ? 1 : flow_factor_of(&typing->flow, sum->base),
				    depth + 1, guesses);
	}
}

/*
 * A value has the type of each pointer that it is stored in, and of each variable that it is loaded
 * from.
 */
static void moves_note(struct typing *typing)
{
	for (size_t i = 0; i < typing->flow.insns.count; i++) {
		const struct insn *insn = &typing->flow.insns.items[i];
		const struct step *step = &typing->flow.steps.items[i];
		struct type_guesses guesses = { .count = 0 };

		if (insn->op != INSN_MOVE || !insn->has_memory ||
		    insn->to.width != sizeof(void *) || value_is_fixed(step->moved) ||
		    (!insn->store_width && step->address.id != VALUE_FRAME))
			continue;
		guesses_add(typing, step->address, i, 0, 0, &guesses);
		for (struct type_guess *guess = guesses.items;
		     guess < guesses.items + guesses.count; guess++)
			pointer_add(
				typing, step->moved,
				scalar_find(&typing->index->counters, guess->type, guess->offset)
					.pointee);
	}
}

static void result_note(struct typing *typing, Dwarf_Die *function)
{
	struct ctype *pointee =
		ctype_target(&typing->index->types, ctype_of(&typing->index->types, function));

	for (size_t i = 0; pointee && i < typing->flow.insns.count; i++)
		if (typing->flow.insns.items[i].flow == FLOW_RETURN)
			pointer_add(typing, typing->flow.steps.items[i].registers[REG_RESULT],
				    pointee);
}

static void function_decode(struct typing *typing, Dwarf_Die *function)
{
	auto_vec VEC(struct vaddr_range) ranges = { 0 };
	Dwarf_Addr base, start, end;
	uint32_t done = 0;

	typing->flow.insns.count = 0;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;)
		if (code_function_find(typing->code, start))
			vec_push(&ranges,
				 { start, MIN(end, code_function_find(typing->code, start)->end) });
	vec_sort(&ranges, vaddr_range_compare);
	vec_for_each(range, &ranges) {
		if (range->start >= done)
			code_decode(typing->code, range->start, range->end, &typing->flow.insns);
		done = MAX(done, range->end);
	}
}

static unsigned location_register(Dwarf_Die *die, unsigned name, uint32_t vaddr)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(die, name, &attribute) ||
	    dwarf_getlocation_addr(&attribute, vaddr, &ops, &count, 1) != 1 || count != 1)
		return BASE_NONE;
	return register_operation(ops, DW_OP_reg0) < 0 ? BASE_NONE
						       : register_operation(ops, DW_OP_reg0);
}

unsigned variable_register(Dwarf_Die *variable, uint32_t vaddr)
{
	return location_register(variable, DW_AT_location, vaddr);
}

void typing_run(struct typing *typing, Dwarf_Die *function)
{
	uint32_t entry = function_entry(function);

	typing->pointers.count = typing->locals.count = typing->instances.count = 0;
	map_fini(&typing->pointers_by_id);
	vec_push(&typing->instances, *function);
	typing->frame_base = location_register(function, DW_AT_frame_base, entry);
	function_decode(typing, function);
	flow_run(&typing->flow, typing->code, entry);
	scope_add(typing, function, scope_extent(function, (struct vaddr_range){ 0 }), 0);
	moves_note(typing);
	result_note(typing, function);
}

void typing_fini(struct typing *typing)
{
	flow_fini(&typing->flow);
	map_fini(&typing->pointers_by_id);
	map_fini(&typing->argument_freers);
	vec_fini(&typing->pointers);
	vec_fini(&typing->locals);
	vec_fini(&typing->instances);
}

/* Higher for what is more like a count. The odd numbers fall between two kinds of scalar. */
static int scalar_merit(const struct scalar *scalar)
{
	/* The pointer that leads to a box may as well point at the count in some struct. */
	if (scalar->kind == SCALAR_COUNTER && scalar->counter->record->is_box)
		return SCALAR_WRAPPED * 2 + 1;
	if (scalar->kind == SCALAR_COUNTER && !scalar->counter->rank)
		return SCALAR_OTHER * 2 + 1;
	return scalar->kind * 2 + (scalar->kind == SCALAR_COUNTER ? (int)scalar->counter->rank : 0);
}

/* An index could lead anywhere, unless it is into an array or steps over whole structs. */
static bool guess_is_possible(struct typing *typing, const struct type_guess *guess,
			      const struct scalar *scalar)
{
	struct ctype *type = guess->type;

	if (!guess->stride || scalar->is_in_array)
		return true;
	return type->kind == CTYPE_RECORD && type->size > 1 && guess->stride == type->size &&
	       !scalar_find(&typing->index->counters, type, type->size).is_in_array;
}

struct ctype *typing_pointee(struct typing *typing, struct value pointer, size_t index)
{
	struct type_guesses guesses = { .count = 0 };
	struct ctype *largest = NULL;

	guesses_add(typing, pointer, index, 0, 0, &guesses);
	for (size_t i = 0; i < guesses.count; i++)
		if (!guesses.items[i].offset &&
		    (!largest || guesses.items[i].type->size > largest->size))
			largest = guesses.items[i].type;
	return largest;
}

struct scalar typing_scalar(struct typing *typing, struct value address, size_t index,
			    int32_t *start)
{
	struct type_guesses guesses = { .count = 0 };
	struct scalar best = { .kind = SCALAR_UNKNOWN };

	*start = 0;
	guesses_add(typing, address, index, 0, 0, &guesses);
	for (struct type_guess *guess = guesses.items; guess < guesses.items + guesses.count;
	     guess++) {
		struct scalar scalar =
			scalar_find(&typing->index->counters, guess->type, guess->offset);

		if (guess_is_possible(typing, guess, &scalar) &&
		    scalar_merit(&scalar) > scalar_merit(&best)) {
			best = scalar;
			*start = (int32_t)(guess->offset - scalar.offset);
		}
	}
	return best;
}

bool typing_path(struct typing *typing, struct value address, size_t index, struct path *path)
{
	struct type_guesses guesses = { .count = 0 };
	struct path other;
	bool is_found = false;

	guesses_add(typing, address, index, 0, 0, &guesses);
	for (size_t i = 0; i < guesses.count; i++) {
		const struct type_guess *guess = &guesses.items[i];

		if (ctype_descend(&typing->index->types, guess->type, guess->offset, NULL,
				  &other) &&
		    (guess->stride != 1 || other.has_array ||
		     !flow_sum_of(&typing->flow, address.id)) &&
		    (!is_found || other.depth > path->depth)) {
			*path = other;
			is_found = true;
		}
	}
	return is_found;
}
