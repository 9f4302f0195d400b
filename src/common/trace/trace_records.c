/*
 * One reader per kind of record. An item that turns out malformed is left with ids of 0, which
 * name the blanks, and ends the reading.
 */
#include "common/trace/trace_records.h"

#include "common/trace/fields.h"

static struct trace_process *read_process_id(struct trace *trace, struct fields *in)
{
	return &trace->processes.items[field_below(in, trace->processes.count)];
}

static void string_replace(char **string, struct fields *in)
{
	free(*string);
	*string = field_string(in);
}

static void read_run(struct trace *trace, struct fields *in)
{
	trace->start_unix_ns = field_number(in);
	trace->channel = field_number(in);
	string_replace(&trace->collector_version, in);
	string_replace(&trace->directory, in);
	string_replace(&trace->command, in);
}

static void read_run_end(struct trace *trace, struct fields *in)
{
	trace->wait_status = (int)field_number(in);
	trace->duration_ns = field_number(in);
	trace->has_end = !in->is_bad;
}

static void read_module(struct trace *trace, struct fields *in)
{
	struct trace_module module = { .flags = field_number(in) };
	struct fields id = field_bytes(in);

	module.id.size = MIN(id.end - id.at, BUILD_ID_MAX);
	memcpy(module.id.bytes, id.at, module.id.size);
	module.path = field_string(in);
	vec_push(&trace->modules, module);
}

static void read_type(struct trace *trace, struct fields *in)
{
	struct trace_type type = { .flags = field_number(in) };

	if (trace->types.count > UINT16_MAX) {
		in->is_bad = true;
		return;
	}
	type.count_offset = field_number(in);
	type.count_width = field_number(in);
	type.size = field_number(in);
	type.name = field_string(in);
	type.origin = field_string(in);
	vec_push(&trace->types, type);
}

static void read_function(struct trace *trace, struct fields *in)
{
	struct trace_function function = { .type = field_below(in, trace->types.count) };

	function.role = field_below(in, ROLE_COUNT);
	function.name = field_string(in);
	vec_push(&trace->functions, function);
}

static void read_probe(struct trace *trace, struct fields *in)
{
	struct trace_probe probe = { .module = field_below(in, trace->modules.count) };

	probe.vaddr = field_number(in);
	probe.type = field_below(in, trace->types.count);
	probe.action = field_below(in, ACTION_CRASH + 1);
	probe.flags = field_number(in);
	probe.function = field_string(in);
	if (!probe.action) {
		probe.action = ACTION_CHANGE;
		in->is_bad = true;
	}
	vec_push(&trace->probes, probe);
}

static void read_process(struct trace *trace, struct fields *in)
{
	struct trace_process process = { .pid = field_number(in) };

	process.parent = field_below(in, trace->processes.count);
	process.is_forked = field_number(in);
	process.start_ns = field_number(in);
	process.command = field_string(in);
	vec_push(&trace->processes, process);
}

static void read_load(struct trace *trace, struct fields *in)
{
	struct trace_process *process = read_process_id(trace, in);
	uint32_t module = field_below(in, trace->modules.count);

	vec_push(&process->modules, module);
}

static void read_process_end(struct trace *trace, struct fields *in)
{
	struct trace_process *process = read_process_id(trace, in);

	process->ending = field_below(in, ENDING_CRASH + 1);
	process->status = (int)unzigzag(field_number(in));
	process->frames_written = field_number(in);
	process->lost_events = field_number(in);
	process->last_stamp = field_number(in);
	process->exit_flags = fields_left(in) ? field_number(in) : 0;
	process->end_order = ++trace->ended_processes;
	process->has_end = !in->is_bad;
}

static void read_note(struct trace *trace, struct fields *in)
{
	struct trace_note note = { .process = field_below(in, trace->processes.count) };

	note.is_loss = field_number(in);
	note.text = field_string(in);
	if (fields_left(in))
		note.gap = field_number(in);
	if (fields_left(in)) {
		note.bar = field_below(in, BAR_ALWAYS + 1);
		note.module = field_below(in, trace->modules.count);
		note.subject = field_string(in);
	}
	vec_push(&trace->notes, note);
}

static void read_survivor(struct trace *trace, struct fields *in)
{
	struct trace_process *process = read_process_id(trace, in);
	struct trace_survivor survivor = { .type = field_below(in, trace->types.count) };

	survivor.object = field_number(in);
	survivor.flags = field_number(in);
	survivor.count = unzigzag(field_number(in));
	survivor.tag_module = field_below(in, trace->modules.count);
	survivor.tag = field_number(in);
	vec_push(&process->survivors, survivor);
}

