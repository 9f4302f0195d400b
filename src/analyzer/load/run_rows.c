/* The tables that describe the runs: what was traced, what was tracked, and the totals. */
#include "analyzer/load/state.h"

static const char *tracked_source(unsigned flags)
{
	if (flags & TYPE_DISCOVERED)
		return "discovered";
	if (flags & TYPE_ANNOTATED)
		return "annotated";
	return flags & TYPE_PRESET ? "preset" : "spec";
}

static const char *name_of(const char *const *names, size_t count, size_t value)
{
	return value < count && names[value] ? names[value] : "unknown";
}

static void traces_add(struct table *table, struct trace_input *input)
{
	const struct trace *trace = input->trace;

	table_row(table, INTEGER(input->id), TEXT(trace->path), INTEGER(trace->file_size),
		  TEXT(trace->command), TEXT(trace->directory), TEXT(trace->options),
		  TEXT(trace->collector_version), INTEGER(trace->start_unix_ns),
		  cell_if(trace->has_end, (int64_t)trace->duration_ns),
		  cell_if(trace->has_end, trace->wait_status), INTEGER(trace->is_live),
		  INTEGER(trace_is_complete(trace)), INTEGER(input->events));
}

static bool process_is_own(const struct trace *trace, const struct trace_process *process)
{
	vec_for_each(module, &process->modules)
		if (trace->modules.items[*module].flags & MODULE_OWN)
			return true;
	return false;
}

static void processes_add(struct load *load, struct table *table, struct trace_input *input)
{
	static const char *const endings[] = { "running", "exit", "exec", "crash" };
	const struct trace *trace = input->trace;
	const uint64_t *events = load->process_events.items + input->process_base;
	bool has_own = false;

	for (size_t id = 1; id < trace->processes.count; id++)
		has_own |= events[id] && process_is_own(trace, &trace->processes.items[id]);
	for (size_t id = 1; id < trace->processes.count; id++) {
		const struct trace_process *process = &trace->processes.items[id];

		table_row(table, INTEGER(input->process_base + id), INTEGER(input->id),
			  INTEGER(process->pid),
			  cell_if(process->parent, input->process_base + process->parent),
			  TEXT(process->command), INTEGER(process->is_forked),
			  TEXT(name_of(endings, ARRAY_SIZE(endings), process->ending)),
			  INTEGER(process->status), INTEGER(process->start_ns), INTEGER(events[id]),
			  INTEGER(process->lost_events), INTEGER(process->is_whole),
			  INTEGER(has_own && !process_is_own(trace, process)),
			  cell_id(stack_rows_want(load, input, process->crash_stack)),
			  cell_if(process->crash_stack, (int64_t)process->crash_address));
	}
}

static void modules_add(struct table *table, struct trace_input *input)
{
	for (size_t id = 1; id < input->trace->modules.count; id++) {
		const struct trace_module *module = &input->trace->modules.items[id];

		table_row(table, INTEGER(input->module_ids.items[id]),
			  TEXT(lbasename(module->path)), TEXT(module->path),
			  TEXT(table_own(table, build_id_format(&module->id))),
			  INTEGER(!!(module->flags & MODULE_OWN)),
			  INTEGER(!!(module->flags & MODULE_PROGRAM)), TEXT(NULL));
	}
}

static void examined_modules_add(struct table *table, struct trace_input *input)
{
	for (size_t id = 1; id < input->trace->modules.count; id++)
		if (input->trace->modules.items[id].flags & MODULE_EXAMINED)
			table_row(table, INTEGER(input->module_ids.items[id]));
}

static void process_modules_add(struct table *table, struct trace_input *input)
{
	for (size_t id = 1; id < input->trace->processes.count; id++)
		vec_for_each(module, &input->trace->processes.items[id].modules)
			table_row(table, INTEGER(input->process_base + id),
				  INTEGER(input->module_ids.items[*module]));
}

static void tracked_add(struct load *load, struct table *table, struct trace_input *input)
{
	for (size_t id = 1; id < input->trace->types.count; id++) {
		const struct trace_type *type = &input->trace->types.items[id];

		table_row(table, INTEGER(input->tracked_base + id), INTEGER(input->id),
			  TEXT(type->name), TEXT(type->origin), TEXT(tracked_source(type->flags)),
			  INTEGER(!!(type->flags & TYPE_PAIR)),
			  cell_if(type->count_width, type->count_offset),
			  cell_id(type->count_width),
			  TEXT(load->refutations.items[input->tracked_base + id]));
	}
}

