/*
 * An agent lists all its modules at start-up, and again after each dlopen and dlclose. It waits for
 * the answer, so no code of a new module runs before its probes are in place.
 */
#include "collector/recording/loads.h"

static void load_record(struct trace_writer *writer, struct run_process *process,
			const struct run_module *module)
{
	vec_for_each(id, &process->ever_loaded)
		if (*id == module->id)
			return;
	if (module->is_agent)
		return;
	vec_push(&process->ever_loaded, module->id);
	record_write(writer, RECORD_LOAD, process->id, module->id);
}

void loads_read(struct module_table *modules, struct trace_writer *writer,
		struct run_process *process, struct modules_message *message)
{
	uint32_t count = MIN(message->count, MAX_MODULES);

	process->loaded.count = 0;
	for (struct module_entry *entry = message->entries; entry < message->entries + count;
	     entry++) {
		uint32_t offset = entry->path_offset % CHUNK_SIZE;
		auto_free char *name = xstrndup((const char *)message + offset,
						MIN(CHUNK_SIZE - offset, PATH_MAX));
		struct run_module *module = module_table_findnew(modules, process, entry, name);

		entry->module = module ? module->id : 0;
		if (!module)
			continue;
		vec_push(&process->loaded, { module, entry->bias });
		process->is_tracking |= module->starts_tracking;
		process->has_own_code |= module->flags & MODULE_OWN;
		load_record(writer, process, module);
	}
}

/* ID has been in shared memory, so it may be anything. NULL if it is no module's. */
static struct run_module *module_by_id(const struct module_table *modules, uint32_t id)
{
	const run_module_vec *list = module_table_list(modules);

	return id && id <= list->count ? list->items[id - 1] : NULL;
}

void loads_answer(struct module_table *modules, const struct run_process *process,
		  struct modules_message *message)
{
	uint32_t count = MIN(message->count, MAX_MODULES);

	message->is_tracking = process->is_tracking;
	for (struct module_entry *entry = message->entries; entry < message->entries + count;
	     entry++) {
		struct run_module *module = module_by_id(modules, entry->module);

		if (!module)
			continue;
		if (process->is_tracking)
			module_table_prepare(modules, module);
		entry->extent = module->plan.extent;
		entry->plan_offset = module->plan_offset;
		entry->unwind_offset = module->unwind_offset;
	}
}

void loads_note_failure(struct notes *notes, const struct module_table *modules,
			const struct run_process *process,
			const struct patch_failed_message *message)
{
	static const char *const reasons[] = {
		[PATCH_DONE] = "the agent gave no reason",
		[PATCH_NO_ROOM] = "there is no free memory within reach of it",
		[PATCH_PROTECTED] = "the system forbids writing to code",
		[PATCH_DIFFERENT] =
			"its code differs from the file's where a probe belongs; is a breakpoint set there?",
		[PATCH_SHADOW_STACK] = "a probe needs to move a call, which shadow stacks forbid",
	};
	const struct run_module *module = module_by_id(modules, message->module);

	note_gap(notes, process->id, GAP_CODE, true, "%s was not probed: %s",
		 module ? module->path : "a module",
		 reasons[message->failure % ARRAY_SIZE(reasons)]);
}
