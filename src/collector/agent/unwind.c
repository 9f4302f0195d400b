/*
 * A full unwind costs a table lookup for each frame, but one stack differs little from the last. So
 * the unwinder keeps the last stack's frames, each with its slot: the address that held its return
 * address. A walk stops at the first frame that has an old frame's slot and return address. Those
 * further out need only a check that each slot still holds the same value.
 *
 *	last stack	main > run > parse > node_ref
 *	this stack	main > run > eval > lookup > node_ref
 *
 * Here the walk steps out of node_ref, lookup and eval, and finds that it returns into run from a
 * new place. One more step meets the old frame of main. That frame becomes the anchor.
 *
 * A stack is known by a hash: the sum of pc * HASH_FACTOR^depth, where the outermost frame has
 * depth 0. Each kept frame has the sum up to itself, and the next power. The hash therefore comes
 * out the same wherever a walk stops, and can be computed from the inside out without a list of
 * frames. That is the usual case, in anchor_reach. The list is made only for a stack that is new to
 * the trace.
 *
 * Two things spoil the reuse. A frame whose CFA comes from the frame pointer, as with alloca, can
 * have the same slot and other callers, so the frame pointer is compared too. And a signal frame
 * may lead to another stack, so a stack that has one is never reused.
 *
 * The host's stack may be corrupt. Each word is read only from a page known to be readable.
 */
#include "collector/agent/unwind.h"

#include "collector/agent/memory.h"
#include "collector/agent/modules.h"
#include "collector/agent/runtime.h"
#include "collector/agent/shadow.h"
#include "collector/agent/signal_mask.h"

enum {
	FIRST_CAPACITY = 512,
	MAX_STEPS_TO_ANCHOR = 12,
	SENTINELS = 4,		   /* as many frames as are checked at a time */
	MAX_FRAME_GAP = 64 * PAGE, /* pages further apart are taken for different stacks */
};

/*
 * What a walk follows. Most never need the value of the frame pointer (fp), so only its place is
 * kept.
 */
struct cursor {
	uint64_t sp;
	const uint64_t *fp_slot;
};

static size_t frames_size(uint32_t capacity)
{
	return (SENTINELS + (size_t)capacity) * sizeof(struct frame) +
	       capacity * sizeof(struct fresh_frame);
}

static SLOW bool frames_grow(struct unwinder *unwinder)
{
	uint32_t old = unwinder->capacity, capacity = old ? old * 4 : FIRST_CAPACITY;
	WITHOUT_SIGNALS;
	struct frame *room = old >= TRACE_MAX_DEPTH ? NULL : memory_map(frames_size(capacity));

	if (!room)
		return false;
	/*
	 * Sentinels let frames_are_unchanged read four frames at a time. Each one's slot holds its
	 * pc.
	 */
	for (size_t i = 0; i < SENTINELS; i++)
		room[i] = (struct frame){ .slot = &room[i].pc, .power = 1 };
	if (old) {
		memcpy(room + SENTINELS, unwinder->frames + 1, old * sizeof(*room));
		memcpy(room + SENTINELS + capacity, unwinder->fresh,
		       old * sizeof(*unwinder->fresh));
		memory_unmap(unwinder->frames + 1 - SENTINELS, frames_size(old));
	}
	unwinder->frames = room + SENTINELS - 1;
	unwinder->fresh = (struct fresh_frame *)(room + SENTINELS + capacity);
	unwinder->capacity = capacity;
	unwinder->anchor = NULL;
	return true;
}

bool unwinder_init(struct unwinder *unwinder)
{
	return frames_grow(unwinder);
}

void unwinder_reset(struct unwinder *unwinder, bool modules_changed)
{
	unwinder->is_reusable = false;
	unwinder->readable_size = 0;
	unwinder->anchor = NULL;
	if (modules_changed)
		memset(unwinder->rules, 0, sizeof(unwinder->rules));
}

struct unwind_rule unwind_rule_find(uint64_t pc)
{
	const struct module *module = module_find(pc);

	if (!module || !module->unwind)
		return (struct unwind_rule){ .kind = RULE_END };
	return unwind_table_find(module->unwind, pc - module->bias);
}

/* The kind of such a rule is the number of the register. */
HOT bool rule_starts_from_register(struct unwind_rule rule)
{
	return rule.kind < REG_COUNT;
}

