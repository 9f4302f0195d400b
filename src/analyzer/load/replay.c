/* What both replays of a trace do alike. */
#include "analyzer/load/state.h"

static bool on_progress(void *context, uint64_t bytes)
{
	const struct replay *replay = context;

	for (const struct trace_input *input = replay->load->inputs; input < replay->input; input++)
		bytes += input->trace->file_size;
	return !replay->has_failed &&
	       load_progress(replay->load, replay->stage, bytes, replay->load->total_bytes);
}

static char *on_vtable(void *context, uint32_t module, uint64_t vaddr)
{
	const struct replay *replay = context;
	const char *name = symbolizer_vtable_class(replay->input->symbolizer, module, vaddr);

	return name ? xstrdup(name) : NULL;
}

static void on_process_begin(void *context, uint32_t process)
{
	struct replay *replay = context;

	replay->process = replay->input->process_base + process;
	if (replay->process_begin)
		replay->process_begin(context, process);
}

int replay_run(struct replay *replay, struct lifecycle_sink sink)
{
	sink.context = replay;
	replay->process_begin = sink.process_begin;
	sink.process_begin = on_process_begin;
	sink.progress = on_progress;
	sink.vtable_class = on_vtable;
	return lifecycle_replay(&replay->lifecycle, replay->input->trace, &sink);
}

void replay_fini(struct replay *replay)
{
	lifecycle_fini(&replay->lifecycle);
	vec_fini(&replay->types);
}

uint32_t replay_type_findnew(struct replay *replay, uint32_t class)
{
	const struct object_class *known = &replay->lifecycle.classes.items[class];

	vec_resize(&replay->types, replay->lifecycle.classes.count);
	replay->types.items[class] =
		sites_findnew_type(&replay->load->blame.model.sites, known->name,
				   replay->input->trace->types.items[known->type].name);
	return replay->types.items[class];
}

struct subject replay_subject(const struct replay *replay, const struct object *object,
			      enum fate fate)
{
	return (struct subject){ .input = replay->input,
				 .address = object->address,
				 .count = object->count,
				 .id = replay->input->object_base + object->id,
				 .process = replay->process,
				 .serial = object->serial,
				 .size = object->size,
				 .birth_stack =
					 object->flags & OBJECT_FOUND ? 0 : object->birth_stack,
				 .tracked = object->type,
				 .fate = fate };
}
