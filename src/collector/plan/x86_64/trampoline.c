/*
 * Writes the machine code: for each window (window.c), copies of its instructions with calls of the
 * agent between them, and the patch that leads there.
 *
 *	in the module           in the trampoline
 *	jmp trampoline          lea rsp, [rsp - 128]     steps over the red zone
 *	                        push rdi
 *	                        lea rdi, [the probe]
 *	                        call [the agent]         keeps all registers and flags
 *	                        pop rdi
 *	                        lea rsp, [rsp + 128]
 *	                        inc dword [rdi]          the instructions that the jump overwrote
 *	                        mov eax, [rsi + 8]
 *	back: ...               jmp back
 *
 * A copy must do what its original did. So an operand that is relative to rip is adjusted, and a
 * branch is rewritten to lead to its target, or to the copy if that was moved too. A call pushes
 * its original return address and jumps: no trampoline is left on the stack, so exceptions, longjmp
 * and debuggers find the stack as it would be without them.
 *
 * An indirect jump that may land on a displaced instruction gets a guard, which looks the target up
 * in a hash table of detours and goes to the copy instead.
 *
 * The agent may map the trampolines anywhere within reach. Displacements into the module are
 * written as if both were at 0, and are listed as fixups for it to correct.
 */
#include "collector/plan/trampoline.h"

#include "collector/plan/x86_64/window.h"

enum {
	OPCODE_CALL = 0xe8,
	OPCODE_JUMP = 0xe9,
	OPCODE_SHORT_JUMP = 0xeb,
	OPCODE_NOP = 0x90,
	MODRM_OPERATION = 0x38,
	MODRM_JUMP = 0x20,
	GUARD_SAVED = 4 * sizeof(uint64_t), /* rax, rcx, rdx and rsi */
	DETOUR_MULTIPLIER = 0x61c88647,
	DETOUR_SLOTS_EACH = 8, /* so that most searches end at their first slot */
};

/* A displacement to an instruction, which may or may not have been moved. */
struct link {
	uint32_t offset, target;
};

/* A slot of the hash table in which guarded jumps look for their target. */
struct detour {
	uint32_t vaddr; /* of a displaced instruction; 0 ends a search */
	int32_t stub;	/* from the slot to code that leaves the guard and goes to the copy */
};

struct writer {
	struct windows windows;
	site_vec *sites;
	struct trampolines out;
	VEC(struct link) links;
	struct map copies; /* the vaddr of a moved instruction to its offset in the code */
	uint32_t detours, detour_bits; /* the table's offset in the code; the width of a hash */
};

#define emit(writer, ...)                                    \
	emit_bytes(writer, (const uint8_t[]){ __VA_ARGS__ }, \
		   sizeof((const uint8_t[]){ __VA_ARGS__ }))

static void emit_bytes(struct writer *writer, const void *bytes, size_t size)
{
	vec_append(&writer->out.code, bytes, size);
}

static void displacement_set(uint8_t *field, uint32_t target, uint32_t next)
{
	uint32_t displacement = target - next;

	memcpy(field, &displacement, sizeof(displacement));
}

/* Ends an instruction with the displacement to an offset in the code. */
static void emit_local(struct writer *writer, uint32_t target)
{
	emit(writer, 0, 0, 0, 0);
	displacement_set(vec_last(&writer->out.code) - 3, target, writer->out.code.count);
}

/* The same for a vaddr in the module. */
static void emit_far(struct writer *writer, uint32_t vaddr)
{
	vec_push(&writer->out.fixups, writer->out.code.count);
	emit_local(writer, vaddr);
}

static void emit_link(struct writer *writer, uint32_t vaddr)
{
	vec_push(&writer->links, { writer->out.code.count, vaddr });
	emit(writer, 0, 0, 0, 0);
}

static void emit_jump(struct writer *writer, uint32_t vaddr)
{
	emit(writer, OPCODE_JUMP);
	emit_link(writer, vaddr);
}

static void origin_set(struct writer *writer, uint32_t vaddr)
{
	if (writer->out.origins.count &&
	    vec_last(&writer->out.origins)->offset == writer->out.code.count)
		writer->out.origins.count--;
	vec_push(&writer->out.origins, { writer->out.code.count, vaddr });
}

/*
 * Writes a call of the agent for the sites of this moment, if there are any, and stores their
 * probes.
 */