/* Looks up the rule for the return address PC, and caches it. The call lies just before PC. */
static __attribute__((noinline)) struct unwind_rule rule_learn(struct cached_rule *cached,
							       uint64_t pc)
{
	uint64_t call = return_address_strip(pc) - 1;
	struct unwind_rule rule = unwind_rule_find(call);

	/* In a caller, only the stack pointer and the frame pointer are known. */
	if (rule_starts_from_register(rule) && rule.kind != REG_FRAME &&
	    (rule.kind != REG_STACK || rule.cfa_offset <= 0 || rule.cfa_offset % 8))
		rule.kind = RULE_END;
	/* A module may yet be loaded where there is none now. */
	if (rule.kind != RULE_END || module_find(call)) {
		cached->pc = 0;
		atomic_signal_fence(memory_order_release);
		cached->rule = rule;
		atomic_signal_fence(memory_order_release);
		cached->pc = pc;
	}
	return rule;
}

HOT struct cached_rule *rule_place(struct unwinder *unwinder, uint64_t pc)
{
	/* The index is pc / 4, as few calls are shorter. Written so, it takes one instruction. */
	return (void *)((char *)unwinder->rules +
			(pc & (RULE_CACHE_SIZE - 1) * 4) * (sizeof(struct cached_rule) / 4));
}

HOT struct unwind_rule rule_of_caller(struct unwinder *unwinder, uint64_t pc)
{
	struct cached_rule *cached = rule_place(unwinder, pc);

	return likely(cached->pc == pc) ? cached->rule : rule_learn(cached, pc);
}

/* Stretches the range that is known to be readable over ADDRESS, or starts a new one there. */
static __attribute__((noinline)) bool stack_learn(struct unwinder *unwinder, uint64_t address)
{
	uint64_t start = unwinder->readable_start, end = start + unwinder->readable_size;
	uint64_t page = address & -PAGE;

	if (!page_is_readable(address))
		return false;
	while (page >= end && page - end < MAX_FRAME_GAP && page_is_readable(end))
		end += PAGE;
	while (page < start && start - page < MAX_FRAME_GAP && page_is_readable(start - PAGE))
		start -= PAGE;
	if (page < start || page >= end) {
		start = page;
		end = page + PAGE;
	}
	unwinder->readable_start = start;
	unwinder->readable_size = end - start;
	return true;
}

/* Returns the word at ADDRESS as a pointer that is safe to read, or NULL. */
HOT const uint64_t *stack_word(struct unwinder *unwinder, uint64_t address)
{
	if (unlikely(address % 8) ||
	    (unlikely(address - unwinder->readable_start >= unwinder->readable_size) &&
	     !stack_learn(unwinder, address)))
		return NULL;
	return (const uint64_t *)address;
}

/* 0 if it cannot be read, which ends the walk. */
HOT uint64_t fp_read(struct unwinder *unwinder, const uint64_t *slot)
{
	return stack_word(unwinder, (uint64_t)slot) ? *slot : 0;
}

static SLOW bool step_signal(struct unwinder *unwinder, struct cursor *cursor,
			     struct fresh_frame *caller)
{
	uint64_t saved = cursor->sp;
	const uint64_t *sp = stack_word(unwinder, saved + SIGNAL_SAVED_SP);
	const uint64_t *pc = stack_word(unwinder, saved + SIGNAL_SAVED_PC);
	uint64_t origin = sp && pc ? module_origin(*pc) : 0;

	unwinder->is_reusable = false;
	if (!origin)
		return false;
	*cursor = (struct cursor){ *sp, (const uint64_t *)(saved + SIGNAL_SAVED_FP) };
	*caller = (struct fresh_frame){ .slot = pc, .pc = origin + 1, .fp_slot = cursor->fp_slot };
	return true;
}

/* Moves CURSOR to the caller at PLACE, and describes it in CALLER. False ends the walk. */
HOT bool step_to(struct unwinder *unwinder, struct caller_place place, struct cursor *cursor,
		 struct fresh_frame *caller)
{
	const uint64_t *slot = stack_word(unwinder, place.return_at);

