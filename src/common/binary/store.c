/*
 * The store is two directories: binaries/BUILD-ID/ with a binary's files, and cache/ with one file
 * per entry. Nothing is locked. A file appears whole, by rename, and whoever has opened it keeps it
 * through an eviction. A file's access time is its last use. A binary's files keep the binary's
 * modification time, which tells whether a source file has changed since the build.
 */
#include "common/binary/store.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/base/map.h"
#include "common/base/path.h"
#include "common/binary/sources.h"

enum {
	DEFAULT_LIMIT_MIB = 2048,
	USE_GRANULARITY_S = 600, /* a hit writes nothing if the last one was this recent */
};

struct entry {
	char *path;
	uint64_t size;
	uint64_t used_ns;
};

typedef VEC(struct entry) entry_vec;

static char *root;
static bool has_added;

static uint64_t size_limit(void)
{
	const char *setting = getenv("REFCNT_CACHE_MIB") ?: "";
	char *end;
	uint64_t mib = strtoull(setting, &end, 10);

	return (end == setting || *end ? DEFAULT_LIMIT_MIB : MIN(mib, UINT32_MAX)) << 20;
}

static void directory_make(char *path)
{
	char *slash = strrchr(path, '/');

	if (!mkdir(path, 0700) || errno != ENOENT || !slash || slash == path)
		return;
	*slash = '\0';
	directory_make(path);
	*slash = '/';
	mkdir(path, 0700);
}

/* Under `sudo -E`, a store made in the caller's home would be one that they can never use. */
static bool is_foreign_home(const char *home)
{
	struct stat status;

	return !geteuid() && !stat(home, &status) && status.st_uid;
}

/* Cached plans become code in the traced program, so nobody else may write here. */
static void root_open(void)
{
	const char *cache_home = getenv("XDG_CACHE_HOME");
	bool has_cache_home = cache_home && *cache_home == '/';
	const char *home = has_cache_home ? cache_home : getenv("HOME");
	struct stat status;

	if (!home || *home != '/')
		return;

	auto_free char *path = concat(home, has_cache_home ? "" : "/.cache", "/refcnt", NULL);

	if (stat(path, &status)) {
		if (is_foreign_home(home))
			return;
		directory_make(path);
		if (stat(path, &status))
			return;
	}
	if (S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	    (!(status.st_mode & 077) || !chmod(path, 0700)))
		root = take(path);
}

static char *path_in(const char *folder, const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, root_open);
	return root ? concat(root, "/", folder, "/", name, NULL) : NULL;
}

static void use_note(const char *path, const struct stat *status)
{
	static const struct timespec accessed_now[] = { { .tv_nsec = UTIME_NOW },
							{ .tv_nsec = UTIME_OMIT } };

	if (time(NULL) - status->st_atime > USE_GRANULARITY_S)
		utimensat(AT_FDCWD, path, accessed_now, 0);
}

/* Writing past RLIMIT_FSIZE would raise SIGXFSZ. */
static bool size_fits(size_t size)
{
	struct rlimit limit;

	return size <= size_limit() && !getrlimit(RLIMIT_FSIZE, &limit) && size <= limit.rlim_cur;
}

static void parent_make(const char *path)
{
	auto_free char *parent = xstrndup(path, lbasename(path) - path - 1);

	directory_make(parent);
}

/* MTIME may be NULL. */
static void file_replace(const char *path, const void *bytes, size_t size,
			 const struct timespec *mtime)
{
	auto_free char *temporary =
		xasprintf("%.*s.new-XXXXXX", (int)(lbasename(path) - path), path);
	struct timespec now = { .tv_nsec = UTIME_NOW };
	struct timespec times[] = { now, mtime ? *mtime : now };

	if (!size_fits(size))
		return;
	parent_make(path);

	auto_close int fd = mkostemp(temporary, O_CLOEXEC);
	size_t done = 0;

	if (fd < 0)
		return;
	has_added = true;
	for (ssize_t wrote = 1; wrote > 0 && done < size; done += MAX(wrote, 0))
		wrote = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
	if (done < size || futimens(fd, times) || rename(temporary, path))
		unlink(temporary);
}

