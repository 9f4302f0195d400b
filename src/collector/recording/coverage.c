/*
 * "No leaks" must not be said of code that was never looked at. Two gaps can hide a whole program:
 * a module of the user's without debug info, and calls to a pair such as udev_ref and udev_unref
 * that nothing tracks.
 */
#include "collector/recording/coverage.h"

#include <ctype.h>

#include "common/base/path.h"

void coverage_note_process(struct notes *notes, const struct recording_request *request,
			   const struct run_process *process)
{
	if (!request->should_discover || !process->loaded.count ||
	    !(process->loaded.items[0].module->flags & MODULE_OWN))
		return;
	vec_for_each(loaded, &process->loaded) {
		const struct run_module *module = loaded->module;
		struct unchecked_note note = { GAP_DEBUG_INFO, BAR_NEVER, module->id,
					       module->path };

		if (!(module->flags & MODULE_OWN) && !module->is_agent &&
		    !module->plan.has_preset && !path_is_of_system(module->path))
			note_unchecked(
				notes, note,
				"%s: an installed library, with no debug info from a build of yours",
				lbasename(module->path));
	}
}

/* Whoever names a spec or a preset has said what to track, and may need no debug info for it. */
static void debug_info_note(struct notes *notes, const struct recording_request *request,
			    const struct run_module *module)
{
	struct unchecked_note note = { GAP_DEBUG_INFO,
				       request->has_named_spec ? BAR_NEVER : BAR_ALWAYS, module->id,
				       module->path };

	if (!module->plan.debug_obstacle || path_is_of_system(module->path) ||
	    (module->plan.has_preset && !(module->flags & MODULE_PROGRAM)))
		return;
	note_unchecked(notes, note, "%s: %s", lbasename(module->path), module->plan.debug_obstacle);
}

/* udev_device_new belongs to udev_device_ref and not to udev_ref, so the longest stem wins. */
static const struct plan_pair *pair_find(const struct map *pairs, const char *name)
{
	for (size_t stem = strlen(name); stem--;) {
		const struct plan_pair *pair =
			name[stem] == '_' || isupper((unsigned char)name[stem])
				? map_find_pointer(pairs, hash_bytes(name, stem, 0))
				: NULL;

		if (pair)
			return pair;
	}
	return NULL;
}

static void pair_note(struct notes *notes, const struct run_module *user,
		      const struct plan_pair *pair)
{
	if (pair && !pair->is_tracked)
		note_unchecked(
			notes,
			(struct unchecked_note){ GAP_FUNCTIONS, BAR_IF_IDLE, user->id, pair->get },
			"%s and %s", pair->get, pair->put);
}

static void untracked_note(struct notes *notes, const struct run_module *module,
			   const struct map *pairs)
{
	vec_for_each(pair, &module->plan.pairs)
		pair_note(notes, module, pair);
	vec_for_each(name, &module->plan.uses)
		pair_note(notes, module, pair_find(pairs, *name));
}

void coverage_finish(struct notes *notes, const struct recording_request *request,
		     const run_module_vec *modules)
{
	auto_map struct map pairs = { 0 };
	bool has_own = request->runs_own_script;

	vec_for_each(module, modules) {
		has_own |= (*module)->flags & MODULE_OWN;
		vec_for_each(pair, &(*module)->plan.pairs) {
			struct map_entry *entry =
				map_findnew(&pairs, hash_bytes(pair->get, pair->stem, 0));

			if (!entry->pointer || !pair->is_tracked)
				entry->pointer = pair;
		}
	}
	/* In a run without code of the user's, the command stands in for it. */
	vec_for_each(each, modules) {
		const struct run_module *module = *each;

		if (has_own ? module->flags & MODULE_OWN
			    : !strcmp(module->path, request->command_path)) {
			debug_info_note(notes, request, module);
			untracked_note(notes, module, &pairs);
		}
	}
}
