#include "analyzer/blame/holders/library_state.h"

/*
 * Whether a library made it while the loader started that library. Such tables, as of GObject's
 * signal handlers, point at objects that they do not own.
 */
static bool is_library_index(const struct subject *subject)
{
	const struct trace *trace = subject->input->trace;

	for (uint32_t at = subject->birth_stack; at; at = trace->stacks.items[at].parent) {
		const struct trace_module *module =
			&trace->modules.items[trace->stacks.items[at].module];

		if (module->flags & MODULE_PROGRAM)
			return false;
		if (module->path && !strncmp(lbasename(module->path), "ld-linux", 8))
			return true;
	}
	return false;
}

/* Whether POINTER, of SUBJECT's process, starts from a library's variable. */
static bool is_in_library(const struct subject *subject, const struct trace_pointer *pointer)
{
	return pointer->holder_module &&
	       !(subject->input->trace->modules.items[pointer->holder_module].flags &
		 MODULE_PROGRAM);
}

void library_state_mark_births(struct blame *blame)
{
	auto_map struct map globals = { 0 }; /* the addresses that one process's point at */

	for (size_t id = 1; id < blame->subjects.count; id++) {
		const struct subject *subject = &blame->subjects.items[id];

		if (subject->process != subject[-1].process) {
			map_fini(&globals);
			vec_for_each(pointer, &subject_process(subject)->pointers)
				if (!pointer->hops && is_in_library(subject, pointer))
					map_findnew(&globals, pointer->target)->value = true;
		}
		if (subject_is_alive(subject) && map_find(&globals, subject->address))
			blame->model.sites.list.items[history_first_site(subject->history)]
				.makes_global = true;
	}
}

static void state_add(struct holders *holders, uint32_t id, u32_vec *queue)
{
	const struct subject *subject = &holders->blame->subjects.items[id];

	if (!subject_is_of_preset(subject) || map_find(&holders->library_state, id))
		return;
	map_findnew(&holders->library_state, id)->value =
		is_library_index(subject) ? LIBRARY_INDEX : LIBRARY_OBJECT;
	vec_push(queue, id);
}

static bool was_requested(const struct holders *holders, uint32_t id)
{
	return model_is_requested(&holders->blame->model, birth_site(holders, id));
}

static bool may_be_part(const struct holders *holders, uint32_t whole, uint32_t id)
{
	return !was_requested(holders, id) ||
	       was_born_in_call(holders, whole, birth_site(holders, id));
}

uint32_t library_state_module(const struct holders *holders, uint32_t id)
{
	const struct model *model = &holders->blame->model;

	if (!id || !map_find(&holders->library_state, id))
		return 0;
	return calls_frame(&model->calls, model_view(model, birth_site(holders, id))->nodes.stack)
		->module;
}

void library_state_find(struct holders *holders, const struct trace_process *process)
{
	struct graph points = { .vertices = holders->inward.vertices };
	auto_vec u32_vec queue = { 0 };

	vec_for_each(pointer, &process->pointers) {
		uint32_t target = map_find(&holders->by_address, pointer->target);
		uint32_t holder = map_find(&holders->by_address, pointer->holder);

		if (target && holder && !pointer->holder_module)
			vec_push(&points.arcs, { holder, target, 0 });
		else if (target && is_in_library(subject_at(holders, target), pointer) &&
			 (!pointer->hops || !was_requested(holders, target)))
			state_add(holders, target, &queue);
	}
	graph_index(&points);
	for (size_t next = 0; next < queue.count; next++) {
		uint32_t id = queue.items[next];

		for (const struct arc *arc = graph_first(&points, id); arc < graph_end(&points, id);
		     arc++)
			if (may_be_part(holders, id, arc->to))
				state_add(holders, arc->to, &queue);
	}
	graph_fini(&points);
}