static void emit_probes(struct writer *writer, uint32_t vaddr, enum when when, unsigned sp_adjust)
{
	const struct site *site = site_find(writer->sites, vaddr, when);
	if (!site)
		return;

	struct agent_call call =
		trampolines_add_probes(&writer->out, writer->sites, site, sp_adjust);
	origin_set(writer, 0);
	emit(writer, 0x48, 0x8d, 0x64, 0x24, (uint8_t)-RED_ZONE); /* lea rsp, [rsp - RED_ZONE] */
	emit(writer, 0x57);					  /* push rdi */
	emit(writer, 0x48, 0x8d, 0x3d);				  /* lea rdi, [rip + the probe] */
	emit_local(writer, call.probe);
	emit(writer, 0xff, 0x15); /* call [rip + the entry] */
	emit_local(writer, call.entry);
	emit(writer, 0x5f);					 /* pop rdi */
	emit(writer, 0x48, 0x8d, 0xa4, 0x24, RED_ZONE, 0, 0, 0); /* lea rsp, [rsp + RED_ZONE] */
}

static const uint8_t *original_bytes(const struct writer *writer, uint32_t vaddr)
{
	size_t size;

	return binary_bytes(writer->windows.code->binary, vaddr, &size);
}

static void emit_copy(struct writer *writer, const struct insn *insn)
{
	uint32_t start = writer->out.code.count, displacement;

	emit_bytes(writer, original_bytes(writer, insn->vaddr), insn->size);
	if (!insn->encoding.relative_at)
		return;

	uint8_t *field = writer->out.code.items + start + insn->encoding.relative_at;

	memcpy(&displacement, field, sizeof(displacement));
	displacement_set(field, insn->vaddr + displacement, start);
	vec_push(&writer->out.fixups, start + insn->encoding.relative_at);
}

/* A jump to where a call or jump leads. */
static void emit_as_jump(struct writer *writer, const struct insn *insn)
{
	if (insn->target) {
		emit_jump(writer, insn->target);
		return;
	}
	emit_copy(writer, insn);

	uint8_t *modrm = writer->out.code.items + writer->out.code.count - insn->size +
			 insn->encoding.modrm_at;

	*modrm = (*modrm & ~MODRM_OPERATION) | MODRM_JUMP;
}

/* Begins a short jump. short_jump_land ends it. */
static size_t emit_short_jump(struct writer *writer, uint8_t opcode)
{
	emit(writer, opcode, 0);
	return writer->out.code.count;
}

static void short_jump_land(struct writer *writer, size_t from)
{
	writer->out.code.items[from - 1] = writer->out.code.count - from;
}

/*
 * Writes the jump of a call or branch that is taken. If probes wait for the callee to return, it
 * writes what tail_call in the agent expects: a call of that, a short jump to the probes, and the
 * jump itself.
 */
static void emit_taken(struct writer *writer, const struct insn *insn)
{
	emit_probes(writer, insn->vaddr, WHEN_CALLED, 0);
	if (!site_find(writer->sites, insn->vaddr, WHEN_RETURNED)) {
		emit_as_jump(writer, insn);
		return;
	}
	origin_set(writer, 0);
	emit(writer, 0xff, 0x15);
	emit_local(writer, offsetof(struct trampoline_header, tail_call));

	size_t to_probes = emit_short_jump(writer, OPCODE_SHORT_JUMP);

	emit_as_jump(writer, insn);
	short_jump_land(writer, to_probes);
	emit_probes(writer, insn->vaddr, WHEN_RETURNED, 0);
	emit(writer, 0xc3); /* ret */
}

static void emit_branch(struct writer *writer, const struct insn *insn)
{
	const uint8_t *bytes = original_bytes(writer, insn->vaddr);
	uint8_t opcode = bytes[insn->encoding.relative_at - 1];
	size_t not_taken;

	if ((opcode & 0xf0) == 0xe0) {
		/* jrcxz and loop have no long form and no inverse. */
		emit_bytes(writer, bytes, insn->encoding.relative_at);
		emit(writer, SHORT_JUMP_SIZE);
		not_taken = emit_short_jump(writer, OPCODE_SHORT_JUMP);
	} else if (site_find(writer->sites, insn->vaddr, WHEN_CALLED) ||
		   site_find(writer->sites, insn->vaddr, WHEN_RETURNED)) {
		not_taken = emit_short_jump(writer, 0x70 | ((opcode & 0x0f) ^ 1));
	} else {
		emit(writer, 0x0f, 0x80 | (opcode & 0x0f));
		emit_link(writer, insn->target);
		return;
	}
	emit_taken(writer, insn);
	short_jump_land(writer, not_taken);
}

