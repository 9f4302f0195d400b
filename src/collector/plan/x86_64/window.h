/* Chooses which instructions to move into trampolines. window.c explains the rules. */
#pragma once

#include "common/code/targets.h"

enum {
	JUMP_SIZE = 5,
	SHORT_JUMP_SIZE = 2,
};

enum mark {
	MARK_FIXED = 1 << 0, /* control can arrive here in a way that cannot be redirected */
	MARK_MOVED = 1 << 1,
	MARK_HEAD = 1 << 2,
	MARK_UNUSED = 1 << 3,	 /* padding that nothing runs */
	MARK_NO_ISLAND = 1 << 4, /* a short window that began here found no room for its jump */
	MARK_GUARDED =
		1 << 5, /* an indirect jump whose copy looks for its target among the copies */
};

enum family_state {
	FAMILY_CLOSED,	/* it has no indirect jump that may stay inside it */
	FAMILY_OPEN,	/* it has, so any instruction may be a target */
	FAMILY_GUARDED, /* they have all been moved, and will find a displaced target */
	FAMILY_OPAQUE,	/* they cannot all be found or moved */
};

/* All the fragments of a function. */
struct family {
	enum family_state state;
	u32_vec jumps;
};

/* A fragment with the padding that follows it. */
struct body {
	struct family *family;
	insn_vec insns;
	byte_vec marks;	  /* enum mark, for each instruction */
	u64_vec branches; /* within it: the target's index, and below that the source's; sorted */
};

struct windows {
	struct code *code;
	struct map bodies;   /* by the function's start */
	struct map families; /* by the number that targets.c gives each */
	struct map islands;  /* the head of a window too short for a jump, to where its jump is */
	struct map island_bytes;
	bool must_retry;
};

void windows_init(struct windows *windows, struct code *code);
void windows_fini(struct windows *windows);

/* Has the instruction at each of VADDRS moved, as far as there is a safe way. */
void windows_choose(struct windows *windows, const u32_vec *vaddrs);

/* The body that has an instruction at VADDR, and that instruction's INDEX; or NULL. */
struct body *windows_locate(struct windows *windows, uint32_t vaddr, size_t *index);
/* The index of the last instruction in the window that begins at HEAD. */
size_t window_last(const struct body *body, size_t head);
/* Whether the instruction is moved and is not its window's head, so that its bytes may be gone. */
bool window_displaces(const struct body *body, size_t index);
/* A call that is alone in its window stays in place, and is pointed at the trampoline. */
bool window_is_lone_call(const struct body *body, size_t head, size_t last);
