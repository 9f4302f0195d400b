#include "analyzer/blame/events/calls.h"

enum {
	STARTUP_FRAMES = 3
};

void calls_init(struct calls *calls)
{
	static const struct source_frame nowhere;

	*calls = (struct calls){ 0 };
	vec_push(&calls->frames, { .source = &nowhere });
	vec_resize(&calls->nodes, 1);
	vec_resize(&calls->machine_frames, 1);
}

void calls_fini(struct calls *calls)
{
	vec_fini(&calls->frames);
	vec_fini(&calls->nodes);
	map_fini(&calls->frame_index);
	map_fini(&calls->place_index);
	map_fini(&calls->node_index);
	vec_fini(&calls->machine_frames);
	map_fini(&calls->machine_index);
}

static struct call_frame frame_describe(struct trace_input *input, struct code_address at,
					const struct source_frame *source)
{
	const struct source_function *function = source->function;
	uint64_t start = source->function_vaddr ?: at.vaddr;

	return (struct call_frame){
		.source = source,
		.input = input,
		.vaddr = at.vaddr & ~(TAIL_CALL_NAME_ONLY | SYMBOL_ONLY),
		.function = function ? hash_string(function->name, function->line)
				     : key_mix(input->module_ids.items[at.module], start),
		.module = at.module,
		.is_own = input->trace->modules.items[at.module].flags & MODULE_OWN &&
			  !(function && function->in_system_header),
	};
}

static uint32_t frame_findnew(struct calls *calls, struct trace_input *input,
			      struct code_address at, const struct source_frame *source)
{
	struct call_frame frame = frame_describe(input, at, source);
	uint64_t module = input->module_ids.items[at.module];
	uint64_t line = source->line && source->file
				? hash_string(lbasename(source->file), source->line)
				: key_mix(module, at.vaddr);
	uint64_t place_key = key_mix(frame.function, line);
	struct map_entry *entry = map_findnew(&calls->frame_index,
					      key_mix(place_key, module * 2 + source->is_inlined));

	if (entry->value)
		return entry->value;
	entry->value = calls->frames.count;

	struct map_entry *place = map_findnew(&calls->place_index, place_key);

	frame.place = place->value = place->value ?: entry->value;
	vec_push(&calls->frames, frame);
	return entry->value;
}

static uint32_t node_findnew(struct calls *calls, uint32_t parent, uint32_t frame)
{
	struct map_entry *entry = map_findnew(&calls->node_index, (uint64_t)parent << 32 | frame);

	if (entry->value)
		return entry->value;

	const struct node *up = &calls->nodes.items[parent], *far = &calls->nodes.items[up->jump];
	bool is_even = up->depth - far->depth == far->depth - calls_depth(calls, far->jump);

	entry->value = calls->nodes.count;
	vec_push(&calls->nodes, { parent, frame, up->depth + 1, is_even ? far->jump : parent });
	return entry->value;
}

/* Whether STACK is the C runtime's, above main or a thread's function. Its parent is known. */
static bool is_startup(const struct calls *calls, const struct trace_input *input, uint32_t stack)
{
	const struct trace_stack *frame = &input->trace->stacks.items[stack];
	uint32_t caller =
		calls->machine_frames.items[input->machine_frames.items[frame->parent]].node;

	return calls_depth(calls, caller) < STARTUP_FRAMES &&
	       module_is_runtime(&input->trace->modules.items[frame->module]);
}

uint32_t calls_append(struct calls *calls, struct trace_input *input, uint32_t parent,
		      struct code_address at)
{
	uint64_t key = key_mix(key_mix(key_pair(parent, input->id), at.module), at.vaddr);
	struct map_entry *entry = map_findnew(&calls->machine_index, key);

	if (entry->value)
		return entry->value;

	const struct source_frames *frames =
		symbolizer_frames(input->symbolizer, at.module, at.vaddr);
	uint32_t node = calls->machine_frames.items[parent].node;

	for (uint32_t i = frames->count; i--;)
		node = node_findnew(calls, node,
				    frame_findnew(calls, input, at, &frames->items[i]));
	vec_push(&calls->machine_frames, { at, parent, node });
	return entry->value = calls->machine_frames.count - 1;
}

static struct code_address stack_address(const struct trace_input *input, uint32_t stack)
{
	const struct trace_stack *frame = &input->trace->stacks.items[stack];

	return (struct code_address){ frame->vaddr, frame->module };
}

/* The parent of STACK has its machine frame already. */
static uint32_t stack_append(struct calls *calls, struct trace_input *input, uint32_t stack)
{
	uint32_t parent = input->trace->stacks.items[stack].parent;
	uint32_t caller = input->machine_frames.items[parent];
	struct code_address at = stack_address(input, stack), missing[TAIL_CALLS_MAX];
	size_t count = 0;

	/*
	 * Unpacking libc's debug info takes longer than most analyses, and tells nobody anything.
	 */
	if (is_startup(calls, input, stack))
		at.vaddr |= SYMBOL_ONLY;
	else if (parent && !is_startup(calls, input, parent))
		count = symbolizer_tail_calls(input->symbolizer, stack_address(input, parent), at,
					      missing);
	for (size_t i = 0; i < count; i++)
		caller = calls_append(calls, input, caller, missing[i]);
	return calls_append(calls, input, caller, at);
}

uint32_t calls_machine_frame(struct calls *calls, struct trace_input *input, uint32_t stack)
{
	auto_vec u32_vec path = { 0 };

	if (!stack)
		return 0;
	vec_resize(&input->machine_frames, input->trace->stacks.count);
	for (uint32_t at = stack; at && !input->machine_frames.items[at];
	     at = input->trace->stacks.items[at].parent)
		vec_push(&path, at);
	for (size_t i = path.count; i--;)
		input->machine_frames.items[path.items[i]] =
			stack_append(calls, input, path.items[i]);
	return input->machine_frames.items[stack];
}

uint32_t calls_findnew(struct calls *calls, struct trace_input *input, uint32_t stack)
{
	uint32_t frame = calls_machine_frame(calls, input, stack);

	return calls->machine_frames.items[frame].node;
}

uint32_t calls_ancestor(const struct calls *calls, uint32_t node, uint32_t depth)
{
	const struct node *nodes = calls->nodes.items;

	while (nodes[node].depth > depth)
		node = nodes[nodes[node].jump].depth >= depth ? nodes[node].jump
							      : nodes[node].parent;
	return node;
}

bool calls_is_under(const struct calls *calls, uint32_t node, uint32_t ancestor)
{
	return calls_ancestor(calls, node, calls_depth(calls, ancestor)) == ancestor;
}

uint32_t calls_shared_depth(const struct calls *calls, uint32_t a, uint32_t b)
{
	const struct node *nodes = calls->nodes.items;

	a = calls_ancestor(calls, a, nodes[b].depth);
	b = calls_ancestor(calls, b, nodes[a].depth);
	while (nodes[a].parent != nodes[b].parent) {
		bool is_far = nodes[a].jump != nodes[b].jump;

		a = is_far ? nodes[a].jump : nodes[a].parent;
		b = is_far ? nodes[b].jump : nodes[b].parent;
	}
	return nodes[a].depth -
	       (calls_frame(calls, a)->function != calls_frame(calls, b)->function);
}