static void emit_pushed_call(struct writer *writer, const struct insn *insn)
{
	writer->out.pushes_returns = true;
	origin_set(writer, 0);
	emit(writer, 0x50, 0x50, 0x48, 0x8d,
	     0x05); /* push rax; push rax; lea rax, [rip + the return] */
	emit_far(writer, insn->vaddr + insn->size);
	emit(writer, 0x48, 0x89, 0x44, 0x24, 0x08, 0x58); /* mov [rsp + 8], rax; pop rax */
	emit_taken(writer, insn);
}

static void emit_u32(struct writer *writer, uint32_t value)
{
	emit_bytes(writer, &value, sizeof(value));
}

/* Loads the target of an indirect jump into rcx, after the stack has grown by DEPTH bytes. */
static void emit_target_load(struct writer *writer, const struct insn *jump, uint32_t depth)
{
	static const uint8_t encodings[] = { 0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15 };

	if (jump->flow == FLOW_RETURN) {
		emit(writer, 0x48, 0x8b, 0x8c, 0x24); /* mov rcx, [rsp + depth] */
		emit_u32(writer, depth);
	} else if (jump->to.kind == PLACE_REGISTER) {
		uint8_t reg = encodings[jump->to.reg];

		emit(writer, 0x48 | reg >> 3, 0x8b, 0xc8 | (reg & 7)); /* mov rcx, reg */
	} else if (jump->base == BASE_MODULE) {
		emit(writer, 0x48, 0x8b, 0x0d); /* mov rcx, [rip + displacement] */
		emit_far(writer, jump->displacement);
	} else {
		/* mov rcx, [base + index * scale + displacement]; 5 and 4 encode their absence. */
		uint8_t base = jump->base == BASE_NONE ? 5 : encodings[jump->base];
		uint8_t index = jump->scale ? encodings[jump->index] : 4;

		emit(writer, 0x48 | index >> 3 << 1 | base >> 3, 0x8b,
		     jump->base == BASE_NONE ? 0x0c : 0x8c,
		     __builtin_ctz(jump->scale ?: 1) << 6 | (index & 7) << 3 | (base & 7));
		emit_u32(writer, jump->displacement + (jump->base == RSP ? depth : 0));
	}
}

/* Saves the flags, rax, rcx, rdx and rsi below the red zone, and puts the target's vaddr in rcx. */
static void emit_guard_enter(struct writer *writer, const struct insn *jump, uint8_t red_zone)
{
	origin_set(writer, 0);
	emit(writer, 0x48, 0x8d, 0x64, 0x24, -red_zone); /* lea rsp, [rsp - red_zone] */
	emit(writer, 0x50, 0x51, 0x52, 0x56);		 /* push rax, rcx, rdx and rsi */
	emit_target_load(writer, jump, red_zone + GUARD_SAVED);
	emit(writer, 0x9f, 0x0f, 0x90, 0xc0); /* lahf; seto al */
	emit(writer, 0x48, 0x8d, 0x15);	      /* lea rdx, [rip + the load bias] */
	emit_far(writer, 0);
	emit(writer, 0x48, 0x29, 0xd1); /* sub rcx, rdx */
}

static void emit_guard_leave(struct writer *writer, uint8_t red_zone)
{
	emit(writer, 0x04, 0x7f, 0x9e);				 /* add al, 127; sahf */
	emit(writer, 0x5e, 0x5a, 0x59, 0x58);			 /* pop rsi, rdx, rcx and rax */
	emit(writer, 0x48, 0x8d, 0xa4, 0x24, red_zone, 0, 0, 0); /* lea rsp, [rsp + red_zone] */
}

/* Goes to the copy of JUMP's target if that was displaced. Otherwise it changes nothing. */
static void emit_guard(struct writer *writer, const struct insn *jump)
{
	/*
	 * The stub of a detour steps back over a whole red zone. For a jump that is made by a
	 * return, step over 8 bytes less here, so that the stub pops its address.
	 */
	uint8_t red_zone = RED_ZONE - (jump->flow == FLOW_RETURN ? sizeof(uint64_t) : 0);

	emit_guard_enter(writer, jump, red_zone);
	emit(writer, 0x69, 0xd1); /* imul edx, ecx, DETOUR_MULTIPLIER */
	emit_u32(writer, DETOUR_MULTIPLIER);
	emit(writer, 0xc1, 0xea, 32 - writer->detour_bits); /* shr edx, 32 - bits */
	emit(writer, 0x48, 0x8d, 0x35); /* lea rsi, [rip + the slot before the table] */
	emit_local(writer, writer->detours - sizeof(struct detour));
	emit(writer, 0x48, 0x8d, 0x14, 0xd6); /* lea rdx, [rsi + rdx * 8] */

	size_t search = writer->out.code.count;

	emit(writer, 0x48, 0x83, 0xc2, 0x08); /* add rdx, 8 */
	emit(writer, 0x8b, 0x32, 0x85, 0xf6); /* mov esi, [rdx]; test esi, esi */

	size_t absent = emit_short_jump(writer, 0x74); /* jz */

	emit(writer, 0x48, 0x39, 0xce);				 /* cmp rsi, rcx */
	emit(writer, 0x75, search - writer->out.code.count - 2); /* jne search */
	emit(writer, 0x48, 0x63, 0x72, 0x04);			 /* movsxd rsi, [rdx + 4] */
	emit(writer, 0x48, 0x01, 0xd6, 0x3e, 0xff, 0xe6);	 /* add rsi, rdx; notrack jmp rsi */
	short_jump_land(writer, absent);
	emit_guard_leave(writer, red_zone);
}

