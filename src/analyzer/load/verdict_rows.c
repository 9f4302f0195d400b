/* The tables that hold what blame found. */
#include "analyzer/load/state.h"

struct object_row object_row_of(struct load *load, const struct subject *subject, uint32_t type)
{
	bool is_sized = subject->input->trace->types.items[subject->tracked].flags & TYPE_SIZED;

	return (struct object_row){ .type = load_type_name(load, type),
				    .address = subject->address,
				    .count = subject->count,
				    .size = is_sized ? (int64_t)subject->size : -1,
				    .id = subject->id,
				    .process = subject->process,
				    .serial = subject->serial,
				    .birth_node = stack_rows_want(load, subject->input,
								  subject->birth_stack),
				    .cause = subject->cause,
				    .fate = subject->fate };
}

void object_row_add(struct table *objects, const struct object_row *row)
{
	static const char *const fates[] = { "freed", "leaked",	   "open",
					     "kept",  "inherited", "execed" };

	table_row(objects, INTEGER(row->id), INTEGER(row->process), TEXT(row->type),
		  INTEGER(row->serial), INTEGER(row->address), cell_if(row->size >= 0, row->size),
		  TEXT(fates[row->fate]), INTEGER(row->count), cell_id(row->birth_node),
		  cell_id(row->cause));
}

static int objects_store(struct load *load)
{
	struct table table = { .db = load->db, .name = "objects" };

	for (size_t id = 1; id < load->blame.subjects.count; id++) {
		const struct subject *subject = &load->blame.subjects.items[id];
		struct object_row row = object_row_of(load, subject, subject->history->type);

		object_row_add(&table, &row);
	}
	return table_close(&table);
}

static int outstanding_store(struct load *load)
{
	static const char *const evidence[] = { NULL, "pointer", "habit", "annotation" };
	const struct subject *subjects = load->blame.subjects.items;
	struct table table = { .db = load->db, .name = "outstanding" };

	vec_for_each(reference, &load->blame.outstanding) {
		if (!reference->subject)
			continue;
		if (reference->site >= load->site_totals.count)
			vec_resize(&load->site_totals, reference->site + 1);
		load->site_totals.items[reference->site].outstanding += reference->refs;
		load->site_totals.items[reference->site].bytes += subjects[reference->subject].size;
		table_row(&table, INTEGER(subjects[reference->subject].id),
			  INTEGER(site_rows_want(load, reference->site)), INTEGER(reference->refs),
			  cell_id(reference->seq), cell_id(subjects[reference->holder].id),
			  TEXT(reference->member), TEXT(evidence[reference->evidence]),
			  cell_id(reference->cause));
	}
	return table_close(&table);
}

/* Adds the globals of the process whose subjects begin at FIRST, and returns their end. */
static size_t globals_add(struct load *load, struct table *table, size_t first)
{
	const struct subject *subjects = load->blame.subjects.items;
	const struct trace_input *input = subjects[first].input;
	const struct trace_process *process = subject_process(&subjects[first]);
	auto_map struct map targets = { 0 };
	size_t id;

	vec_for_each(pointer, &process->pointers)
		if (pointer->holder_module)
			map_findnew(&targets, pointer->target)->value = UINT64_MAX;
	for (id = first;
	     id < load->blame.subjects.count && subjects[id].process == subjects[first].process;
	     id++)
		if (subject_is_alive(&subjects[id]) && map_find(&targets, subjects[id].address))
			map_findnew(&targets, subjects[id].address)->value = subjects[id].id;
	vec_for_each(pointer, &process->pointers) {
		uint64_t object =
			pointer->holder_module ? map_find(&targets, pointer->target) : UINT64_MAX;

		if (object != UINT64_MAX)
			table_row(table, INTEGER(object),
				  INTEGER(input->module_ids.items[pointer->holder_module]),
				  INTEGER(pointer->holder),
				  TEXT(symbolizer_global(input->symbolizer, pointer->holder_module,
							 pointer->holder)),
				  INTEGER(pointer->hops));
	}
	return id;
}

static int globals_store(struct load *load)
{
	struct table table = { .db = load->db, .name = "globals" };

	for (size_t first = 1; first < load->blame.subjects.count;)
		first = globals_add(load, &table, first);
	return table_close(&table);
}

static struct cell site_stack_cell(struct load *load, uint32_t id)
{
	const struct site *site = model_site(&load->blame.model, id);

	return cell_id(stack_rows_want(load, site->input, site->stack));
}

