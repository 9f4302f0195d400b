#include "collector/agent/unwind.h"

#include <ucontext.h>

#include "collector/agent/modules.h"
#include "collector/agent/shadow.h"

enum {
	FIRST_CAPACITY = 512,
	MAX_FRAME_GAP = 64 * PAGE, /* pages further apart are taken for different stacks */
};

/* The registers that a walk follows. */
struct cursor {
	uint64_t sp, rbp;
};

static size_t frames_size(uint32_t capacity)
{
	return 2 * ((size_t)capacity + 1) * sizeof(struct frame);
}

static SLOW bool frames_grow(struct unwinder *unwinder)
{
	uint32_t old = unwinder->capacity, capacity = old ? old * 4 : FIRST_CAPACITY;
	WITHOUT_SIGNALS;
	struct frame *frames = old >= TRACE_MAX_DEPTH ? NULL : memory_map(frames_size(capacity));

	if (!frames)
		return false;
	if (old) {
		memcpy(frames, unwinder->frames, (old + 1) * sizeof(*frames));
		memcpy(frames + capacity + 1, unwinder->fresh, old * sizeof(*frames));
		sys(munmap, unwinder->frames, frames_size(old));
	}
	frames[0].slot = (const uint64_t *)UINTPTR_MAX;
	unwinder->frames = frames;
	unwinder->fresh = frames + capacity + 1;
	unwinder->capacity = capacity;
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
	if (rule.kind < REG_COUNT && rule.kind != RSP && rule.kind != RBP)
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

HOT struct unwind_rule rule_of_caller(struct unwinder *unwinder, uint64_t pc)
{
	struct cached_rule *cached = &unwinder->rules[(pc ^ pc >> 12) % RULE_CACHE_SIZE];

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

static SLOW bool step_signal(struct unwinder *unwinder, struct cursor *cursor, struct frame *caller)
{
	uint64_t saved = cursor->sp + offsetof(ucontext_t, uc_mcontext.gregs);
	const uint64_t *sp = stack_word(unwinder, saved + 8UL * REG_RSP);
	const uint64_t *rbp = stack_word(unwinder, saved + 8UL * REG_RBP);
	const uint64_t *pc = stack_word(unwinder, saved + 8UL * REG_RIP);
	uint64_t origin = sp && rbp && pc ? module_origin(*pc) : 0;

	unwinder->is_reusable = false;
	if (!origin)
		return false;
	*cursor = (struct cursor){ *sp, *rbp };
	*caller = (struct frame){ .slot = pc, .pc = origin + 1, .rbp = *rbp };
	return true;
}

/* Moves CURSOR from a frame to its CALLER. BASE is the register that the rule starts from. */
HOT bool step(struct unwinder *unwinder, struct unwind_rule rule, uint64_t base,
	      struct cursor *cursor, struct frame *caller)
{
	uint64_t cfa = base + rule.cfa_offset, rbp_at = rule.rbp_offset ? cfa + rule.rbp_offset : 0;

	if (unlikely(rule.kind >= REG_COUNT)) {
		const uint64_t *saved =
			rule.kind == RULE_SAVED_CFA ? stack_word(unwinder, cfa) : NULL;

		if (!saved)
			return rule.kind == RULE_SIGNAL && step_signal(unwinder, cursor, caller);
		cfa = *saved;
		rbp_at = base;
	}

	const uint64_t *slot = stack_word(unwinder, cfa - 8);
	/* In an epilogue, a rule may still name a slot that has been popped. */
	const uint64_t *rbp_slot = rbp_at >= cursor->sp ? stack_word(unwinder, rbp_at) : NULL;

	if (unlikely(!slot || cfa <= cursor->sp || !*slot))
		return false;
	cursor->sp = cfa;
	if (rbp_slot)
		cursor->rbp = *rbp_slot;
	caller->slot = slot;
	caller->pc = *slot;
	caller->rbp = cursor->rbp;
	caller->rbp_slot = rbp_slot;
	return true;
}

/* Returns the innermost caller of KNOWN that is no longer on the stack, or else the sentinel. */
HOT const struct frame *callers_check(const struct frame *known, const struct frame *sentinel)
{
	const struct frame *frame = known - 1;

	if (known->checks_rbp) {
		while (frame > sentinel && *frame->slot == frame->pc &&
		       (!frame->needs_rbp || !frame->rbp_slot || *frame->rbp_slot == frame->rbp))
			frame--;
	} else {
		while (frame > sentinel && *frame->slot == frame->pc)
			frame--;
	}
	return frame;
}

/* Puts the COUNT fresh frames on top of KEPT. */
HOT const struct frame *frames_extend(struct unwinder *unwinder, struct frame *kept, uint32_t count)
{
	for (const struct frame *fresh = unwinder->fresh + count; fresh-- > unwinder->fresh;
	     kept++) {
		struct frame *frame = kept + 1;

		frame->slot = fresh->slot;
		frame->pc = fresh->pc;
		frame->rbp = fresh->rbp;
		frame->rbp_slot = fresh->rbp_slot;
		frame->hash = hash_add(kept->hash, fresh->pc);
		frame->needs_rbp = fresh->uses_rbp | (kept->needs_rbp & !kept->rbp_slot);
		frame->checks_rbp = frame->needs_rbp | kept->checks_rbp;
	}
	unwinder->depth = kept - unwinder->frames;
	return kept;
}

const struct frame *unwind(struct unwinder *unwinder, struct unwind_rule rule,
			   const uint64_t *registers)
{
	struct cursor cursor = { registers[RSP], registers[RBP] };
	uint64_t base = registers[rule.kind < REG_COUNT ? rule.kind : RBP];
	uint32_t known = unwinder->is_reusable ? unwinder->depth : 0, count = 0;

	unwinder->is_reusable = true;
	for (; likely(count < unwinder->capacity) || frames_grow(unwinder); count++) {
		struct frame *caller = &unwinder->fresh[count];

		if (!step(unwinder, rule, base, &cursor, caller))
			break;
		while (unwinder->frames[known].slot < caller->slot)
			known--;

		struct frame *old = &unwinder->frames[known];

		if (old->slot == caller->slot && old->pc == caller->pc &&
		    (!old->needs_rbp || old->rbp == caller->rbp) && unwinder->is_reusable) {
			uint32_t changed = callers_check(old, unwinder->frames) - unwinder->frames;

			if (likely(!changed) && (likely(known + count <= unwinder->capacity) ||
						 frames_grow(unwinder))) {
				unwinder->frames[known].rbp_slot = unwinder->fresh[count].rbp_slot;
				return frames_extend(unwinder, &unwinder->frames[known], count);
			}
			known = changed - !!changed;
			caller = &unwinder->fresh[count];
		}
		rule = rule_of_caller(unwinder, caller->pc);
		caller->uses_rbp = rule.kind != RSP && rule.kind != RULE_END;
		base = rule.kind == RSP ? cursor.sp : cursor.rbp;
	}
	return frames_extend(unwinder, unwinder->frames, count);
}
