/* The names of source files, and their text as it was compiled. */
#include "analyzer/symbolize/module.h"

#include <ctype.h>

#include "common/binary/sources.h"
#include "common/binary/store.h"

struct source_file {
	const char **lines;
	size_t line_count;
};

static struct source_name source_name_make(struct symbolizer *symbolizer, const char *directory,
					   const char *name)
{
	auto_free char *path = source_path_make(directory, name);
	auto_free char *base = source_path_make(directory, ".");

	return (struct source_name){
		.file = intern(symbolizer,
			       path_is_under(path, base) ? path + strlen(base) + 1 : path),
		.path = intern(symbolizer, path),
	};
}

struct source_name source_name_findnew(struct module *module, Dwarf_Die *unit, const char *name)
{
	/* The second is libdw's word for file 0 before DWARF 5. */
	if (!name || !strcmp(name, "???"))
		return (struct source_name){ 0 };

	struct map_entry *entry = map_findnew(&module->source_names, (uintptr_t)name);

	if (!entry->pointer) {
		struct source_name made = source_name_make(module->symbolizer,
							   die_string(unit, DW_AT_comp_dir), name);

		entry->pointer = arena_copy(module->symbolizer, &made, sizeof(made));
	}
	return *(struct source_name *)entry->pointer;
}

struct source_name source_name_of(struct module *module, Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Die unit;

	return source_name_findnew(module, &unit, die_file_named_by(die, attribute, &unit));
}

static void lines_split(struct symbolizer *symbolizer, char *text, size_t size,
			struct source_file *file)
{
	auto_vec VEC(const char *) lines = { 0 };

	for (char *line = text, *next; line < text + size; line = next) {
		char *end = memchr(line, '\n', text + size - line) ?: text + size;

		next = end + 1;
		while (end > line && isspace((unsigned char)end[-1]))
			end--;
		*end = '\0';
		vec_push(&lines, line + strspn(line, " \t"));
	}
	file->lines = arena_copy(symbolizer, lines.items, lines.count * sizeof(char *));
	file->line_count = lines.count;
}

/*
 * The store has none for a trace from another machine or from release 0.1.0. The working tree then
 * stands in, as far as it passes the same checks.
 */
static const byte_vec *archive_findnew(struct module *module)
{
	struct symbolizer *symbolizer = module->symbolizer;
	struct map_entry *entry = map_findnew(&symbolizer->source_files, (uintptr_t)module);
	auto_vec byte_vec archive = { 0 };

	if (entry->pointer)
		return entry->pointer;

	/* A copy of the binary can be younger than the build, but the run cannot be older. */
	uint64_t built_ns = MIN(binary_mtime_ns(module->binary),
				symbolizer->trace->start_unix_ns ?: UINT64_MAX);

	if (!path_is_of_system(binary_path(module->binary)) &&
	    !store_read_sources_of(module->binary, &archive))
		sources_gather(&archive, module->binary, built_ns);

	byte_vec kept = { .items = arena_copy(symbolizer, archive.items, archive.count),
			  .count = archive.count };

	return entry->pointer = arena_copy(symbolizer, &kept, sizeof(kept));
}

/* PATH is interned. Two modules may have been built from different versions of one file. */
static const struct source_file *source_file_findnew(struct module *module, const char *path)
{
	struct symbolizer *symbolizer = module->symbolizer;
	const byte_vec *archive = archive_findnew(module);
	struct map_entry *entry =
		map_findnew(&symbolizer->source_files, hash_bytes(&path, sizeof(path), module->id));
	size_t size;

	if (!entry->pointer) {
		const char *text = sources_find(archive, path, &size);

		entry->pointer = arena_alloc(symbolizer, sizeof(struct source_file));
		if (text)
			lines_split(symbolizer,
				    memcpy(arena_alloc(symbolizer, size + 1), text, size), size,
				    entry->pointer);
	}
	return entry->pointer;
}

const char *symbolizer_source_line(struct symbolizer *symbolizer, uint32_t module,
				   const struct source_frame *frame)
{
	struct module *found = module_findnew(symbolizer, module);
	const struct source_file *file =
		found && frame->path ? source_file_findnew(found, frame->path) : NULL;

	if (!file || !frame->line || frame->line > file->line_count)
		return NULL;
	return intern(symbolizer, file->lines[frame->line - 1]);
}
