#include "collector/recording/coverage.h"

#include <ctype.h>
#include <stdarg.h>

#include "common/base/path.h"

struct gap_note {
	enum gap gap;
	enum bar bar;
	const struct run_module *module; /* or NULL */
	const char *subject;		 /* what an `unchecked:` rule must match to accept it */
};

/* The report has these notes, so only one that is sure to cost the verdict is printed now. */
PRINTF_LIKE(3, 4)
static void gap_record(struct run *run, struct gap_note note, const char *format, ...)
{
	uint32_t module = note.module ? note.module->id : 0;
	va_list args;

	va_start(args, format);
	auto_free char *text = xvasprintf(format, args);
	va_end(args);

	if (!run_is_first(run, hash_string(text, module)))
		return;
	if (note.bar == BAR_ALWAYS || !note.module)
		warn_user("%s", text);
	record_begin(&run->output, 0, false);
	record_string(&run->output, text);
	record_begin(&run->output, note.gap, note.bar, module);
	record_string(&run->output, note.subject ?: "");
	record_finish(&run->output, RECORD_NOTE);
}

void coverage_note_missing(struct run *run, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	auto_free char *text = xvasprintf(format, args);
	va_end(args);

	gap_record(run, (struct gap_note){ GAP_TYPE, BAR_IF_IDLE }, "%s", text);
}

void coverage_note_plan(struct run *run, const struct run_module *module)
{
	const char *name = lbasename(module->path);

	vec_for_each(note, &module->plan.notes) {
		struct gap_note gap = { note->gap, note->gap == GAP_COUNT ? BAR_IF_IDLE : BAR_NEVER,
					module, module->path };

		if (note->is_loss || note->gap == GAP_NONE || note->gap == GAP_CODE)
			run_gap(run, NULL, note->gap, note->is_loss, "%s: %s", name, note->text);
		else
			gap_record(run, gap, "%s: %s", name, note->text);
	}
}

void coverage_note_process(struct run *run, const struct run_process *process)
{
	if (!run->options->should_discover || !process->loaded.count ||
	    !(process->loaded.items[0].module->flags & MODULE_OWN))
		return;
	vec_for_each(loaded, &process->loaded) {
		const struct run_module *module = loaded->module;
		struct gap_note note = { GAP_DEBUG_INFO, BAR_NEVER, module, module->path };

		if (!(module->flags & MODULE_OWN) && !module->is_agent &&
		    !module->plan.has_preset && !path_is_of_system(module->path))
			gap_record(
				run, note,
				"%s: an installed library, with no debug info from a build of yours",
				lbasename(module->path));
	}
}

/* Whoever names a spec or a preset has said what to track, and may need no debug info for it. */
static void debug_info_note(struct run *run, const struct run_module *module)
{
	const struct options *options = run->options;
	bool is_chosen = options->specs.count || options->presets.count;
	struct gap_note note = { GAP_DEBUG_INFO, is_chosen ? BAR_NEVER : BAR_ALWAYS, module,
				 module->path };

	if (!module->plan.debug_obstacle || path_is_of_system(module->path) ||
	    (module->plan.has_preset && !(module->flags & MODULE_PROGRAM)))
		return;
	gap_record(run, note, "%s: %s", lbasename(module->path), module->plan.debug_obstacle);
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

static void pair_note(struct run *run, const struct run_module *user, const struct plan_pair *pair)
{
	if (pair && !pair->is_tracked)
		gap_record(run, (struct gap_note){ GAP_FUNCTIONS, BAR_IF_IDLE, user, pair->get },
			   "%s and %s", pair->get, pair->put);
}

static void untracked_note(struct run *run, const struct run_module *module,
			   const struct map *pairs)
{
	vec_for_each(pair, &module->plan.pairs)
		pair_note(run, module, pair);
	vec_for_each(name, &module->plan.uses)
		pair_note(run, module, pair_find(pairs, *name));
}

void coverage_finish(struct run *run)
{
	auto_map struct map pairs = { 0 };
	bool has_own = false;

	vec_for_each(module, &run->modules) {
		has_own |= (*module)->flags & MODULE_OWN;
		vec_for_each(pair, &(*module)->plan.pairs) {
			struct map_entry *entry =
				map_findnew(&pairs, hash_bytes(pair->get, pair->stem, 0));

			if (!entry->pointer || !pair->is_tracked)
				entry->pointer = pair;
		}
	}
	/* In a run without code of the user's, the command stands in for it. */
	vec_for_each(each, &run->modules) {
		const struct run_module *module = *each;

		if (has_own ? module->flags & MODULE_OWN
			    : !strcmp(module->path, run->command_path ?: "")) {
			debug_info_note(run, module);
			untracked_note(run, module, &pairs);
		}
	}
}