/* A jump that is probed as a tail call may turn out to be a switch. Then it is only a jump. */
static void emit_jump_if_inside(struct writer *writer, const struct insn *jump)
{
	struct code *code = writer->windows.code;
	auto_vec function_list fragments = { 0 };

	targets_family(code_targets(code), code_function_find(code, jump->vaddr), &fragments);
	emit_guard_enter(writer, jump, RED_ZONE);
	vec_for_each(fragment, &fragments) {
		/* To go to the start of a function, even of this one, is to call it. */
		uint32_t start =
			(*fragment)->start + !targets_is_fragment(code_targets(code), *fragment);

		emit(writer, 0x48, 0x8d, 0x91); /* lea rdx, [rcx - start] */
		emit_u32(writer, -start);
		emit(writer, 0x48, 0x81, 0xfa); /* cmp rdx, size */
		emit_u32(writer, (*fragment)->end - start);

		size_t outside = emit_short_jump(writer, 0x73); /* jae */

		emit_guard_leave(writer, RED_ZONE);
		emit_as_jump(writer, jump);
		short_jump_land(writer, outside);
	}
	emit_guard_leave(writer, RED_ZONE);
}

static void emit_insn(struct writer *writer, const struct insn *insn, bool is_guarded)
{
	map_findnew(&writer->copies, insn->vaddr)->value = writer->out.code.count;
	emit_probes(writer, insn->vaddr, WHEN_BEFORE, 0);
	if (is_guarded)
		emit_guard(writer, insn);
	if (insn->flow == FLOW_JUMP && !insn->target && insn->to.kind != PLACE_NONE &&
	    site_find(writer->sites, insn->vaddr, WHEN_RETURNED))
		emit_jump_if_inside(writer, insn);
	origin_set(writer, insn->vaddr);
	if (insn->flow == FLOW_CALL)
		emit_pushed_call(writer, insn);
	else if (insn->flow == FLOW_JUMP)
		emit_taken(writer, insn);
	else if (insn->flow == FLOW_BRANCH)
		emit_branch(writer, insn);
	else
		emit_copy(writer, insn);
	emit_probes(writer, insn->vaddr, WHEN_AFTER, 0);
}

static struct patch *patch_add(struct writer *writer, uint32_t vaddr, size_t size)
{
	struct patch patch = { .vaddr = vaddr, .size = size };

	memcpy(patch.original, original_bytes(writer, vaddr), size);
	memset(patch.bytes, OPCODE_NOP, size);
	vec_push(&writer->out.patches, patch);
	return vec_last(&writer->out.patches);
}

/*
 * Patches SIZE bytes that end in a displacement to TARGET in the code, after OPCODE if that is not
 * 0.
 */
static void patch_far(struct writer *writer, uint32_t vaddr, size_t size, uint8_t opcode,
		      uint32_t target)
{
	struct patch *patch = patch_add(writer, vaddr, size);

	patch->is_far = true;
	if (opcode)
		patch->bytes[size - JUMP_SIZE] = opcode;
	displacement_set(patch->bytes + size - 4, target, vaddr + size);
}