static void functions_add(struct table *table, struct trace_input *input)
{
	static const char *const roles[] = { "new", "init", "get", "put", "free", "count" };

	vec_for_each(function, &input->trace->functions)
		table_row(table, INTEGER(input->tracked_base + function->type),
			  TEXT(name_of(roles, ARRAY_SIZE(roles), function->role)),
			  TEXT(function->name));
}

static void probes_add(struct table *table, struct trace_input *input)
{
	static const char *const actions[] = { NULL,  "change", "set",	"new",	      "get",
					       "put", "free",	"keep", "checkpoint", "crash" };

	vec_for_each(probe, &input->trace->probes)
		table_row(table, INTEGER(input->id),
			  cell_id(input->module_ids.items[probe->module]), INTEGER(probe->vaddr),
			  TEXT(*probe->function ? probe->function : NULL),
			  cell_if(probe->type, input->tracked_base + probe->type),
			  TEXT(name_of(actions, ARRAY_SIZE(actions), probe->action)));
}

static void notes_add(struct table *table, struct trace_input *input)
{
	static const char *const gaps[] = { NULL,   "debug-info", "code", "process",
					    "type", "functions",  "count" };
	static const char *const bars[] = { NULL, "if-idle", "always" };

	vec_for_each(note, &input->trace->notes)
		table_row(table, cell_id(0), INTEGER(input->id),
			  cell_if(note->process, input->process_base + note->process),
			  INTEGER(note->is_loss), TEXT(note->text),
			  TEXT(note->gap ? name_of(gaps, ARRAY_SIZE(gaps), note->gap) : NULL),
			  TEXT(bars[note->bar]), cell_id(input->module_ids.items[note->module]),
			  TEXT(note->subject && *note->subject ? note->subject : NULL));
}

static void suppressions_add(struct table *table, struct trace_input *input)
{
	vec_for_each(suppressions, &input->trace->suppressions)
		table_row(table, TEXT(suppressions->preset), TEXT(suppressions->text));
}

static int totals_store(struct load *load)
{
	struct table totals = { .db = load->db, .name = "type_totals" };
	struct table timeline = { .db = load->db, .name = "timeline" };
	auto_map struct map shown = {
		0
	}; /* process and type to 1 + how many were alive at its last point */

	vec_for_each(total, &load->type_totals) {
		if (load->refutations.items[total->tracked])
			continue;
		map_findnew(&shown, key_pair(total->process, total->type))->value = UINT64_MAX;
		table_row(&totals, INTEGER(total->process), TEXT(load_type_name(load, total->type)),
			  INTEGER(total->tracked), INTEGER(total->created), INTEGER(total->freed),
			  INTEGER(total->alive), INTEGER(total->peak), INTEGER(total->gets),
			  INTEGER(total->puts), INTEGER(total->unseen));
	}
	/* A point is left out if nothing changed, or if its type has no totals. */
	vec_for_each(point, &load->timeline) {
		uint64_t key = key_pair(point->process, point->type), last = map_find(&shown, key);

		if (!last || last == point->alive + 1)
			continue;
		map_findnew(&shown, key)->value = point->alive + 1;
		table_row(&timeline, INTEGER(point->process),
			  TEXT(load_type_name(load, point->type)), INTEGER(point->stamp),
			  INTEGER(point->alive));
	}
	return table_close(&totals) | table_close(&timeline);
}

static int input_store(struct load *load, struct trace_input *input)
{
	static const struct {
		const char *name;
		void (*add)(struct table *table, struct trace_input *input);
	} copies[] = {
		{ "traces", traces_add },
		{ "modules", modules_add },
		{ "examined_modules", examined_modules_add },
		{ "process_modules", process_modules_add },
		{ "tracked_functions", functions_add },
		{ "probes", probes_add },
		{ "notes", notes_add },
		{ "preset_suppressions", suppressions_add },
	};
	struct table processes = { .db = load->db, .name = "processes" };
	struct table tracked = { .db = load->db, .name = "tracked" };

	processes_add(load, &processes, input);
	tracked_add(load, &tracked, input);

	int result = table_close(&processes) | table_close(&tracked);

	for (size_t i = 0; i < ARRAY_SIZE(copies) && !result; i++) {
		struct table table = { .db = load->db, .name = copies[i].name };

		copies[i].add(&table, input);
		result = table_close(&table);
	}
	return result;
}

int run_rows_store(struct load *load)
{
	for (size_t i = 0; i < load->input_count; i++)
		if (input_store(load, &load->inputs[i]))
			return -1;
	return totals_store(load);
}
