/* The tables `sites`, `stacks` and `frames`, which hold only the rows that others refer to. */
#include "analyzer/load/state.h"

enum {
	PROGRESS_SITES = 4096
};

const char *op_name(enum op op)
{
	static const char *const names[] = { "new", "get", "put", "free", "found", "unseen" };

	return names[op];
}

/* Returns whether the row was not wanted before. */
static bool row_want(byte_vec *rows, uint32_t id)
{
	if (id >= rows->count)
		vec_resize(rows, (size_t)id + 1);
	if (!id || rows->items[id])
		return false;
	rows->items[id] = ROW_WANTED;
	return true;
}

/* Returns whether the row is to be stored now. */
static bool row_take(byte_vec *rows, uint32_t id)
{
	if (rows->items[id] != ROW_WANTED)
		return false;
	rows->items[id] = ROW_STORED;
	return true;
}

uint32_t node_rows_want(struct load *load, uint32_t innermost)
{
	const struct calls *calls = &load->blame.model.calls;

	for (uint32_t node = innermost; row_want(&load->node_rows, node);
	     node = calls_parent(calls, node))
		row_want(&load->frame_rows, calls->nodes.items[node].frame);
	return innermost;
}

uint32_t stack_rows_want(struct load *load, struct trace_input *input, uint32_t stack)
{
	return node_rows_want(load, calls_findnew(&load->blame.model.calls, input, stack));
}

uint32_t site_rows_want(struct load *load, uint32_t site)
{
	row_want(&load->site_rows, site);
	return site;
}

static void site_row_add(struct load *load, struct table *table, uint32_t id)
{
	struct model *model = &load->blame.model;
	struct ownership nodes = model_resolve(model, id)->nodes;
	const struct site *site = model_site(model, id);
	const struct source_function *callee =
		calls_frame(&model->calls, nodes.callee)->source->function;
	struct site_total total = { 0 };

	if (id < load->site_totals.count)
		total = load->site_totals.items[id];
	table_row(table, INTEGER(id), INTEGER(site->process),
		  TEXT(load_type_name(load, site->type)), TEXT(op_name(site->op)),
		  cell_id(stack_rows_want(load, site->input, site->stack)), cell_id(nodes.owner),
		  TEXT(callee ? callee->name : NULL), INTEGER(site->events),
		  INTEGER(site->delta * (int64_t)site->events), INTEGER(total.outstanding),
		  INTEGER(total.bytes));
}

static void frame_row_add(struct table *table, const struct call_frame *frame, uint32_t id)
{
	const struct source_frame *source = frame->source;

	table_row(table, INTEGER(id), INTEGER(frame->place),
		  cell_id(frame->input->module_ids.items[frame->module]), INTEGER(frame->vaddr),
		  TEXT(source->function ? source->function->name : NULL), TEXT(source->file),
		  TEXT(source->path), cell_id(source->line), INTEGER(source->is_inlined),
		  TEXT(source->line ? symbolizer_source_line(frame->input->symbolizer,
							     frame->module, source)
				    : NULL));
}

/* Notes what was found for FRAME's module, unless that has been done. */
static int module_row_update(struct load *load, const struct call_frame *frame)
{
	static const char *const symbols[] = { "missing", "names", "dwarf" };
	uint32_t id = frame->input->module_ids.items[frame->module];

	if (!row_want(&load->module_rows, id))
		return 0;

	auto_free char *sql = xasprintf(
		"UPDATE modules SET symbols = '%s' WHERE id = %u",
		symbols[symbolizer_module_symbols(frame->input->symbolizer, frame->module)], id);

	return sql_run(load->db, sql);
}

int site_rows_store(struct load *load)
{
	const struct calls *calls = &load->blame.model.calls;
	struct table sites = { .db = load->db, .name = "sites" };
	struct table stacks = { .db = load->db, .name = "stacks" };
	struct table frames = { .db = load->db, .name = "frames" };
	int result = 0;

	for (uint32_t id = 1; id < load->site_rows.count && !result; id++) {
		if (row_take(&load->site_rows, id))
			site_row_add(load, &sites, id);
		if (id % PROGRESS_SITES == 0 &&
		    !load_progress(load, "symbolizing", id, load->site_rows.count))
			result = -1;
	}
	for (uint32_t id = 1; id < load->node_rows.count && !result; id++) {
		const struct node *node = &calls->nodes.items[id];

		if (row_take(&load->node_rows, id))
			table_row(&stacks, INTEGER(id), cell_id(node->parent), INTEGER(node->frame),
				  INTEGER(node->depth));
	}
	for (uint32_t id = 1; id < load->frame_rows.count && !result; id++) {
		if (row_take(&load->frame_rows, id)) {
			frame_row_add(&frames, &calls->frames.items[id], id);
			result = module_row_update(load, &calls->frames.items[id]);
		}
	}
	return result | table_close(&sites) | table_close(&stacks) | table_close(&frames);
}