	if (unlikely(!slot || !caller_is_above(place, cursor->sp)))
		return false;
	/*
	 * The frame pointer is saved only if its place lies within the frame. An epilogue pops it.
	 */
	if (__builtin_expect_with_probability(place.fp_at - cursor->sp < place.sp - cursor->sp,
					      true, 0.5))
		cursor->fp_slot = (const uint64_t *)place.fp_at;
	cursor->sp = place.sp;
	*caller = (struct fresh_frame){ .slot = slot, .pc = *slot, .fp_slot = cursor->fp_slot };
	return caller->pc;
}

/*
 * For a rule that starts from the frame pointer or, in the innermost frame, from any of REGISTERS.
 */
static __attribute__((noinline)) bool
step_otherwise(struct unwinder *unwinder, struct unwind_rule rule, const uint64_t *registers,
	       struct cursor *cursor, struct fresh_frame *caller)
{
	if (rule.kind == RULE_SIGNAL || rule.kind == RULE_END)
		return rule.kind == RULE_SIGNAL && step_signal(unwinder, cursor, caller);

	uint64_t base = rule.kind == REG_FRAME || rule.kind == RULE_SAVED_CFA
				? fp_read(unwinder, cursor->fp_slot)
				: registers[rule.kind];
	uint64_t cfa = base + rule.cfa_offset;

	if (rule.kind != RULE_SAVED_CFA)
		return step_to(unwinder, caller_locate(rule, cfa, registers), cursor, caller);
	return stack_word(unwinder, cfa) &&
	       step_to(unwinder, caller_locate_realigned(*(const uint64_t *)cfa, base), cursor,
		       caller);
}

/* Returns the index of the innermost caller of KNOWN that is no longer on the stack, or 0. */
static __attribute__((noinline)) uint32_t callers_check_each(const struct frame *frames,
							     const struct frame *known)
{
	const struct frame *frame = known - 1;

	while (frame > frames && *frame->slot == frame->pc &&
	       (!frame->needs_fp || frame->fp_slot <= known->slot ||
		(frame->fp && *frame->fp_slot == frame->fp)))
		frame--;
	return frame - frames;
}

/* Whether the return addresses of AT and of its callers are all still there. */
HOT bool frames_are_unchanged(const struct frame *frames, const struct frame *at)
{
	uint64_t changed = 0;

	for (; at > frames && !changed; at -= SENTINELS)
		changed = (*at[0].slot ^ at[0].pc) | (*at[-1].slot ^ at[-1].pc) |
			  (*at[-2].slot ^ at[-2].pc) | (*at[-3].slot ^ at[-3].pc);
	return !changed;
}

HOT uint32_t callers_check(const struct frame *frames, const struct frame *known)
{
	return !known->checks_fp && frames_are_unchanged(frames, known - 1)
		       ? 0
		       : callers_check_each(frames, known);
}

/* Puts the COUNT fresh frames on top of the first DEPTH. */
HOT const struct frame *frames_extend(struct unwinder *unwinder, uint32_t depth, uint32_t count,
				      bool involves_fp)
{
	struct frame *frame = &unwinder->frames[depth];
	uint64_t hash = frame->hash, power = frame->power;
	const struct frame *met = frame;

	involves_fp |= frame->checks_fp;
	for (const struct fresh_frame *first = unwinder->fresh, *fresh = first + count;
	     fresh-- > first;) {
		frame++;
		frame->slot = fresh->slot;
		frame->pc = fresh->pc;
		frame->fp_slot = fresh->fp_slot;
		frame->hash = hash += fresh->pc * power;
		frame->power = power *= HASH_FACTOR;
		frame->needs_fp = frame->checks_fp = false;
		unwinder->frame_at[(uint64_t)fresh->slot / 8 % FRAME_HINTS] = ++depth;
		if (!involves_fp)
			continue;
		frame->needs_fp = fresh->uses_fp ||
				  (frame[-1].needs_fp && frame[-1].fp_slot == frame->fp_slot);
		frame->checks_fp = frame->needs_fp || frame[-1].checks_fp;
		frame->fp = frame->needs_fp ? fp_read(unwinder, frame->fp_slot) : 0;
	}
	unwinder->depth = depth;
	/*
	 * The old frame that was met is the anchor. After a long walk it is too far out to be of
	 * use, and the next walk will meet a nearer one.
	 */
	unwinder->anchor =
		met > unwinder->frames && count < MAX_STEPS_TO_ANCHOR * 2 / 3 ? met : NULL;
	if (frame->checks_fp || !unwinder->is_reusable)
		unwinder->anchor = NULL;
	return frame;
}

