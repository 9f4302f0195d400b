/*
 * A plan numbers its types from 1, so that it can be cached and used in any run. This table merges
 * them by name and by the place of the count, and gives each a number in the run. Agents find the
 * layout under that number in the channel.
 */
#include "collector/recording/types.h"

#include "common/base/map.h"

struct type_table {
	const struct spec *spec;
	struct channel *channel;
	struct trace_writer *writer;
	struct notes *notes;
	run_type_vec types;
	/*
	 * What modules have had: functions by function_key, and the spec's calls and files by
	 * address.
	 */
	struct map known;
};

struct type_table *type_table_new(const struct spec *spec, struct channel *channel,
				  struct trace_writer *writer, struct notes *notes)
{
	struct type_table *table = XNEW(struct type_table);

	*table = (struct type_table){ spec, channel, writer, notes };
	vec_resize(&table->types, 1);
	return table;
}

void type_table_free(struct type_table *table)
{
	if (!table)
		return;
	vec_fini(&table->types);
	map_fini(&table->known);
	free(table);
}

/* Adds KEY to what is known. Returns whether it is new. */
static bool table_learn(struct type_table *table, uint64_t key)
{
	return !map_findnew(&table->known, key)->value++;
}

static bool has_same_count(const struct probe_type *a, const struct probe_type *b)
{
	return a->count_offset == b->count_offset && a->count_width == b->count_width &&
	       a->count_shift == b->count_shift && a->count_bits == b->count_bits &&
	       a->count_bias == b->count_bias;
}

/* A module may have the constructor that a spec names, and know nothing of the type's count. */
static bool is_same_type(const struct run_type *known, const struct plan_type *type)
{
	if (known->plan->section != type->section || strcmp(known->plan->name, type->name) != 0)
		return false;
	if (type->section >= 0 && (!known->layout.count_width || !type->layout.count_width))
		return true;
	return has_same_count(&known->layout, &type->layout);
}

static const struct spec_file *file_of(const struct type_table *table, const struct spec_type *spec)
{
	vec_for_each(file, &table->spec->files)
		if (file->path == spec->file)
			return file;
	return NULL;
}

/* Helpers and deallocators that have a section to themselves are of type 0. */
static uint64_t function_key(uint32_t type, unsigned role, const char *name)
{
	return hash_string(name, (uint64_t)type << 8 | role);
}

static void function_record(struct type_table *table, uint32_t type, unsigned role,
			    const char *name)
{
	if (!table_learn(table, function_key(type, role, name)) || !role_is_in_trace(role))
		return;
	record_begin(table->writer, type, role);
	record_string(table->writer, name);
	record_finish(table->writer, RECORD_FUNCTION);
}

static void spec_record(struct type_table *table, const struct spec_type *spec, uint32_t type)
{
	const struct spec_file *file = file_of(table, spec);

	vec_for_each(call, &spec->calls)
		function_record(table, type, call->role, call->name);
	if (!table_learn(table, (uintptr_t)file) || !file->preset)
		return;

	auto_free char *text = spec_file_suppressions(file);

	if (text) {
		record_string(table->writer, file->preset);
		record_string(table->writer, text);
		record_finish(table->writer, RECORD_SUPPRESSIONS);
	}
}

/* Returns 0 if the run has too many. */
static uint32_t type_findnew(struct type_table *table, const struct plan_type *type)
{
	for (uint32_t id = table->types.count - 1; id; id--) {
		struct run_type *known = &table->types.items[id];

		if (!is_same_type(known, type))
			continue;
		if (!known->layout.count_width && type->layout.count_width)
			table->channel->types[id] = known->layout = type->layout;
		return id;
	}
	if (table->types.count == MAX_TYPES) {
		note_gap(
			table->notes, 0, GAP_TYPE, true,
			"more than %d types were found, and the rest are not tracked; choose with --type",
			MAX_TYPES - 1);
		return 0;
	}

	uint32_t id = table->types.count;
	const struct spec_type *spec =
		type->section < 0 ? NULL : &table->spec->types.items[type->section];

	vec_push(&table->types, { type, spec, type->layout });
	table->channel->types[id] = type->layout;
	record_begin(table->writer, type->layout.flags, (uint32_t)type->layout.count_offset,
		     type->layout.count_width, type->size);
	record_string(table->writer, type->name);
	record_string(table->writer, type->origin);
	record_finish(table->writer, RECORD_TYPE);
	if (spec)
		spec_record(table, spec, id);
	return id;
}

/* Replaces the plan's own type numbers in its probes with the run's, which are IDS. */
static void image_renumber(struct plan *plan, const u32_vec *ids)
{
	const struct plan_image *image = (const struct plan_image *)plan->image.items;
	struct probe *probes = (struct probe *)((char *)plan_items(image, image->code) +
						sizeof(struct trampoline_header));

	for (uint32_t i = 0; i < image->probe_count; i++)
		probes[i].type = ids->items[probes[i].type];
}

bool type_table_add_plan(struct type_table *table, struct plan *plan, uint32_t module)
{
	bool has_tracking = false;
	auto_vec u32_vec ids = { 0 };

	vec_push(&ids, 0);
	vec_for_each(type, &plan->types)
		vec_push(&ids, type_findnew(table, type));
	vec_for_each(function, &plan->functions) {
		const struct run_type *type = &table->types.items[ids.items[function->type]];

		if (function->call < 0)
			function_record(table, ids.items[function->type], function->role,
					function->name);
		else if (type->spec)
			table_learn(table, (uintptr_t)&type->spec->calls.items[function->call]);
	}
	vec_for_each(probe, &plan->probes) {
		record_begin(table->writer, module, probe->vaddr, ids.items[probe->type],
			     probe->action, probe->flags);
		record_string(table->writer, probe->function);
		record_finish(table->writer, RECORD_PROBE);
		has_tracking |= probe->type;
	}
	/*
	 * A count that only helper functions change has no probe of its own type, yet it is
	 * tracked.
	 */
	vec_for_each(type, &plan->types)
		has_tracking |= !(type->layout.flags & TYPE_PRESET);
	if (plan->image.count)
		image_renumber(plan, &ids);
	return has_tracking;
}

const run_type_vec *type_table_list(const struct type_table *table)
{
	return &table->types;
}

bool type_table_has_call(const struct type_table *table, const struct spec_call *call)
{
	return map_find(&table->known, (uintptr_t)call);
}

bool type_table_has_helper(const struct type_table *table, const struct spec_call *call)
{
	return map_find(&table->known, function_key(0, call->role, call->name));
}

bool type_table_uses_file(const struct type_table *table, const struct spec_file *file)
{
	return map_find(&table->known, (uintptr_t)file);
}
