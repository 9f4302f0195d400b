#include "analyzer/blame/residents.h"

static bool is_of_preset(const struct subject *subject)
{
	return subject->input->trace->types.items[subject->tracked].flags & TYPE_PRESET;
}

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

static void resident_add(struct holders *holders, uint32_t id, u32_vec *queue)
{
	const struct subject *subject = &holders->blame->subjects.items[id];

	if (!is_of_preset(subject) || map_find(&holders->residents, id))
		return;
	map_findnew(&holders->residents, id)->value =
		is_library_index(subject) ? RESIDENT_INDEX : RESIDENT;
	vec_push(queue, id);
}

/* Whether one call from the user's code made both, so that one may be a part of the other. */
static bool were_born_together(const struct holders *holders, uint32_t a, uint32_t b)
{
	const struct model *model = &holders->blame->model;

	return model_view(model, birth_site(holders, a))->nodes.entry ==
	       model_view(model, birth_site(holders, b))->nodes.entry;
}

static bool may_be_part(const struct holders *holders, uint32_t resident, uint32_t id)
{
	return !model_is_requested(&holders->blame->model, birth_site(holders, id)) ||
	       were_born_together(holders, resident, id);
}

bool resident_is_stranger(const struct holders *holders, uint32_t holder, uint32_t target)
{
	return map_find(&holders->residents, holder) &&
	       !were_born_together(holders, holder, target);
}

void residents_find(struct holders *holders, const struct trace_process *process)
{
	struct graph points = { .vertices = holders->inward.vertices };
	auto_vec u32_vec queue = { 0 };

	vec_for_each(pointer, &process->pointers) {
		uint32_t target = map_find(&holders->by_address, pointer->target);
		uint32_t holder = map_find(&holders->by_address, pointer->holder);

		if (!target)
			continue;

		const struct trace *trace = holders->blame->subjects.items[target].input->trace;

		if (!pointer->holder_module && holder)
			vec_push(&points.arcs, { holder, target, 0 });
		else if (pointer->holder_module &&
			 !(trace->modules.items[pointer->holder_module].flags & MODULE_PROGRAM))
			resident_add(holders, target, &queue);
	}
	graph_index(&points);
	for (size_t next = 0; next < queue.count; next++) {
		uint32_t id = queue.items[next];

		for (const struct arc *arc = graph_first(&points, id); arc < graph_end(&points, id);
		     arc++)
			if (may_be_part(holders, id, arc->to))
				resident_add(holders, arc->to, &queue);
	}
	graph_fini(&points);
}
