/*
 * An agent names a module by its build-id and by the loader's name for it. This file finds the file
 * that has that build-id, decides whether it is the user's code, and has it planned. The plan is
 * copied into the channel once, and every process that loads the module reads it there.
 */
#include "collector/recording/modules.h"

#include <sys/stat.h>

#include "collector/plan/plan_cache.h"
#include "common/base/map.h"
#include "common/base/path.h"
#include "common/binary/die.h"
#include "common/binary/store.h"

struct module_table {
	const struct recording_request *request;
	struct segment *segment;
	struct trace_writer *writer;
	struct notes *notes;
	struct type_table *types;
	run_module_vec modules;
	/* By three kinds of hash: of a build-id with a file, with a process, and alone. */
	struct map index;
};

struct module_table *module_table_new(const struct recording_request *request,
				      struct segment *segment, struct trace_writer *writer,
				      struct notes *notes, struct type_table *types)
{
	struct module_table *table = XNEW(struct module_table);

	*table = (struct module_table){ request, segment, writer, notes, types };
	return table;
}

void module_table_free(struct module_table *table)
{
	if (!table)
		return;
	vec_for_each(module, &table->modules) {
		plan_fini(&(*module)->plan);
		free((*module)->path);
		free(*module);
	}
	vec_fini(&table->modules);
	map_fini(&table->index);
	free(table);
}

/* Where the module was compiled. NULL without debug info. */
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
static bool is_own(const struct recording_request *request, struct plan_source *source)
{
	if (path_is_of_system(source->path))
		return false;
	if (!path_is_installed(source->path, request->directory))
		return true;

	const char *built = build_directory(source),
		   *command = *request->command_path ? request->command_path : "/";
	auto_free char *command_directory = xstrndup(command, lbasename(command) - command - 1);

	return built && (*built != '/' || !access(built, F_OK) ||
			 path_is_under(source->path, request->directory) ||
			 path_is_under(source->path, command_directory));
}

/* The file of the first mapping at or above ADDRESS in process PID, malloc'd, or NULL. */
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

/*
 * The loader's NAME for a module may be relative, empty for the program, or inside a chroot. Each
 * ATTEMPT gives another path by which this process may reach the file.
 */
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

static void plan_notes_record(struct notes *notes, const struct run_module *module)
{
	const char *name = lbasename(module->path);

	vec_for_each(note, &module->plan.notes) {
		struct unchecked_note gap = { note->gap,
					      note->gap == GAP_COUNT ? BAR_IF_IDLE : BAR_NEVER,
					      module->id, module->path };

		if (note->is_loss || note->gap == GAP_NONE || note->gap == GAP_CODE)
			note_gap(notes, 0, note->gap, note->is_loss, "%s: %s", name, note->text);
		else
			note_unchecked(notes, gap, "%s: %s", name, note->text);
	}
}

static void module_record(struct module_table *table, struct run_module *module)
{
	vec_push(&table->modules, module);
	module->id = table->modules.count;
	record_begin(table->writer, module->flags);
	field_write_bytes(&table->writer->record, module->build_id.bytes, module->build_id.size);
	record_string(table->writer, module->path);
	record_finish(table->writer, RECORD_MODULE);
	module->starts_tracking = type_table_add_plan(table->types, &module->plan, module->id);
	plan_notes_record(table->notes, module);
	if (!module->plan.image.count)
		return;
	module->plan_offset = segment_publish(table->segment, &module->plan.image);
	if (!module->plan_offset)
		note_gap(table->notes, 0, GAP_CODE, true,
			 "%s was not probed: the run has no room left for its plan", module->path);
	vec_fini(&module->plan.image);
}

