/* Tells a process what to patch in each of its modules, planning those that are new to the run. */
#include <signal.h>
#include <sys/stat.h>

#include "collector/plan/plan_cache.h"
#include "collector/recording/coverage.h"
#include "common/base/path.h"
#include "common/binary/die.h"
#include "common/binary/store.h"

/* NULL without debug info. */
static const char *build_directory(struct plan_source *source)
{
	Dwarf *dwarf = plan_source_open(source) ? binary_dwarf(source->binary) : NULL;
	Dwarf_Die root;
	Dwarf_CU *unit;

	if (!dwarf || dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, &root, NULL))
		return NULL;
	return die_string(&root, DW_AT_comp_dir) ?: "";
}

/*
 * All that is neither the system's nor installed is the user's code. An installed module is theirs
 * if it has debug info, and was built on this machine or lies where they work. -ffile-prefix-map
 * hides where it was built, but leaves a relative directory, which packaged tools seldom have.
 */
static bool is_own(const struct run *run, struct plan_source *source)
{
	if (path_is_of_system(source->path))
		return false;
	if (!path_is_installed(source->path, run->directory))
		return true;

	const char *built = build_directory(source), *command = run->command_path ?: "/";
	auto_free char *command_directory = xstrndup(command, lbasename(command) - command - 1);

	return built && (*built != '/' || !access(built, F_OK) ||
			 path_is_under(source->path, run->directory) ||
			 path_is_under(source->path, command_directory));
}

static char *mapped_path(uint32_t pid, uint64_t address)
{
	auto_free char *maps = xasprintf("/proc/%u/maps", pid);
	auto_free char *line = NULL;
	FILE *file = fopen(maps, "re");
	char *found = NULL;
	size_t capacity = 0;

	while (file && !found && getline(&line, &capacity, file) > 0)
		if (strtoull(line, NULL, 16) >= address && strchr(line, '/'))
			found = xstrndup(strchr(line, '/'), strcspn(strchr(line, '/'), "\n"));
	if (file)
		fclose(file);
	return found;
}

/* The places where the module may be found from here, best first. */
static char *candidate_path(const struct run_process *process, const char *name, uint64_t bias,
			    int attempt)
{
	if (attempt == 0 && *name == '/')
		return xstrdup(name);
	if (attempt == 0)
		return *name ? xasprintf("/proc/%u/cwd/%s", process->pid, name)
			     : xasprintf("/proc/%u/exe", process->pid);
	if (attempt == 1)
		return mapped_path(process->pid, bias);
	if (!strncmp(name, "/proc/self/", 11))
		return xasprintf("/proc/%u/%s", process->pid, name + 11);
	return xasprintf("/proc/%u/root/%s", process->pid, name);
}

static void module_record(struct run *run, struct run_module *module)
{
	vec_push(&run->modules, module);
	module->id = run->modules.count;
	record_begin(&run->output, module->flags);
	field_write_bytes(&run->output.record, module->build_id.bytes, module->build_id.size);
	record_string(&run->output, module->path);
	record_finish(&run->output, RECORD_MODULE);
	plan_register(run, module);
	if (!module->plan.image.count)
		return;
	module->plan_offset = channel_publish(run, &module->plan.image);
	if (!module->plan_offset)
		run_gap(run, NULL, GAP_CODE, true,
			"%s was not probed: the run has no room left for its plan", module->path);
	vec_fini(&module->plan.image);
}

static struct run_module *module_new(struct run *run, const char *path, const struct build_id *id,
				     uint64_t file_size, bool is_program)
{
	struct run_module module = { .path = realpath(path, NULL) ?: xstrdup(path),
				     .build_id = *id,
				     .file_size = file_size };
	struct plan_source source = { module.path, id, file_size, NULL };
	struct stat agent, self;

	module.is_agent = !strcmp(lbasename(path), lbasename(run->agent_path)) &&
			  !stat(run->agent_path, &agent) && !stat(path, &self) &&
			  agent.st_ino == self.st_ino;
	module.flags =
		(is_program ? MODULE_PROGRAM : 0) |
		(!module.is_agent && is_own(run, &source) ? MODULE_OWN | MODULE_EXAMINED : 0);

	bool is_subject =
		module.flags & MODULE_OWN || !strcmp(module.path, run->command_path ?: "");
	struct plan_request request = {
		.spec = &run->spec,
		.type_globs = &run->options->type_globs,
		.should_discover = run->options->should_discover && is_subject,
		.is_subject = is_subject,
		.is_system = module.is_agent || path_is_of_system(module.path),
	};
	bool is_planned = plan_obtain(&source, &request, &module.plan);

	binary_close(source.binary);
	if (!is_planned) {
		free(module.path);
		return NULL;
	}

	struct run_module *kept = XDUP(struct run_module, &module);

	module_record(run, kept);
	return kept;
}

/*
 * Each file is a module of its own. Two with one build-id may differ in whose they are and in their
 * debug info, as a program and its stripped copy do. Without a build-id, a hash names the module.
 */
