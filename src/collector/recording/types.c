/*
 * The types of the run. Modules are planned one by one, and a type that several share is one type.
 */
#include "collector/presets.h"
#include <fnmatch.h>

#include "collector/recording/coverage.h"

static bool has_same_count(const struct probe_type *a, const struct probe_type *b)
{
	return a->count_offset == b->count_offset && a->count_width == b->count_width &&
	       a->count_shift == b->count_shift && a->count_bits == b->count_bits &&
	       a->count_bias == b->count_bias;
}

/* A module may have a section's constructor and know nothing of its count. */
static bool is_same_type(const struct run_type *known, const struct plan_type *type)
{
	if (known->plan->section != type->section || strcmp(known->plan->name, type->name) != 0)
		return false;
	if (type->section >= 0 && (!known->layout.count_width || !type->layout.count_width))
		return true;
	return has_same_count(&known->layout, &type->layout);
}

static const struct spec_file *file_of(const struct run *run, const struct spec_type *spec)
{
	vec_for_each(file, &run->spec.files)
		if (file->path == spec->file)
			return file;
	return NULL;
}

/* Helpers and deallocators that have a section to themselves are of type 0. */
static uint64_t function_key(uint32_t type, unsigned role, const char *name)
{
	return hash_string(name, (uint64_t)type << 8 | role);
}

static void function_record(struct run *run, uint32_t type, unsigned role, const char *name)
{
	if (!run_is_first(run, function_key(type, role, name)) || role >= ROLE_COUNT)
		return;
	record_begin(&run->output, type, role);
	record_string(&run->output, name);
	record_finish(&run->output, RECORD_FUNCTION);
}

static void spec_record(struct run *run, const struct spec_type *spec, uint32_t type)
{
	const struct spec_file *file = file_of(run, spec);

	vec_for_each(call, &spec->calls)
		function_record(run, type, call->role, call->name);
	if (!run_is_first(run, (uintptr_t)file) || !file->preset)
		return;

	auto_free char *text = preset_suppressions(file);

	if (text) {
		record_string(&run->output, file->preset);
		record_string(&run->output, text);
		record_finish(&run->output, RECORD_SUPPRESSIONS);
	}
}

/* Returns 0 if the run has too many. */
static uint32_t type_findnew(struct run *run, const struct plan_type *type)
{
	vec_resize(&run->types, MAX(run->types.count, 1));
	for (uint32_t id = run->types.count - 1; id; id--) {
		struct run_type *known = &run->types.items[id];

		if (!is_same_type(known, type))
			continue;
		if (!known->layout.count_width && type->layout.count_width)
			run->channel->types[id] = known->layout = type->layout;
		return id;
	}
	if (run->types.count == MAX_TYPES) {
		run_gap(run, NULL, GAP_TYPE, true,
			"more than %d types were found, and the rest are not tracked; choose with --type",
			MAX_TYPES - 1);
		return 0;
	}

	uint32_t id = run->types.count;
	const struct spec_type *spec =
		type->section < 0 ? NULL : &run->spec.types.items[type->section];

	vec_push(&run->types, { type, spec, type->layout });
	run->channel->types[id] = type->layout;
	record_begin(&run->output, type->layout.flags, (uint32_t)type->layout.count_offset,
		     type->layout.count_width, type->size);
	record_string(&run->output, type->name);
	record_string(&run->output, type->origin);
	record_finish(&run->output, RECORD_TYPE);
	if (spec)
		spec_record(run, spec, id);
	return id;
}

static void image_number(struct run_module *module, const u32_vec *ids)
{
	const struct plan_image *image = (const struct plan_image *)module->plan.image.items;
	struct probe *probes = (struct probe *)((char *)plan_items(image, image->code) +
						sizeof(struct trampoline_header));

	for (uint32_t i = 0; i < image->probe_count; i++)
		probes[i].type = ids->items[probes[i].type];
}

