/*
 * A report quotes the line at fault. The working tree is a poor place to get it from: by the time
 * of the report the user may have edited the file, and line 86 is then another line. So the files
 * are copied when the binary is first traced, and only if they are still the ones compiled:
 *
 *   the line table has an MD5 sum for the file (clang)   its contents must have that sum
 *   it has none (gcc)                                    the file must be no newer than the binary
 *
 * An archive is one byte of flags and then, for each file, its path, a NUL, its size in four bytes
 * and its text. The headers of the system and the compiler are left out.
 */
#include "common/binary/sources.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/binary/die.h"
#include "common/binary/line_sums.h"

enum {
	SOURCE_MAX_SIZE = 64 << 20,
	ARCHIVE_MAX_SIZE = 256 << 20,
	ARCHIVE_MAY_GROW = 1, /* a flag */
};

/* libiberty has it, but does not install its header. */
void *md5_buffer(const char *bytes, size_t size, void *sum);

/* A file that some line table names. */
struct named_file {
	char *path;
	struct md5_sum sum;
	bool has_sum;
	bool is_unwanted; /* it is in the archive already, or two units saw different contents */
};

struct named_files {
	VEC(struct named_file) list;
	struct map index; /* hash of a path to its place in the list, plus 1 */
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

char *source_path_make(const char *directory, const char *name)
{
	/* A relative directory comes from -fdebug-prefix-map, and leads nowhere. */
	bool is_joined = *name != '/' && directory && *directory == '/';
	auto_free char *path = is_joined ? concat(directory, "/", name, NULL) : xstrdup(name);

	return path_tidy(path);
}

/* Steps *OFFSET over one file, and returns its path. NULL at the end, or where it is damaged. */
static const char *archive_next(const byte_vec *archive, size_t *offset, uint32_t *size)
{
	if (*offset >= archive->count)
		return NULL;

	const char *path = (const char *)archive->items + *offset;
	size_t size_offset = *offset + strnlen(path, archive->count - *offset) + 1;

	if (size_offset + sizeof(*size) > archive->count)
		return NULL;
	memcpy(size, archive->items + size_offset, sizeof(*size));
	*offset = size_offset + sizeof(*size) + *size;
	return *offset <= archive->count ? path : NULL;
}

const char *sources_find(const byte_vec *archive, const char *path, size_t *size)
{
	size_t offset = 1;
	uint32_t length;

	for (const char *name; (name = archive_next(archive, &offset, &length));) {
		if (strcmp(name, path) != 0)
			continue;
		*size = length;
		return (const char *)archive->items + offset - length;
	}
	return NULL;
}

bool sources_may_grow(const byte_vec *archive)
{
	return archive->count && archive->items[0] & ARCHIVE_MAY_GROW;
}

static struct named_file *named_file_findnew(struct named_files *files, const char *path)
{
	struct map_entry *entry = map_findnew(&files->index, hash_string(path, 0));

	if (!entry->value) {
		vec_push(&files->list, { .path = xstrdup(path) });
		entry->value = files->list.count;
	}
	return &files->list.items[entry->value - 1];
}

static void unit_files_list(struct named_files *files, Dwarf *dwarf, Dwarf_Die *unit)
{
	const char *directory = die_string(unit, DW_AT_comp_dir);
	auto_vec md5_sum_vec sums = { 0 };
	Dwarf_Files *table;
	size_t count;

	/* Reading a line table takes time, which a library that was built elsewhere is not worth.
	 */
	if ((directory && *directory == '/' && access(directory, F_OK) &&
	     access(die_name(unit) ?: "", F_OK)) ||
	    dwarf_getsrcfiles(unit, &table, &count))
		return;
	line_sums_read(dwarf, unit, &sums);
	for (size_t i = 0; i < count; i++) {
		auto_free char *path =
			source_path_make(directory, dwarf_filesrc(table, i, NULL, NULL) ?: "");
		struct named_file *file = named_file_findnew(files, path);

		if (i >= sums.count)
			continue;
		if (file->has_sum && memcmp(&file->sum, &sums.items[i], sizeof(file->sum)) != 0)
			file->is_unwanted = true;
		file->sum = sums.items[i];
		file->has_sum = true;
	}
}

static bool has_its_sum(const struct named_file *file, const char *text, size_t size)
{
	_Alignas(uint32_t) struct md5_sum sum;

	md5_buffer(text, size, &sum);
	return !memcmp(&sum, &file->sum, sizeof(sum));
}

static void file_append(byte_vec *archive, const struct named_file *file, uint64_t built_ns)
{
	struct stat status;

	/* Debug info can name anything, and opening a pipe or a device may block. */
	if (stat(file->path, &status) || !S_ISREG(status.st_mode) ||
	    status.st_size > SOURCE_MAX_SIZE || archive->count + status.st_size > ARCHIVE_MAX_SIZE)
		return;

	auto_close int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint32_t size = status.st_size;
	auto_free char *text = xmalloc(size + 1);

	/* The time is taken after the read, in case an editor is saving the file just now. */
	if (fd < 0 || read(fd, text, size + 1) != size || fstat(fd, &status))
		return;
	if (!file->has_sum && timespec_ns(&status.st_mtim) > built_ns) {
		archive->items[0] |= ARCHIVE_MAY_GROW;
	} else if (!file->has_sum || has_its_sum(file, text, size)) {
		vec_append(archive, file->path, strlen(file->path) + 1);
		vec_append(archive, &size, sizeof(size));
		vec_append(archive, text, size);
	}
}

void sources_gather(byte_vec *archive, struct binary *binary, uint64_t built_ns)
{
	Dwarf *dwarf = binary_dwarf(binary);
	struct named_files files = { 0 };
	size_t offset = 1, end = 1;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint32_t size;

	for (const char *path; (path = archive_next(archive, &offset, &size)); end = offset)
		named_file_findnew(&files, path)->is_unwanted = true;
	vec_resize(archive, end);
	archive->items[0] = 0;
	while (dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
		if (die.addr)
			unit_files_list(&files, dwarf, &die);
	vec_for_each(file, &files.list) {
		if (!file->is_unwanted && *file->path == '/' && !path_is_system_header(file->path))
			file_append(archive, file, built_ns);
		free(file->path);
	}
	vec_fini(&files.list);
	map_fini(&files.index);
}