static void read_pointer(struct trace *trace, struct fields *in)
{
	struct trace_process *process = read_process_id(trace, in);
	struct trace_pointer pointer = { .target = field_number(in) };

	pointer.holder_module = field_below(in, trace->modules.count);
	pointer.holder = field_number(in);
	pointer.offset = unzigzag(field_number(in));
	pointer.hops = field_number(in);
	vec_push(&process->pointers, pointer);
}

static void read_suppressions(struct trace *trace, struct fields *in)
{
	struct trace_suppressions suppressions = { .preset = field_string(in) };

	suppressions.text = field_string(in);
	vec_push(&trace->suppressions, suppressions);
}

static void read_checkpoint(struct trace *trace, struct fields *in)
{
	struct trace_process *process = read_process_id(trace, in);
	struct trace_checkpoint checkpoint = { .stamp = field_number(in) };

	checkpoint.name = field_string(in);
	vec_push(&process->checkpoints, checkpoint);
}

static void read_options(struct trace *trace, struct fields *in)
{
	string_replace(&trace->options, in);
}

static void read_type_glob(struct trace *trace, struct fields *in)
{
	vec_push(&trace->type_globs, field_string(in));
}

bool trace_read_records(struct trace *trace, const uint8_t *bytes, size_t size)
{
	static void (*const readers[])(struct trace *, struct fields *) = {
		[RECORD_RUN] = read_run,
		[RECORD_RUN_END] = read_run_end,
		[RECORD_MODULE] = read_module,
		[RECORD_TYPE] = read_type,
		[RECORD_FUNCTION] = read_function,
		[RECORD_PROBE] = read_probe,
		[RECORD_PROCESS] = read_process,
		[RECORD_LOAD] = read_load,
		[RECORD_PROCESS_END] = read_process_end,
		[RECORD_NOTE] = read_note,
		[RECORD_SURVIVOR] = read_survivor,
		[RECORD_POINTER] = read_pointer,
		[RECORD_SUPPRESSIONS] = read_suppressions,
		[RECORD_CHECKPOINT] = read_checkpoint,
		[RECORD_COMMAND_OPTIONS] = read_options,
		[RECORD_TYPE_GLOB] = read_type_glob,
	};
	struct fields in = fields_of(bytes, size);

	while (fields_left(&in)) {
		uint64_t kind = field_number(&in);
		struct fields record = field_bytes(&in);

		if (!in.is_bad && kind < ARRAY_SIZE(readers) && readers[kind])
			readers[kind](trace, &record);
		in.is_bad |= record.is_bad;
	}
	return !in.is_bad;
}

struct trace *trace_new(const char *path)
{
	struct trace *trace = XCNEW(struct trace);

	trace->fd = -1;
	trace->path = xstrdup(path);
	trace->command = xstrdup("");
	trace->directory = xstrdup("");
	trace->options = xstrdup("");
	trace->collector_version = xstrdup("");
	vec_push(&trace->modules, { .path = xstrdup("") });
	vec_push(&trace->types, { .name = xstrdup(""), .origin = xstrdup("") });
	vec_push(&trace->processes, { .command = xstrdup("") });
	vec_resize(&trace->stacks, 1);
	return trace;
}

static void process_fini(struct trace_process *process)
{
	free(process->command);
	vec_fini(&process->modules);
	vec_fini(&process->frames);
	vec_fini(&process->survivors);
	vec_fini(&process->pointers);
	vec_for_each(checkpoint, &process->checkpoints)
		free(checkpoint->name);
	vec_fini(&process->checkpoints);
	map_for_each(name, &process->tag_names)
		free(name->pointer);
	map_fini(&process->tag_names);
}

void trace_close(struct trace *trace)
{
	if (!trace)
		return;
	vec_for_each(module, &trace->modules)
		free(module->path);
	vec_for_each(type, &trace->types) {
		free(type->name);
		free(type->origin);
	}
	vec_for_each(function, &trace->functions)
		free(function->name);
	vec_for_each(probe, &trace->probes)
		free(probe->function);
	vec_for_each(process, &trace->processes)
		process_fini(process);
	vec_for_each(note, &trace->notes) {
		free(note->text);
		free(note->subject);
	}
	vec_for_each(suppressions, &trace->suppressions) {
		free(suppressions->preset);
		free(suppressions->text);
	}

	void *owned[] = { trace->modules.items,	    trace->types.items,
			  trace->functions.items,   trace->probes.items,
			  trace->processes.items,   trace->notes.items,
			  trace->stacks.items,	    trace->suppressions.items,
			  trace->stack_index.items, trace->path,
			  trace->command,	    trace->directory,
			  trace->options,	    trace->collector_version };

	for (size_t i = 0; i < ARRAY_SIZE(owned); i++)
		free(owned[i]);
	string_vec_fini(&trace->type_globs);
	cleanup_close(&trace->fd);
	free(trace);
}
