/*
 * The call tree of all traces, in source terms: inlined functions and tail calls have frames, and
 * the copies that a compiler made of one line are one frame. Stacks are symbolized on demand.
 */
#pragma once

#include "analyzer/blame/events/input.h"

struct call_frame {
	const struct source_frame *source;
	struct trace_input *input;
	uint64_t vaddr;
	uint64_t function; /* equal for the frames of one function */
	uint32_t module;   /* the input's id for it */
	uint32_t place;	   /* the first frame with this function and line, in any module */
	bool is_own;	   /* the user's code, not a system library's or header's */
};

/* A frame and its callers. Node 0 is the root, with no frame. */
struct node {
	uint32_t parent, frame, depth;
	uint32_t jump; /* a farther ancestor, which makes searches logarithmic in the depth */
};

/* A call as the machine made it, with its callers. It has one node for each inlined function. */
struct machine_frame {
	struct code_address at; /* as symbolizer_frames takes it */
	uint32_t parent;
	uint32_t node; /* the innermost */
};

struct calls {
	VEC(struct machine_frame) machine_frames; /* from 1 */
	VEC(struct call_frame) frames;
	VEC(struct node) nodes;
	struct map frame_index, place_index, node_index, machine_index;
};

void calls_init(struct calls *calls);
void calls_fini(struct calls *calls);

/* The innermost machine frame of one of INPUT's stacks. */
uint32_t calls_machine_frame(struct calls *calls, struct trace_input *input, uint32_t stack);
/* The machine frame at AT, called from PARENT. */
uint32_t calls_append(struct calls *calls, struct trace_input *input, uint32_t parent,
		      struct code_address at);
/* The node for one of INPUT's stacks. */
uint32_t calls_findnew(struct calls *calls, struct trace_input *input, uint32_t stack);

/* The depth of the innermost function call that two stacks share; 0 if they share none. */
uint32_t calls_shared_depth(const struct calls *calls, uint32_t a, uint32_t b);

/* The caller of NODE at DEPTH, or NODE if it is no deeper. */
uint32_t calls_ancestor(const struct calls *calls, uint32_t node, uint32_t depth);

/* Whether ANCESTOR is NODE or one of its callers. */
bool calls_is_under(const struct calls *calls, uint32_t node, uint32_t ancestor);

static inline const struct call_frame *calls_frame(const struct calls *calls, uint32_t node)
{
	return &calls->frames.items[calls->nodes.items[node].frame];
}

static inline uint32_t calls_parent(const struct calls *calls, uint32_t node)
{
	return calls->nodes.items[node].parent;
}

/* The caller of the function that NODE's is or was inlined into. */
static inline uint32_t calls_real_caller(const struct calls *calls, uint32_t node)
{
	while (calls_frame(calls, node)->source->is_inlined)
		node = calls_parent(calls, node);
	return calls_parent(calls, node);
}

static inline uint32_t calls_depth(const struct calls *calls, uint32_t node)
{
	return calls->nodes.items[node].depth;
}

/* Without namespace or class. NULL if nothing names the function. */
static inline const char *frame_base_name(const struct call_frame *frame)
{
	return frame->source->function ? frame->source->function->base_name : NULL;
}

static inline bool frame_is_in_own_module(const struct call_frame *frame)
{
	return frame->input && frame->input->trace->modules.items[frame->module].flags & MODULE_OWN;
}

/* NULL without DWARF. */
static inline const struct function_types *frame_types(const struct call_frame *frame)
{
	const struct source_function *function = frame->source->function;

	return function ? symbolizer_function_types(frame->input->symbolizer, function) : NULL;
}
