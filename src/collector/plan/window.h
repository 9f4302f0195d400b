/*
 * Chooses which instructions to move into trampolines. A window is a run of them that control can
 * enter only at its head, where a jump replaces the first bytes. Branches to its other instructions
 * must be moved as well, or be long enough to be pointed at the copies.
 */
#pragma once

#include "collector/plan/code.h"

enum {
	JUMP_SIZE = 5,
	SHORT_JUMP_SIZE = 2,
};

enum mark {
	MARK_FIXED = 1 << 0, /* control can arrive here in a way that cannot be redirected */
	MARK_MOVED = 1 << 1,
	MARK_HEAD = 1 << 2,
	MARK_UNUSED = 1 << 3, /* padding that nothing runs */
};

/* A function with the padding that follows it. */
struct body {
	insn_vec insns;
	byte_vec marks;	  /* enum mark, for each instruction */
	u64_vec branches; /* within it: the target's index, and below that the source's; sorted */
};

struct windows {
	struct code *code;
	struct map bodies;	    /* by the function's start */
	struct map foreign_targets; /* vaddrs inside functions that other functions branch to */
	struct map islands; /* the head of a window too short for a jump, to where its jump is */
	struct map island_bytes;
};

void windows_init(struct windows *windows, struct code *code);
void windows_fini(struct windows *windows);

/* Has the instruction at VADDR moved. False if there is no way. */
bool windows_cover(struct windows *windows, uint32_t vaddr);
/* Finds room for the jumps of short windows, and gives up those for which there is none. */
void windows_finish(struct windows *windows);

/* The body that has an instruction at VADDR, and that instruction's INDEX; or NULL. */
struct body *windows_locate(struct windows *windows, uint32_t vaddr, size_t *index);
/* The index of the last instruction in the window that begins at HEAD. */
size_t window_last(const struct body *body, size_t head);
/* A call that is alone in its window stays in place, and is pointed at the trampoline. */
bool window_is_lone_call(const struct body *body, size_t head, size_t last);
