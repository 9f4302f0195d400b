/* The `frames` and `stacks` tables in memory, for what walks stacks: suppressions and renderers. */
#pragma once

#include "analyzer/db/query.h"

/* Any of the strings may be NULL. */
struct stored_frame {
	char *function, *file, *path, *source;
	char *module, *module_path, *build_id;
	char *location; /* made by frame_location */
	uint64_t offset;
	uint32_t line;
	bool is_inlined, is_own;
};

struct stack {
	uint32_t parent, frame;
	/* It and its callers are the C library's, on the way to main or a thread. */
	bool is_startup;
};

/* Indexed by id; item 0 of each is a blank. A parent's id is less than its children's. */
struct stacks {
	VEC(struct stored_frame) frames;
	VEC(struct stack) nodes;
};

/* Does nothing if STACKS is loaded already. On failure, which sticks to DATABASE, it is blank. */
void stacks_load(struct stacks *stacks, struct database *database);
void stacks_fini(struct stacks *stacks);

/* An id read from a database, or 0 if there is no such row. */
static inline uint32_t stack_checked(const struct stacks *stacks, int64_t id)
{
	return (uint64_t)id < stacks->nodes.count ? id : 0;
}

static inline uint32_t frame_checked(const struct stacks *stacks, int64_t id)
{
	return (uint64_t)id < stacks->frames.count ? id : 0;
}

static inline struct stored_frame *stack_frame(const struct stacks *stacks, uint32_t stack)
{
	return &stacks->frames.items[stacks->nodes.items[stack].frame];
}

static inline uint32_t stack_parent(const struct stacks *stacks, uint32_t stack)
{
	return stacks->nodes.items[stack].parent;
}

/* The frame's source file as it is reached from the current directory, or NULL. */
const char *frame_file(const struct stored_frame *frame);
/* "FILE:LINE", which an editor can jump to, or "MODULE+0xOFFSET". Owned by FRAME. */
const char *frame_location(struct stored_frame *frame);
/* The function or, without one, the location. */
const char *frame_name(struct stored_frame *frame);