char *store_binary_directory(const struct build_id *id)
{
	auto_free char *hex = build_id_format(id);

	return path_in("binaries", hex);
}

/* FILE's own mapping will not do: libelf edits its section headers when it decompresses DWARF. */
static void file_save(const char *name, const struct elf_file *file, void *directory)
{
	auto_free char *path = concat(directory, "/", name, NULL);
	auto_elf_file struct elf_file fresh = { 0 };
	size_t size = 0;

	if (!elf_file_open(&fresh, file->path) || !build_id_equal(&fresh.id, &file->id))
		return;

	const char *image = elf_rawfile(fresh.elf, &size);

	file_replace(path, image, size, &fresh.mtime);
}

/* Appends the whole file to BYTES. */
static bool file_load(const char *path, byte_vec *bytes, struct stat *status)
{
	auto_close int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;

	if (fd < 0 || fstat(fd, status) || !S_ISREG(status->st_mode))
		return false;
	vec_reserve(bytes, bytes->count + status->st_size + 1);
	if (read(fd, bytes->items + bytes->count, status->st_size) != status->st_size)
		return false;
	bytes->count += status->st_size;
	return true;
}

/* Whether the copy can stand for the original. Stripping keeps the build-id, hence the sizes. */
static bool copy_is_whole(const char *copy_path, const struct stat *original)
{
	struct stat copy;

	if (stat(copy_path, &copy))
		return false;
	use_note(copy_path, &copy);
	return copy.st_size >= original->st_size;
}

/*
 * Sources are saved once. But a file that was touched after the build is left out, and if the same
 * build is then made again, that vouches for it.
 */
static bool sources_are_due(const char *archive_path, const struct stat *original)
{
	auto_vec byte_vec archive = { 0 };
	struct stat saved;

	if (stat(archive_path, &saved))
		return true;
	return timespec_ns(&original->st_mtim) > timespec_ns(&saved.st_mtim) &&
	       file_load(archive_path, &archive, &saved) && sources_may_grow(&archive);
}

/* What was saved before stays as it is. */
static void sources_save(const char *archive_path, struct binary *binary,
			 const struct timespec *built)
{
	auto_vec byte_vec archive = { 0 };
	struct stat saved;

	file_load(archive_path, &archive, &saved);
	sources_gather(&archive, binary, timespec_ns(built));
	file_replace(archive_path, archive.items, archive.count, built);
}

void store_save_binary(const struct build_id *id, const char *path)
{
	auto_free char *directory = store_binary_directory(id);
	struct stat original;

	if (!directory)
		return;
	if (stat(path, &original))
		original = (struct stat){ 0 };

	auto_free char *copy_path = concat(directory, "/" STORED_BINARY, NULL);
	auto_free char *archive_path = concat(directory, "/" STORED_SOURCES, NULL);
	bool saves_binary = !copy_is_whole(copy_path, &original);
	bool saves_sources = !path_is_of_system(path) &&
			     (saves_binary || sources_are_due(archive_path, &original));
	struct binary *binary = saves_binary || saves_sources ? binary_open(path, NULL) : NULL;

	if (binary && build_id_equal(binary_id(binary), id)) {
		if (saves_binary)
			binary_each_file(binary, file_save, directory);
		if (saves_sources)
			sources_save(archive_path, binary, &original.st_mtim);
	}
	binary_close(binary);
}

bool store_read_sources(const char *build_id, byte_vec *archive)
{
	auto_free char *name = concat(build_id, "/" STORED_SOURCES, NULL);
	auto_free char *path = strchr(build_id, '/') ? NULL : path_in("binaries", name);
	struct stat status;

	return file_load(path, archive, &status);
}

/* FILE may have been found in a copy of another machine's store, and then has its sources beside
 * it. */