static __attribute__((noinline, flatten)) const struct frame *
walk(struct unwinder *unwinder, struct unwind_rule rule, const uint64_t *registers)
{
	struct cursor cursor = { registers[REG_STACK], &registers[REG_FRAME] };
	uint32_t reusable = unwinder->is_reusable
				    ? unwinder->depth
				    : 0; /* how many old frames may still be on the stack */
	uint32_t count = 0;
	bool involves_fp = false;

	unwinder->unlisted = NULL;
	unwinder->is_reusable = true;
	for (; likely(count < unwinder->capacity) || frames_grow(unwinder); count++) {
		struct fresh_frame *caller = &unwinder->fresh[count];
		uint64_t cfa = cursor.sp + rule.cfa_offset;

		if (likely(rule.kind == REG_STACK)) {
			if (!step_to(unwinder, caller_locate(rule, cfa, registers), &cursor,
				     caller))
				break;
		} else {
			struct cursor moved = cursor;

			if (count && rule.kind != RULE_END)
				involves_fp = caller[-1].uses_fp = true;
			if (!step_otherwise(unwinder, rule, registers, &moved, caller))
				break;
			cursor = moved;
			reusable = unwinder->is_reusable ? reusable : 0;
		}

		uint32_t index = unwinder->frame_at[(uint64_t)caller->slot / 8 % FRAME_HINTS];
		struct frame *old = &unwinder->frames[index];
		uint64_t pc = caller->pc;

		/*
		 * Is it an old frame? The three tests share a branch, as none alone can be
		 * predicted.
		 */
		if (!(((uint64_t)old->slot ^ (uint64_t)caller->slot) | (old->pc ^ pc) |
		      (index > reusable)) &&
		    (likely(!old->needs_fp) || old->fp == fp_read(unwinder, caller->fp_slot))) {
			uint32_t changed = callers_check(unwinder->frames, old);

			old->fp_slot = caller->fp_slot;
			if (likely(!changed) &&
			    (likely(index + count <= unwinder->capacity) || frames_grow(unwinder)))
				return frames_extend(unwinder, index, count, involves_fp);
			reusable = changed - !!changed;
		}
		rule = rule_of_caller(unwinder, pc);
	}
	return frames_extend(unwinder, 0, count, involves_fp);
}

void unwinder_list(struct unwinder *unwinder)
{
	if (unwinder->unlisted)
		walk(unwinder, unwinder->unlisted_rule, unwinder->unlisted);
}

/*
 * The fast path: hashes the return addresses from the innermost frame up to the anchor, and writes
 * no frames. It takes only steps whose cached rule starts from the stack pointer, and gives up on
 * any other. Both ends are readable and each step goes towards the anchor, so no step needs a
 * check.
 */
HOT bool anchor_reach(struct unwinder *unwinder, struct unwind_rule rule, const uint64_t *registers,
		      uint64_t *hash)
{
	const struct frame *anchor = unwinder->anchor;
	struct caller_place place =
		caller_locate(rule, registers[REG_STACK] + rule.cfa_offset, registers);
	uint64_t end = (uint64_t)anchor->slot;
	uint64_t start = unwinder->readable_start, size = unwinder->readable_size;

	if (unlikely(place.return_at - start >= size || end - start >= size || place.return_at % 8))
		return false;
	for (int steps = 0; place.return_at < end; steps++) {
		uint64_t pc = *(const uint64_t *)place.return_at;
		const struct cached_rule *cached = rule_place(unwinder, pc);

		if (unlikely(cached->pc != pc || cached->rule.kind != REG_STACK ||
			     steps == MAX_STEPS_TO_ANCHOR))
			return false;
		place = caller_locate_next(place, cached->rule);
		*hash = *hash * HASH_FACTOR + pc;
	}
	*hash = *hash * anchor->power + anchor->hash;
	return likely(place.return_at == end && frames_are_unchanged(unwinder->frames, anchor));
}

uint64_t unwind(struct unwinder *unwinder, struct unwind_rule rule, const uint64_t *registers)
{
	uint64_t hash = 0;

	if (!unwinder->anchor || rule.kind != REG_STACK ||
	    !anchor_reach(unwinder, rule, registers, &hash))
		return walk(unwinder, rule, registers)->hash;
	unwinder->unlisted = registers;
	unwinder->unlisted_rule = rule;
	return hash;
}