static struct run_module *module_at(struct run *run, const char *path, struct build_id id,
				    bool is_program)
{
	struct stat status;

	if (!path || stat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;

	uint64_t id_key = hash_bytes(id.bytes, id.size, 0);
	uint64_t file_key = hash_bytes(&status.st_ctim, sizeof(status.st_ctim),
				       id_key ^ status.st_ino ^ status.st_dev << 32);
	struct run_module *module = map_find_pointer(&run->module_index, file_key);
	auto_elf_file struct elf_file file = { 0 };

	if (module || (!id.size && !elf_file_open(&file, path)))
		return module;
	module = module_new(run, path, id.size ? &id : &file.id, status.st_size, is_program);
	if (module)
		map_findnew(&run->module_index, file_key)->pointer = module;
	if (module && id.size)
		map_findnew(&run->module_index, id_key)->pointer = module;
	return module;
}

static struct run_module *module_findnew(struct run *run, const struct run_process *process,
					 const struct module_entry *entry, const char *name)
{
	struct build_id id = { .size = MIN(entry->id.size, BUILD_ID_MAX) };

	memcpy(id.bytes, entry->id.bytes, id.size);
	/* The kernel's vDSO has a name but no file. */
	if (!strncmp(name, "linux-vdso", 10))
		return NULL;

	/* A process is told of all its modules again at each dlopen. */
	uint64_t process_key = hash_bytes(id.bytes, id.size, process->id);
	struct run_module *module =
		id.size ? map_find_pointer(&run->module_index, process_key) : NULL;

	for (int attempt = 0; attempt < 3 && !module; attempt++) {
		auto_free char *path = candidate_path(process, name, entry->bias, attempt);

		module = module_at(run, path, id, !*name);
	}
	/* Its file is gone, but an earlier process had the same code. */
	if (!module && id.size)
		module = map_find_pointer(&run->module_index, hash_bytes(id.bytes, id.size, 0));
	if (module && id.size)
		map_findnew(&run->module_index, process_key)->pointer = module;
	if (!module)
		run_gap(run, process, GAP_CODE, true,
			"%.*s was not probed: its file cannot be read, or has been replaced since it was loaded",
			*name ? PATH_MAX : (int)strcspn(process->command, " "),
			*name ? name : process->command);
	return module;
}

/* What a module needs only once some process with it has something to track. */
static void module_prepare(struct run *run, struct run_module *module)
{
	struct plan_source source = { module->path, &module->build_id, module->file_size, NULL };
	auto_vec byte_vec table = { 0 };

	module->is_prepared = true;
	if (unwind_table_obtain(&source, &table))
		module->unwind_offset = channel_publish(run, &table);
	binary_close(source.binary);
	if (!module->unwind_offset)
		run_note(run, NULL, false,
			 "stacks stop at %s: its unwind table could not be loaded", module->path);
	if (!module->is_agent)
		store_save_binary(&module->build_id, module->path);
}

static void load_record(struct run *run, struct run_process *process,
			const struct run_module *module)
{
	vec_for_each(id, &process->ever_loaded)
		if (*id == module->id)
			return;
	if (module->is_agent)
		return;
	vec_push(&process->ever_loaded, module->id);
	record_write(&run->output, RECORD_LOAD, process->id, module->id);
}

void modules_answer(struct run *run, struct run_process *process, struct modules_message *message)
{
	uint32_t count = MIN(message->count, MAX_MODULES);
	auto_free struct run_module **found = XCNEWVEC(struct run_module *, count + 1);

	process->loaded.count = 0;
	for (uint32_t i = 0; i < count; i++) {
		const struct module_entry *entry = &message->entries[i];
		uint32_t offset = entry->path_offset % CHUNK_SIZE;
		auto_free char *name = xstrndup((const char *)message + offset,
						MIN(CHUNK_SIZE - offset, PATH_MAX));

		found[i] = module_findnew(run, process, entry, name);
		if (!found[i])
			continue;
		vec_push(&process->loaded, { found[i], entry->bias });
		process->is_tracking |= found[i]->starts_tracking;
		process->has_own_code |= found[i]->flags & MODULE_OWN;
		load_record(run, process, found[i]);
	}
	coverage_note_process(run, process);
	run->tracks_own_code |= process->is_tracking && process->has_own_code;
	/* Nothing of the program has run yet, and with --list nothing will. */
	if (run->options->should_list) {
		kill(run->child, SIGKILL);
		return;
	}
	message->is_tracking = process->is_tracking;
	for (uint32_t i = 0; i < count; i++) {
		struct module_entry *entry = &message->entries[i];

		if (!found[i])
			continue;
		if (process->is_tracking && !found[i]->is_prepared)
			module_prepare(run, found[i]);
		entry->module = found[i]->id;
		entry->extent = found[i]->plan.extent;
		entry->plan_offset = found[i]->plan_offset;
		entry->unwind_offset = found[i]->unwind_offset;
	}
}

void patch_failed(struct run *run, const struct run_process *process,
		  const struct patch_failed_message *message)
{
	static const char *const reasons[] = {
		[PATCH_DONE] = "the agent gave no reason",
		[PATCH_NO_ROOM] = "there is no free memory within reach of it",
		[PATCH_PROTECTED] = "the system forbids writing to code",
		[PATCH_DIFFERENT] =
			"its code differs from the file's where a probe belongs; is a breakpoint set there?",
		[PATCH_SHADOW_STACK] = "a probe needs to move a call, which shadow stacks forbid",
	};
	uint32_t module = message->module - 1;

	run_gap(run, process, GAP_CODE, true, "%s was not probed: %s",
		module < run->modules.count ? run->modules.items[module]->path : "a module",
		reasons[message->failure % ARRAY_SIZE(reasons)]);
}
