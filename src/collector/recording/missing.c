/* A misspelt name would otherwise track nothing, and the run would look clean. */
#include "collector/recording/missing.h"

#include <fnmatch.h>

#include "common/base/text.h"

static const struct unchecked_note not_found = { GAP_TYPE, BAR_IF_IDLE };

static const struct run_type *type_of_section(const struct type_table *types,
					      const struct spec_type *spec)
{
	vec_for_each(type, type_table_list(types))
		if (type->spec == spec)
			return type;
	return NULL;
}

static bool was_found(const struct type_table *types, const struct spec_type *spec, unsigned role)
{
	vec_for_each(call, &spec->calls)
		if (call->role == role && type_table_has_call(types, call))
			return true;
	return false;
}

/*
 * A preset names the functions of many versions, so one that is missing is no news. But a type
 * without a count is seen only through its calls: if all its gets or all its puts are missing, then
 * events were lost.
 */
static void section_report(struct notes *notes, const struct type_table *types,
			   const struct spec_type *spec)
{
	const struct run_type *type = type_of_section(types, spec);
	bool is_preset = spec->layout.flags & TYPE_PRESET;

	vec_for_each(call, &spec->calls) {
		bool is_counting = call->role == ROLE_GET || call->role == ROLE_PUT;
		bool is_only_source = type && is_counting && !type->layout.count_width;

		if (type_table_has_call(types, call) || type_table_has_helper(types, call) ||
		    (is_preset && (!is_only_source || was_found(types, spec, call->role))))
			continue;

		auto_free char *text = xasprintf(
			"%s:%d: %s, the %s function of %s, was not found in any module", spec->file,
			call->line, call->name, role_name(call->role), spec->name);

		if (is_only_source && !was_found(types, spec, call->role))
			note_gap(notes, 0, GAP_TYPE, true, "%s", text);
		else if (type)
			note_gap(notes, 0, GAP_TYPE, false, "%s", text);
		else
			note_unchecked(notes, not_found, "%s", text);
	}
	if (!type && !is_preset && spec->record)
		note_unchecked(notes, not_found, "%s:%d: no module's debug info has struct %s",
			       spec->file, spec->count_line, spec->record);
}

static void glob_suggest(struct notes *notes, const run_module_vec *modules, const char *glob)
{
	auto_vec string_vec names = { 0 };

	vec_for_each(module, modules) {
		vec_for_each(type, &(*module)->plan.types)
			if (!fnmatch(glob, type->name, 0))
				return;
		vec_append(&names, (*module)->plan.passed_over.items,
			   (*module)->plan.passed_over.count);
	}

	const char *meant = nearest_word(glob, (const char *const *)names.items, names.count);

	if (meant)
		note_unchecked(notes, not_found, "--type %s: did you mean '%s'?", glob, meant);
}

void missing_report(struct notes *notes, const struct recording_request *request,
		    const struct type_table *types, const run_module_vec *modules)
{
	vec_for_each(glob, request->type_globs)
		glob_suggest(notes, modules, *glob);
	vec_for_each(spec, &request->spec->types)
		if (type_is_wanted(request->type_globs, spec->name))
			section_report(notes, types, spec);
	vec_for_each(file, &request->spec->files)
		if (file->preset && !file->is_automatic && !type_table_uses_file(types, file))
			note_unchecked(notes, not_found,
				       "preset %s was not used: no process loaded its library",
				       file->preset);
	if (type_table_list(types)->count <= 1 && request->type_globs->count)
		note_unchecked(notes, not_found,
			       "no reference counts were found in a type that --type matches");
}