static void cause_row_add(struct load *load, struct table *table, uint32_t id)
{
	static const char *const kinds[] = { "leak", "cycle", "over-release", "use-after-free",
					     "freed-while-held" };
	const struct root_cause *cause = &load->blame.causes.items[id];
	const struct subject *example = &load->blame.subjects.items[cause->example];
	const struct site *site = model_site(&load->blame.model, cause->site);
	const struct history_annex *annex = subject_fault(example) ? example->history->annex : NULL;
	const char *state = cause->fate == FATE_OPEN ? "open" : "final";
	uint32_t fault_stack =
		example->died_before_crash
			? subject_process(example)->crash_stack
			: model_site(&load->blame.model, annex ? annex->fault_site : 0)->stack;

	table_row(table, INTEGER(id), TEXT(kinds[cause->kind]), INTEGER(site->process),
		  TEXT(load_type_name(load, site->type)),
		  INTEGER(site_rows_want(load, cause->site)),
		  cell_id(stack_rows_want(load, site->input,
					  site_is_seen(site) ? site->stack : example->birth_stack)),
		  TEXT(cause->fate == FATE_KEPT ? "kept" : state), INTEGER(cause->objects),
		  INTEGER(cause->refs), INTEGER(cause->bytes), REAL(cause->certainty),
		  cell_id(site_rows_want(load, cause->runner_up)), INTEGER(example->id),
		  cell_id(cause->example_seq), site_stack_cell(load, annex ? annex->death_site : 0),
		  cell_id(stack_rows_want(load, site->input, fault_stack)), cell_id(cause->parent),
		  INTEGER(cause->is_consequence), cell_id(node_rows_want(load, cause->lost_node)),
		  TEXT(cause->holder));
}

static int causes_store(struct load *load)
{
	const struct blame *blame = &load->blame;
	struct table causes = { .db = load->db, .name = "causes" };
	struct table rings = { .db = load->db, .name = "rings" };

	for (uint32_t id = 1; id < blame->causes.count; id++) {
		const u32_vec *ring = &blame->causes.items[id].ring;

		cause_row_add(load, &causes, id);
		for (size_t i = 0; i < ring->count; i++) {
			const struct outstanding *link = &blame->outstanding.items[ring->items[i]];

			table_row(&rings, INTEGER(id), INTEGER(i + 1),
				  INTEGER(blame->subjects.items[link->holder].id),
				  TEXT(link->member),
				  INTEGER(blame->subjects.items[link->subject].id),
				  INTEGER(link->site));
		}
	}
	return table_close(&causes) | table_close(&rings);
}

/*
 * Healthy objects speak for a role if any has it. Faulty ones may have been paired for want of
 * better.
 */
static int releases_store(struct load *load)
{
	struct model *model = &load->blame.model;
	struct graph partners = { .vertices = { 0, model->roles.count } };
	struct table table = { .db = load->db, .name = "releases" };
	auto_map struct map done = { 0 };

	vec_for_each(affinity, &model->affinities) {
		uint32_t put = model->roles.items[affinity->put].site;
		float weight = affinity->paired[!model->roles.items[affinity->get].healthy];

		if (put && weight > 0)
			vec_push(&partners.arcs, { affinity->get, put, (uint32_t)weight });
	}
	graph_index(&partners);
	vec_for_each(cause, &load->blame.causes) {
		if (!cause->site || cause->kind > CAUSE_CYCLE ||
		    map_findnew(&done, cause->site)->value++)
			continue;

		uint32_t role = model_view(model, cause->site)->role;

		for (const struct arc *arc = graph_first(&partners, role);
		     arc < graph_end(&partners, role); arc++)
			table_row(&table, INTEGER(cause->site),
				  INTEGER(site_rows_want(load, arc->to)), INTEGER(arc->label));
	}
	graph_fini(&partners);
	return table_close(&table);
}

static uint64_t function_key(const struct model *model, uint32_t site)
{
	return key_mix(model_owner(model, site)->function, model_site(model, site)->type);
}

static uint64_t line_key(const struct model *model, uint32_t site)
{
	return key_pair(model_owner(model, site)->place, model_site(model, site)->type);
}

/*
 * A finding's totals depend on every site of its line. Its fingerprint depends on which other lines
 * its function has, so one site of each role is enough for those.
 */
static void neighbours_want(struct load *load)
{
	const struct model *model = &load->blame.model;
	auto_map struct map blamed = { 0 };
	auto_map struct map shown = { 0 };

	vec_for_each(cause, &load->blame.causes) {
		if (cause->site) {
			map_findnew(&blamed, function_key(model, cause->site))->value = 1;
			map_findnew(&blamed, line_key(model, cause->site))->value = 1;
		}
	}
	for (uint32_t id = 1; id < model->views.count; id++) {
		uint64_t role = key_pair(model_view(model, id)->role, model_site(model, id)->type);

		if (model_view(model, id)->role && model_site(model, id)->events &&
		    map_find(&blamed, function_key(model, id)) &&
		    (map_find(&blamed, line_key(model, id)) || !map_findnew(&shown, role)->value++))
			site_rows_want(load, id);
	}
}

int verdict_rows_store(struct load *load)
{
	neighbours_want(load);
	return objects_store(load) || outstanding_store(load) || globals_store(load) ||
			       causes_store(load) || releases_store(load)
		       ? -1
		       : 0;
}