static void window_write(struct writer *writer, const struct body *body, size_t head)
{
	size_t last = window_last(body, head);
	const struct insn *first = &body->insns.items[head], *final = &body->insns.items[last];
	uint32_t start = writer->out.code.count, end = final->vaddr + final->size;
	uint32_t island = end - first->vaddr < JUMP_SIZE
				  ? map_find(&writer->windows.islands, first->vaddr)
				  : 0;

	if (window_is_lone_call(body, head, last)) {
		patch_far(writer, first->vaddr, first->size, OPCODE_CALL, start);
		emit_probes(writer, first->vaddr, WHEN_BEFORE, sizeof(uint64_t));
		emit_taken(writer, first);
		return;
	}
	patch_far(writer, island ?: first->vaddr, JUMP_SIZE, OPCODE_JUMP, start);
	if (island) {
		struct patch *patch = patch_add(writer, first->vaddr, SHORT_JUMP_SIZE);

		patch->bytes[0] = OPCODE_SHORT_JUMP;
		patch->bytes[1] = island - first->vaddr - SHORT_JUMP_SIZE;
	}
	for (size_t i = head; i <= last; i++)
		if (!(body->marks.items[i] & MARK_UNUSED))
			emit_insn(writer, &body->insns.items[i],
				  body->marks.items[i] & MARK_GUARDED);
	if (insn_falls_through(final) && final->flow != FLOW_CALL &&
	    !(body->marks.items[last] & MARK_UNUSED)) {
		origin_set(writer, end);
		emit_jump(writer, end);
	}
}

static void body_write(struct writer *writer, const struct body *body)
{
	for (size_t i = 0; i < body->insns.count; i++)
		if (body->marks.items[i] & MARK_HEAD)
			window_write(writer, body, i);
	vec_for_each(branch, &body->branches) {
		const struct insn *source = &body->insns.items[(uint32_t)*branch];

		if (window_displaces(body, *branch >> 32) &&
		    !(body->marks.items[(uint32_t)*branch] & MARK_MOVED))
			patch_far(writer, source->vaddr + source->encoding.relative_at, 4, 0,
				  map_find(&writer->copies, source->target));
	}
}

static void detour_add(struct writer *writer, uint32_t vaddr)
{
	uint32_t hash = vaddr * DETOUR_MULTIPLIER >> (32 - writer->detour_bits);
	struct detour *slot = (struct detour *)(writer->out.code.items + writer->detours) + hash;

	while (slot->vaddr)
		slot++;
	*slot = (struct detour){ vaddr, (int32_t)(writer->out.code.items + writer->out.code.count -
						  (uint8_t *)slot) };
	emit_guard_leave(writer, RED_ZONE);
	emit_jump(writer, vaddr);
}

/* Writes the table of the displaced instructions that guarded jumps may lead to. */
static void detours_write(struct writer *writer)
{
	auto_vec u32_vec displaced = { 0 };

	map_for_each(entry, &writer->windows.bodies) {
		const struct body *body = entry->pointer;

		for (size_t i = 0; i < body->insns.count && body->family->state == FAMILY_GUARDED;
		     i++)
			if (window_displaces(body, i) && !(body->marks.items[i] & MARK_UNUSED))
				vec_push(&displaced, body->insns.items[i].vaddr);
	}
	writer->detour_bits = 1;
	while (1UL << writer->detour_bits < displaced.count * DETOUR_SLOTS_EACH)
		writer->detour_bits++;
	writer->detours = roundup(writer->out.code.count, sizeof(struct detour));
	/* A search never wraps around: there is room for every entry to run past the last hash. */
	vec_resize(&writer->out.code,
		   writer->detours + ((1UL << writer->detour_bits) + displaced.count) *
					     sizeof(struct detour));
	vec_for_each(vaddr, &displaced)
		detour_add(writer, *vaddr);
}

static void links_resolve(struct writer *writer)
{
	vec_for_each(link, &writer->links) {
		uint32_t copy = map_find(&writer->copies, link->target);

		displacement_set(writer->out.code.items + link->offset, copy ?: link->target,
				 link->offset + 4);
		if (!copy)
			vec_push(&writer->out.fixups, link->offset);
	}
}

static void sites_cover(struct windows *windows, site_vec *sites)
{
	auto_vec u32_vec vaddrs = { 0 };
	size_t index;

	vec_for_each(site, sites)
		vec_push(&vaddrs, site->vaddr);
	windows_choose(windows, &vaddrs);
	vec_for_each(site, sites) {
		const struct body *body = windows_locate(windows, site->vaddr, &index);

		site->is_placed = body && body->marks.items[index] & MARK_MOVED;
	}
}

void trampolines_write(struct code *code, site_vec *sites, struct trampolines *out)
{
	struct writer writer = { .sites = sites, .out = *out };

	windows_init(&writer.windows, code);
	sites_cover(&writer.windows, sites);
	detours_write(&writer);
	vec_for_each(function, &code->functions)
		if (map_find(&writer.windows.bodies, function->start))
			body_write(&writer,
				   map_find_pointer(&writer.windows.bodies, function->start));
	links_resolve(&writer);
	*out = writer.out;
	windows_fini(&writer.windows);
	vec_fini(&writer.links);
	map_fini(&writer.copies);
}