void plan_register(struct run *run, struct run_module *module)
{
	const struct plan *plan = &module->plan;
	auto_vec u32_vec ids = { 0 };

	vec_push(&ids, 0);
	vec_for_each(type, &plan->types)
		vec_push(&ids, type_findnew(run, type));
	vec_for_each(function, &plan->functions) {
		const struct run_type *type = &run->types.items[ids.items[function->type]];

		if (function->call < 0)
			function_record(run, ids.items[function->type], function->role,
					function->name);
		else if (type->spec)
			run_is_first(run, (uintptr_t)&type->spec->calls.items[function->call]);
	}
	vec_for_each(probe, &plan->probes) {
		record_begin(&run->output, module->id, probe->vaddr, ids.items[probe->type],
			     probe->action, probe->flags);
		record_string(&run->output, probe->function);
		record_finish(&run->output, RECORD_PROBE);
		module->starts_tracking |= probe->type;
	}
	/* A count that only helpers change has none but weak probes. */
	vec_for_each(type, &plan->types)
		module->starts_tracking |= !(type->layout.flags & TYPE_PRESET);
	coverage_note_plan(run, module);
	if (plan->image.count)
		image_number(module, &ids);
}

static const struct run_type *type_of_section(const struct run *run, const struct spec_type *spec)
{
	vec_for_each(type, &run->types)
		if (type->spec == spec)
			return type;
	return NULL;
}

static bool was_found(const struct run *run, const struct spec_type *spec, unsigned role)
{
	vec_for_each(call, &spec->calls)
		if (call->role == role && map_find(&run->known, (uintptr_t)call))
			return true;
	return false;
}

/*
 * A preset names the functions of many versions, so only the lack of all gets or all puts is news.
 */
static void section_report(struct run *run, const struct spec_type *spec)
{
	const struct run_type *type = type_of_section(run, spec);
	bool is_preset = spec->layout.flags & TYPE_PRESET;

	vec_for_each(call, &spec->calls) {
		bool is_counting = call->role == ROLE_GET || call->role == ROLE_PUT;
		bool is_blind = type && is_counting && !type->layout.count_width;

		if (map_find(&run->known, (uintptr_t)call) ||
		    map_find(&run->known, function_key(0, call->role, call->name)) ||
		    (is_preset && (!is_blind || was_found(run, spec, call->role))))
			continue;

		auto_free char *text = xasprintf(
			"%s:%d: %s, the %s function of %s, was not found in any module", spec->file,
			call->line, call->name, role_name(call->role), spec->name);

		if (is_blind && !was_found(run, spec, call->role))
			run_gap(run, NULL, GAP_TYPE, true, "%s", text);
		else if (type)
			run_gap(run, NULL, GAP_TYPE, false, "%s", text);
		else
			coverage_note_missing(run, "%s", text);
	}
	if (!type && !is_preset && spec->record)
		coverage_note_missing(run, "%s:%d: no module's debug info has struct %s",
				      spec->file, spec->count_line, spec->record);
}

static void glob_suggest(struct run *run, const char *glob)
{
	auto_vec string_vec names = { 0 };

	vec_for_each(module, &run->modules) {
		vec_for_each(type, &(*module)->plan.types)
			if (!fnmatch(glob, type->name, 0))
				return;
		vec_append(&names, (*module)->plan.passed_over.items,
			   (*module)->plan.passed_over.count);
	}

	const char *meant = nearest_word(glob, (const char *const *)names.items, names.count);

	if (meant)
		coverage_note_missing(run, "--type %s: did you mean '%s'?", glob, meant);
}

void missing_report(struct run *run)
{
	vec_for_each(glob, &run->options->type_globs)
		glob_suggest(run, *glob);
	vec_for_each(spec, &run->spec.types)
		if (type_is_wanted(&run->options->type_globs, spec->name))
			section_report(run, spec);
	vec_for_each(file, &run->spec.files)
		if (file->preset && !file->is_automatic && !map_find(&run->known, (uintptr_t)file))
			coverage_note_missing(
				run, "preset %s was not used: no process loaded its library",
				file->preset);
	if (run->types.count <= 1 && run->options->type_globs.count)
		coverage_note_missing(
			run, "no reference counts were found in a type that --type matches");
	coverage_finish(run);
}