static void sources_load_beside(const char *name, const struct elf_file *file, void *archive)
{
	const char *found_name = lbasename(file->path);
	auto_free char *path =
		xasprintf("%.*s" STORED_SOURCES, (int)(found_name - file->path), file->path);
	struct stat status;

	if (!strcmp(name, STORED_BINARY) && !strcmp(found_name, STORED_BINARY))
		file_load(path, archive, &status);
}

bool store_read_sources_of(struct binary *binary, byte_vec *archive)
{
	auto_free char *hex = build_id_format(binary_id(binary));

	if (!store_read_sources(hex, archive))
		binary_each_file(binary, sources_load_beside, archive);
	return archive->count;
}

bool store_read(const char *name, byte_vec *bytes)
{
	auto_free char *path = path_in("cache", name);
	size_t start = bytes->count;
	struct stat status;
	uint64_t checksum;

	if (!file_load(path, bytes, &status))
		return false;
	bytes->count = start;
	if (status.st_size < (off_t)sizeof(checksum) || status.st_uid != geteuid())
		return false;

	size_t size = status.st_size - sizeof(checksum);

	memcpy(&checksum, bytes->items + start + size, sizeof(checksum));
	if (checksum != hash_bytes(bytes->items + start, size, hash_string(name, 0)))
		return false;
	bytes->count += size;
	use_note(path, &status);
	return true;
}

void store_write(const char *name, const void *bytes, size_t size)
{
	auto_free char *path = path_in("cache", name);
	auto_vec byte_vec contents = { 0 };
	uint64_t checksum = hash_bytes(bytes, size, hash_string(name, 0));

	if (!path)
		return;
	vec_reserve(&contents, size + sizeof(checksum));
	vec_append(&contents, bytes, size);
	vec_append(&contents, &checksum, sizeof(checksum));
	file_replace(path, contents.items, contents.count, NULL);
}

char *store_path(const char *name)
{
	char *path = path_in("cache", name);
	struct stat status;

	if (!path)
		return NULL;
	if (stat(path, &status)) {
		parent_make(path);
		has_added = true;
	} else {
		use_note(path, &status);
	}
	return path;
}

static FTS *walk_open(char *path)
{
	char *roots[] = { path, NULL };

	return fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
}

static void entries_list(char *folder, entry_vec *entries)
{
	FTS *walk = walk_open(folder);

	if (!walk)
		return;
	for (FTSENT *file; (file = fts_read(walk));) {
		if (file->fts_level == FTS_ROOTLEVEL + 1 && file->fts_info != FTS_DP)
			vec_push(entries, (struct entry){ .path = xstrdup(file->fts_path) });
		if (file->fts_info != FTS_F || !entries->count)
			continue;

		struct entry *entry = vec_last(entries);

		entry->size += file->fts_statp->st_size;
		entry->used_ns = MAX(entry->used_ns, timespec_ns(&file->fts_statp->st_atim));
	}
	fts_close(walk);
}

static void entry_remove(const struct entry *entry)
{
	FTS *walk = walk_open(entry->path);

	if (!walk)
		return;
	for (FTSENT *file; (file = fts_read(walk));)
		if (file->fts_info != FTS_D)
			remove(file->fts_path);
	fts_close(walk);
}

static int entry_compare_newest_first(const void *a, const void *b)
{
	return compare(((const struct entry *)b)->used_ns, ((const struct entry *)a)->used_ns);
}

/* Keeps the most recently used entries that fit in ROOM, and returns their size. */
static uint64_t folder_trim(const char *folder, uint64_t room)
{
	auto_free char *path = path_in(folder, "");
	auto_vec entry_vec entries = { 0 };
	uint64_t kept = 0;

	entries_list(path, &entries);
	vec_sort(&entries, entry_compare_newest_first);
	vec_for_each(entry, &entries) {
		if (kept + entry->size <= room)
			kept += entry->size;
		else
			entry_remove(entry);
		free(entry->path);
	}
	return kept;
}

/* A binary cannot be made again, so no cached result pushes one out. */
void store_trim(void)
{
	uint64_t limit = size_limit();

	if (has_added)
		folder_trim("cache", limit - folder_trim("binaries", limit / 4 * 3));
	has_added = false;
}
