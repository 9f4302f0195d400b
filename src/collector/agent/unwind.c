#include "collector/agent/unwind.h"

#include <ucontext.h>

#include "collector/agent/modules.h"
#include "collector/agent/shadow.h"

enum {
	FIRST_CAPACITY = 512,
	MAX_STEPS_TO_ANCHOR = 12,
	SENTINELS = 4,		   /* as many frames as are checked at a time */
	MAX_FRAME_GAP = 64 * PAGE, /* pages further apart are taken for different stacks */
};

/* What a walk follows. Most never need the value of rbp, so only its place is kept. */
struct cursor {
	uint64_t sp;
	const uint64_t *rbp_slot;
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
	/* A sentinel always checks out, and is never a frame that the walk meets. */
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

static __attribute__((noinline)) struct unwind_rule rule_learn(struct cached_rule *cached,
							       uint64_t pc)
{
	struct unwind_rule rule = unwind_rule_find(pc - 1);

	/* In a caller, only rsp and rbp are known. */
	if (rule.kind < REG_COUNT && rule.kind != RBP &&
	    (rule.kind != RSP || rule.cfa_offset <= 0 || rule.cfa_offset % 8))
		rule.kind = RULE_END;
	/* A module may yet be loaded where there is none now. */
	if (rule.kind != RULE_END || module_find(pc - 1)) {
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
	/* Few calls are shorter than 4 bytes. Scaled so, the index takes one instruction. */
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
HOT uint64_t rbp_read(struct unwinder *unwinder, const uint64_t *slot)
{
	return stack_word(unwinder, (uint64_t)slot) ? *slot : 0;
}

static SLOW bool step_signal(struct unwinder *unwinder, struct cursor *cursor,
			     struct fresh_frame *caller)
{
	uint64_t saved = cursor->sp + offsetof(ucontext_t, uc_mcontext.gregs);
	const uint64_t *sp = stack_word(unwinder, saved + 8UL * REG_RSP);
	const uint64_t *pc = stack_word(unwinder, saved + 8UL * REG_RIP);
	uint64_t origin = sp && pc ? module_origin(*pc) : 0;

	unwinder->is_reusable = false;
	if (!origin)
		return false;
	*cursor = (struct cursor){ *sp, (const uint64_t *)saved + REG_RBP };
	*caller =
		(struct fresh_frame){ .slot = pc, .pc = origin + 1, .rbp_slot = cursor->rbp_slot };
	return true;
}

/* Moves CURSOR from a frame whose CFA is known to its CALLER. */
HOT bool step_to(struct unwinder *unwinder, uint64_t cfa, uint64_t rbp_at, struct cursor *cursor,
		 struct fresh_frame *caller)
{
	const uint64_t *slot = stack_word(unwinder, cfa - 8);

	if (unlikely(!slot || cfa <= cursor->sp))
		return false;
	/*
	 * It is not saved if it would be at the CFA. In an epilogue it may have been popped again.
	 */
	if (__builtin_expect_with_probability(rbp_at - cursor->sp < cfa - cursor->sp, true, 0.5))
		cursor->rbp_slot = (const uint64_t *)rbp_at;
	cursor->sp = cfa;
	*caller = (struct fresh_frame){ .slot = slot, .pc = *slot, .rbp_slot = cursor->rbp_slot };
	return caller->pc;
}

/* For a rule that starts from rbp or, in the innermost frame, from any of REGISTERS. */
static __attribute__((noinline)) bool
step_otherwise(struct unwinder *unwinder, struct unwind_rule rule, const uint64_t *registers,
	       struct cursor *cursor, struct fresh_frame *caller)
{
	if (rule.kind >= RULE_SIGNAL)
		return rule.kind == RULE_SIGNAL && step_signal(unwinder, cursor, caller);

	uint64_t base = rule.kind == RBP || rule.kind == RULE_SAVED_CFA
				? rbp_read(unwinder, cursor->rbp_slot)
				: registers[rule.kind];
	uint64_t cfa = base + rule.cfa_offset;

	if (rule.kind != RULE_SAVED_CFA)
		return step_to(unwinder, cfa, cfa + rule.rbp_offset, cursor, caller);
	return stack_word(unwinder, cfa) &&
	       step_to(unwinder, *(const uint64_t *)cfa, base, cursor, caller);
}

/* Returns the index of the innermost caller of KNOWN that is no longer on the stack, or 0. */
static __attribute__((noinline)) uint32_t callers_check_each(const struct frame *frames,
							     const struct frame *known)
{
	const struct frame *frame = known - 1;

	while (frame > frames && *frame->slot == frame->pc &&
	       (!frame->needs_rbp || frame->rbp_slot <= known->slot ||
		(frame->rbp && *frame->rbp_slot == frame->rbp)))
		frame--;
	return frame - frames;
}

/* Whether the return addresses of AT and of its callers are all still there. */
HOT bool frames_stand(const struct frame *frames, const struct frame *at)
{
	uint64_t changed = 0;

	for (; at > frames && !changed; at -= SENTINELS)
		changed = (*at[0].slot ^ at[0].pc) | (*at[-1].slot ^ at[-1].pc) |
			  (*at[-2].slot ^ at[-2].pc) | (*at[-3].slot ^ at[-3].pc);
	return !changed;
}

HOT uint32_t callers_check(const struct frame *frames, const struct frame *known)
{
	return !known->checks_rbp && frames_stand(frames, known - 1)
		       ? 0
		       : callers_check_each(frames, known);
}

/* Puts the COUNT fresh frames on top of the first DEPTH. */
HOT const struct frame *frames_extend(struct unwinder *unwinder, uint32_t depth, uint32_t count,
				      bool involves_rbp)
{
	struct frame *frame = &unwinder->frames[depth];
	uint64_t hash = frame->hash, power = frame->power;
	const struct frame *met = frame;

	involves_rbp |= frame->checks_rbp;
	for (const struct fresh_frame *first = unwinder->fresh, *fresh = first + count;
	     fresh-- > first;) {
		frame++;
		frame->slot = fresh->slot;
		frame->pc = fresh->pc;
		frame->rbp_slot = fresh->rbp_slot;
		frame->hash = hash += fresh->pc * power;
		frame->power = power *= HASH_FACTOR;
		frame->needs_rbp = frame->checks_rbp = false;
		unwinder->frame_at[(uint64_t)fresh->slot / 8 % FRAME_HINTS] = ++depth;
		if (!involves_rbp)
			continue;
		frame->needs_rbp = fresh->uses_rbp ||
				   (frame[-1].needs_rbp && frame[-1].rbp_slot == frame->rbp_slot);
		frame->checks_rbp = frame->needs_rbp || frame[-1].checks_rbp;
		frame->rbp = frame->needs_rbp ? rbp_read(unwinder, frame->rbp_slot) : 0;
	}
	unwinder->depth = depth;
	/* After a long walk, the next stack will show what the new ones have in common. */
	unwinder->anchor =
		met > unwinder->frames && count < MAX_STEPS_TO_ANCHOR * 2 / 3 ? met : NULL;
	if (frame->checks_rbp || !unwinder->is_reusable)
		unwinder->anchor = NULL;
	return frame;
}

static __attribute__((noinline, flatten)) const struct frame *
walk(struct unwinder *unwinder, struct unwind_rule rule, const uint64_t *registers)
{
	struct cursor cursor = { registers[RSP], &registers[RBP] };
	uint32_t standing =
		unwinder->is_reusable ? unwinder->depth : 0; /* frames that may be met */
	uint32_t count = 0;
	bool involves_rbp = false;

	unwinder->unlisted = NULL;
	unwinder->is_reusable = true;
	for (; likely(count < unwinder->capacity) || frames_grow(unwinder); count++) {
		struct fresh_frame *caller = &unwinder->fresh[count];
		uint64_t cfa = cursor.sp + rule.cfa_offset;

		if (likely(rule.kind == RSP)) {
			if (!step_to(unwinder, cfa, cfa + rule.rbp_offset, &cursor, caller))
				break;
		} else {
			struct cursor moved = cursor;

			if (count && rule.kind != RULE_END)
				involves_rbp = caller[-1].uses_rbp = true;
			if (!step_otherwise(unwinder, rule, registers, &moved, caller))
				break;
			cursor = moved;
			standing = unwinder->is_reusable ? standing : 0;
		}

		uint32_t index = unwinder->frame_at[(uint64_t)caller->slot / 8 % FRAME_HINTS];
		struct frame *old = &unwinder->frames[index];
		uint64_t pc = caller->pc;

		/* One branch, since each part alone is a toss-up. */
		if (!(((uint64_t)old->slot ^ (uint64_t)caller->slot) | (old->pc ^ pc) |
		      (index > standing)) &&
		    (likely(!old->needs_rbp) || old->rbp == rbp_read(unwinder, caller->rbp_slot))) {
			uint32_t changed = callers_check(unwinder->frames, old);

			old->rbp_slot = caller->rbp_slot;
			if (likely(!changed) &&
			    (likely(index + count <= unwinder->capacity) || frames_grow(unwinder)))
				return frames_extend(unwinder, index, count, involves_rbp);
			standing = changed - !!changed;
		}
		rule = rule_of_caller(unwinder, pc);
	}
	return frames_extend(unwinder, 0, count, involves_rbp);
}

void unwinder_list(struct unwinder *unwinder)
{
	if (unwinder->unlisted)
		walk(unwinder, unwinder->unlisted_rule, unwinder->unlisted);
}

/*
 * All between the stack pointer and the anchor is readable, and each step moves towards the anchor.
 */
HOT bool anchor_reach(struct unwinder *unwinder, const uint64_t *slot, uint64_t *hash)
{
	const struct frame *anchor = unwinder->anchor;
	const uint64_t *end = anchor->slot;
	uint64_t start = unwinder->readable_start, size = unwinder->readable_size;

	if (unlikely((uint64_t)slot - start >= size || (uint64_t)end - start >= size ||
		     (uint64_t)slot % 8))
		return false;
	for (int steps = 0; slot < end; steps++) {
		uint64_t pc = *slot;
		const struct cached_rule *cached = rule_place(unwinder, pc);

		if (unlikely(cached->pc != pc || cached->rule.kind != RSP ||
			     steps == MAX_STEPS_TO_ANCHOR))
			return false;
		slot = (const uint64_t *)((const char *)slot + cached->rule.cfa_offset);
		*hash = *hash * HASH_FACTOR + pc;
	}
	*hash = *hash * anchor->power + anchor->hash;
	return likely(slot == end && frames_stand(unwinder->frames, anchor));
}

uint64_t unwind(struct unwinder *unwinder, struct unwind_rule rule, const uint64_t *registers)
{
	uint64_t hash = 0;

	if (!unwinder->anchor || rule.kind != RSP ||
	    !anchor_reach(unwinder, (const uint64_t *)(registers[RSP] + rule.cfa_offset) - 1,
			  &hash))
		return walk(unwinder, rule, registers)->hash;
	unwinder->unlisted = registers;
	unwinder->unlisted_rule = rule;
	return hash;
}