static struct run_module *module_new(struct module_table *table, const char *path,
				     const struct build_id *id, uint64_t file_size, bool is_program)
{
	struct run_module module = { .path = realpath(path, NULL) ?: xstrdup(path),
				     .build_id = *id,
				     .file_size = file_size };
	struct plan_source source = { module.path, id, file_size, NULL };
	struct stat agent, self;

	module.is_agent = !strcmp(lbasename(path), lbasename(table->request->agent_path)) &&
			  !stat(table->request->agent_path, &agent) && !stat(path, &self) &&
			  agent.st_ino == self.st_ino;
	module.flags =
		(is_program ? MODULE_PROGRAM : 0) |
		(!module.is_agent && is_own(table->request, &source) ? MODULE_OWN | MODULE_EXAMINED
								     : 0);
	/* A script has no module, so its interpreter shows that the user's code has run. */
	if (is_program && !table->modules.count && table->request->runs_own_script)
		module.flags |= MODULE_EXAMINED;

	bool is_subject =
		module.flags & MODULE_OWN || !strcmp(module.path, table->request->command_path);
	struct plan_request request = {
		.spec = table->request->spec,
		.type_globs = table->request->type_globs,
		.should_discover = table->request->should_discover && is_subject,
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

	module_record(table, kept);
	return kept;
}

/*
 * Each file is a module of its own. Two with one build-id may differ in whose they are and in their
 * debug info, as a program and its stripped copy do. Without a build-id, a hash names the module.
 */
static struct run_module *module_at(struct module_table *table, const char *path,
				    struct build_id id, bool is_program)
{
	struct stat status;

	if (!path || stat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;

	uint64_t id_key = hash_bytes(id.bytes, id.size, 0);
	uint64_t file_key = hash_bytes(&status.st_ctim, sizeof(status.st_ctim),
				       id_key ^ status.st_ino ^ status.st_dev << 32);
	struct run_module *module = map_find_pointer(&table->index, file_key);
	auto_elf_file struct elf_file file = { 0 };

	if (module || (!id.size && !elf_file_open(&file, path)))
		return module;
	module = module_new(table, path, id.size ? &id : &file.id, status.st_size, is_program);
	if (module)
		map_findnew(&table->index, file_key)->pointer = module;
	if (module && id.size)
		map_findnew(&table->index, id_key)->pointer = module;
	return module;
}

struct run_module *module_table_findnew(struct module_table *table,
					const struct run_process *process,
					const struct module_entry *entry, const char *name)
{
	struct build_id id = { .size = MIN(entry->id.size, BUILD_ID_MAX) };

	memcpy(id.bytes, entry->id.bytes, id.size);
	/* The kernel's vDSO has a name but no file. */
	if (!strncmp(name, "linux-vdso", 10))
		return NULL;

	/* A process is told of all its modules again at each dlopen. */
	uint64_t process_key = hash_bytes(id.bytes, id.size, process->id);
	struct run_module *module = id.size ? map_find_pointer(&table->index, process_key) : NULL;

	for (int attempt = 0; attempt < 3 && !module; attempt++) {
		auto_free char *path = candidate_path(process, name, entry->bias, attempt);

		module = module_at(table, path, id, !*name);
	}
	/* Its file is gone, but an earlier process had the same code. */
	if (!module && id.size)
		module = map_find_pointer(&table->index, hash_bytes(id.bytes, id.size, 0));
	if (module && id.size)
		map_findnew(&table->index, process_key)->pointer = module;
	if (!module)
		note_gap(
			table->notes, process->id, GAP_CODE, true,
			"%.*s was not probed: its file cannot be read, or has been replaced since it was loaded",
			*name ? PATH_MAX : (int)strcspn(process->command, " "),
			*name ? name : process->command);
	return module;
}

void module_table_prepare(struct module_table *table, struct run_module *module)
{
	struct plan_source source = { module->path, &module->build_id, module->file_size, NULL };
	auto_vec byte_vec rules = { 0 };

	if (module->is_prepared)
		return;
	module->is_prepared = true;
	if (unwind_table_obtain(&source, &rules))
		module->unwind_offset = segment_publish(table->segment, &rules);
	binary_close(source.binary);
	if (!module->unwind_offset)
		note_gap(table->notes, 0, GAP_NONE, false,
			 "stacks stop at %s: its unwind table could not be loaded", module->path);
	if (!module->is_agent)
		store_save_binary(&module->build_id, module->path);
}

const run_module_vec *module_table_list(const struct module_table *table)
{
	return &table->modules;
}
