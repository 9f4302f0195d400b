#include "analyzer/load/state.h"
#include "common/base/embed.h"

/* With .incbin. */
EMBED(schema_tables, "schema/tables.sql");

enum {
	LARGE_TRACE_BYTES = 1 << 20
};

static bool on_blame_progress(void *context, uint64_t done, uint64_t total)
{
	return load_progress(context, "pairing", done, total);
}

/* Modules with one path and build-id are one module, whichever trace names them. */
static void modules_number(struct trace_input *input, struct map *index)
{
	vec_resize(&input->module_ids, input->trace->modules.count);
	for (size_t id = 1; id < input->trace->modules.count; id++) {
		const struct trace_module *module = &input->trace->modules.items[id];
		struct map_entry *entry = map_findnew(
			index,
			hash_string(module->path, hash_bytes(&module->id, sizeof(module->id), 0)));

		entry->value = entry->value ?: index->count;
		input->module_ids.items[id] = entry->value;
	}
}

static int inputs_open(struct load *load, const char *const *paths, size_t count)
{
	auto_map struct map modules = { 0 };

	load->inputs = XCNEWVEC(struct trace_input, count);
	vec_resize(&load->process_events, 1);
	vec_resize(&load->refutations, 1);
	for (size_t i = 0; i < count; i++) {
		struct trace *trace = trace_open(paths[i]);

		if (!trace)
			return -1;
		load->inputs[load->input_count++] =
			(struct trace_input){ .trace = trace,
					      .symbolizer =
						      symbolizer_new(trace, load->options.search),
					      .id = i + 1,
					      .process_base = load->process_events.count - 1,
					      .tracked_base = load->refutations.count - 1 };
		modules_number(&load->inputs[i], &modules);
		vec_resize(&load->process_events,
			   load->process_events.count + trace->processes.count - 1);
		vec_resize(&load->refutations, load->refutations.count + trace->types.count - 1);
		load->total_bytes += trace->file_size;
	}
	return 0;
}

static int load_fill(struct load *load)
{
	/* Large pages take rows faster, but would bloat a small database. */
	if (load->options.detail >= DETAIL_SITES && load->total_bytes > LARGE_TRACE_BYTES &&
	    sql_run(load->db, "PRAGMA page_size = 65536"))
		return -1;
	for (size_t i = 0; i < load->input_count; i++)
		if (gather(load, &load->inputs[i]))
			return -1;
	if (blame_run(&load->blame) || sql_run(load->db, "SAVEPOINT load") ||
	    sql_run(load->db, schema_tables) || verdict_rows_store(load) ||
	    cause_facts_store(load) || run_rows_store(load) || activity_rows_store(load) ||
	    checkpoint_rows_store(load))
		return -1;
	if (load->options.detail >= DETAIL_SITES) {
		vec_for_each(site, &load->blame.model.sites.list)
			if (site->events && !site->is_refuted)
				site_rows_want(load, site - load->blame.model.sites.list.items);
	}
	return site_rows_store(load) ?: sql_run(load->db, "RELEASE load");
}

struct load *load_new(sqlite3 *db, const char *const *paths, size_t count,
		      const struct load_options *options)
{
	struct load *load = XCNEW(struct load);

	load->db = db;
	load->options = *options;
	blame_init(&load->blame);
	load->blame.progress = on_blame_progress;
	load->blame.context = load;
	if (!inputs_open(load, paths, count) && !load_fill(load))
		return load;
	load_free(load);
	return NULL;
}

void load_free(struct load *load)
{
	if (!load)
		return;
	blame_fini(&load->blame);
	for (struct trace_input *input = load->inputs; input < load->inputs + load->input_count;
	     input++) {
		symbolizer_free(input->symbolizer);
		trace_close(input->trace);
		vec_fini(&input->module_ids);
		vec_fini(&input->machine_frames);
	}
	vec_for_each(checkpoint, &load->checkpoints) {
		free(checkpoint->name);
		vec_fini(&checkpoint->snapshots);
	}
	vec_for_each(history, &load->snapshot_histories)
		history_free(*history);
	vec_fini(&load->process_events);
	string_vec_fini(&load->refutations);
	vec_fini(&load->type_totals);
	vec_fini(&load->timeline);
	vec_fini(&load->checkpoints);
	vec_fini(&load->snapshot_histories);
	vec_fini(&load->site_totals);
	vec_fini(&load->site_rows);
	vec_fini(&load->node_rows);
	vec_fini(&load->frame_rows);
	vec_fini(&load->module_rows);
	free(load->inputs);
	free(load);
}
