/* The scan knows nothing of the run, so it gets copies of the few facts that it needs. */
#include "collector/recording/exits.h"

#include "collector/scan/survivors.h"

static struct scan_module module_describe(const struct loaded_module *loaded)
{
	const struct run_module *module = loaded->module;
	struct scan_module described = { module->id, module->path, loaded->bias,
					 module->plan.extent };

	/* The agent's tables point at every object, and hold none. */
	if (!module->is_agent)
		described.data = module->plan.data;
	return described;
}

static struct scan_type type_describe(const struct run_type *type)
{
	struct scan_type described = { type->layout, type->plan ? type->plan->size : 0 };

	if (type->spec) {
		described.kept_bit = type->spec->kept_bit;
		described.leaf = type->spec->leaf;
	}
	return described;
}

void exit_serve(const struct segment *segment, struct trace_writer *writer,
		const struct type_table *types, const struct run_process *process, uint32_t chunk)
{
	struct exiting_process exiting = { .channel = segment->channel,
					   .chunk = chunk,
					   .message = segment_chunk(segment, chunk),
					   .writer = writer };

	if (process) {
		exiting.id = process->id;
		exiting.pidfd = process->pidfd;
		vec_for_each(loaded, &process->loaded)
			vec_push(&exiting.modules, module_describe(loaded));
		vec_for_each(type, type_table_list(types))
			vec_push(&exiting.types, type_describe(type));
		survivors_record(&exiting);
	}
	exiting.message->command = EXIT_DONE;
	vec_fini(&exiting.modules);
	vec_fini(&exiting.types);
}
