/* The names of source files, and their text. */
#include "analyzer/symbolize/module.h"

#include <ctype.h>
#include <sys/stat.h>

enum {
	SOURCE_MAX_SIZE = 64 << 20
};

struct source_file {
	const char **lines;
	size_t line_count;
	uint64_t mtime_ns;
};

/* Drops "." and resolves "..", by the text alone: the directories may be gone. */
static char *path_tidy(const char *path)
{
	char *tidy = xcalloc(strlen(path) + 2, 1), *end = tidy;
	size_t removable = 0;

	for (const char *part = path; *(part += strspn(part, "/"));) {
		size_t length = strcspn(part, "/");
		bool is_up = length == 2 && !strncmp(part, "..", 2);

		if (is_up && removable) {
			end = memrchr(tidy, '/', end - tidy) ?: tidy;
			removable--;
		} else if (length != 1 || *part != '.') {
			if (end != tidy || *path == '/')
				*end++ = '/';
			end = mempcpy(end, part, length);
			removable += !is_up;
		}
		part += length;
	}
	*end = '\0';
	return tidy;
}

static struct source_name source_name_make(struct symbolizer *symbolizer, const char *directory,
					   const char *name)
{
	/* A relative directory comes from -fdebug-prefix-map, and leads nowhere. */
	bool has_directory = directory && *directory == '/';
	auto_free char *joined =
		*name != '/' && has_directory ? concat(directory, "/", name, NULL) : xstrdup(name);
	auto_free char *path = path_tidy(joined);
	auto_free char *base = path_tidy(has_directory ? directory : "");
	size_t length = strlen(base);
	bool is_inside = length && !strncmp(path, base, length) && path[length] == '/';

	return (struct source_name){
		.file = intern(symbolizer, is_inside ? path + length + 1 : path),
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

static void source_file_read(struct symbolizer *symbolizer, const char *path,
			     struct source_file *file)
{
	struct stat status;
	size_t size;

	if (*path != '/' || stat(path, &status) || !S_ISREG(status.st_mode) ||
	    status.st_size > SOURCE_MAX_SIZE || access(path, R_OK))
		return;

	auto_free char *text = file_read(path, SOURCE_MAX_SIZE, &size);

	file->mtime_ns = timespec_ns(&status.st_mtim);
	if (text)
		lines_split(symbolizer, arena_copy(symbolizer, text, size + 1), size, file);
}

static const struct source_file *source_file_findnew(struct symbolizer *symbolizer,
						     const char *path)
{
	struct map_entry *entry = map_findnew(&symbolizer->source_files, (uintptr_t)path);

	if (!entry->pointer) {
		entry->pointer = arena_alloc(symbolizer, sizeof(struct source_file));
		source_file_read(symbolizer, path, entry->pointer);
	}
	return entry->pointer;
}

const char *symbolizer_current_line(struct symbolizer *symbolizer, const char *path, uint32_t line)
{
	const struct source_file *file = path ? source_file_findnew(symbolizer, path) : NULL;

	return file && line && line <= file->line_count ? file->lines[line - 1] : NULL;
}

const char *symbolizer_source_line(struct symbolizer *symbolizer, uint32_t module,
				   const struct source_frame *frame)
{
	struct module *found = module_findnew(symbolizer, module);

	if (!found || !frame->path)
		return NULL;

	/* A copy of the binary can be younger than the build, but the run cannot be older. */
	uint64_t built_ns =
		MIN(binary_mtime_ns(found->binary), symbolizer->trace->start_unix_ns ?: UINT64_MAX);

	if (source_file_findnew(symbolizer, frame->path)->mtime_ns > built_ns)
		return NULL;
	return intern(symbolizer, symbolizer_current_line(symbolizer, frame->path, frame->line));
}
