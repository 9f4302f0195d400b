/*
 * A trace names a binary by its build-id, and the binary's DWARF may be in up to three files: the
 * binary itself, a separate debug file, and a file that dwz made of what several binaries share.
 * Each is looked for in a list of places, the cache first, and taken only if its id is the right
 *one. So a rebuilt program never lends its lines to an old trace.
 *
 * For /opt/app/libx.so with build-id ab12..., and the debug link libx.debug, the debug file may be:
 *
 *	the cache's copy
 *	/opt/app/libx.debug, /opt/app/.debug/libx.debug or /usr/lib/debug/opt/app/libx.debug
 *	/opt/app/libx.so.debug
 *	/usr/lib/debug/.build-id/ab/12....debug
 *	under each --debug-dir, and last on a debuginfod server if the user asked for that
 */
#include "common/binary/debug_search.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fts.h>
#include <stdarg.h>
#include <zlib.h>

#include "common/binary/store.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

enum wanted_file {
	NEED_CODE,
	NEED_SYMBOLS,
	NEED_ID_ONLY, /* dwz may leave nothing but strings in its file */
};

struct file_lookup {
	const struct binary_search *search;
	const struct build_id *id;
	enum wanted_file need;
	const char *name;      /* its file name, but for a suffix */
	const char *link_name; /* its file name by .gnu_debuglink, or NULL */
	bool by_checksum;      /* of the debug link, for a binary that has no build-id */
	GElf_Word checksum;
	struct elf_file *found;
};

static bool is_wanted(const struct file_lookup *lookup, const struct elf_file *file)
{
	if (lookup->by_checksum) {
		size_t size = 0;
		const char *image = elf_rawfile(file->elf, &size);

		if (crc32_z(0, (const Bytef *)image, size) != lookup->checksum)
			return false;
	} else if (!build_id_equal(&file->id, lookup->id)) {
		return false;
	}
	if (lookup->need == NEED_SYMBOLS)
		return elf_file_has_dwarf(file) || elf_file_section(file, ".symtab");
	return lookup->need == NEED_ID_ONLY || elf_file_section(file, ".text");
}

/* Keeps a file with symbols alone, but returns false so that the search for DWARF goes on. */
PRINTF_LIKE(2, 3) static bool try_path(const struct file_lookup *lookup, const char *format, ...)
{
	struct elf_file file;
	va_list args;

	va_start(args, format);
	auto_free char *path = xvasprintf(format, args);
	va_end(args);

	if (!elf_file_open(&file, path) || !is_wanted(lookup, &file)) {
		elf_file_close(&file);
		return false;
	}
	elf_file_close(lookup->found);
	*lookup->found = file;
	return lookup->need != NEED_SYMBOLS || elf_file_has_dwarf(&file);
}

static bool try_store(const struct file_lookup *lookup, const struct build_id *owner,
		      const char *name)
{
	auto_free char *directory = store_binary_directory(owner);

	return directory && try_path(lookup, "%s/%s", directory, name);
}

static bool try_build_id_tree(const struct file_lookup *lookup, const char *root)
{
	auto_free char *hex = build_id_format(lookup->id);

	return lookup->id->size > 1 &&
	       (try_path(lookup, "%s/.build-id/%.2s/%s.debug", root, hex, hex + 2) ||
		try_path(lookup, "%s/.build-id/%.2s/%s", root, hex, hex + 2));
}

/* --debug-dir may be a copy of another machine's cache, whose files have the STORED_ names. */
static bool is_likely_name(const struct file_lookup *lookup, const char *name)
{
	return !strncmp(name, lookup->name, strlen(lookup->name)) ||
	       (lookup->link_name && !strcmp(name, lookup->link_name)) ||
	       !strcmp(name, STORED_BINARY) || !strcmp(name, STORED_DEBUG) ||
	       !strcmp(name, STORED_SHARED_DEBUG);
}

static bool try_tree(const struct file_lookup *lookup, char *root)
{
	char *roots[] = { root, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	bool is_found = false;

	if (!walk)
		return false;
	for (FTSENT *entry; !is_found && (entry = fts_read(walk));)
		if (entry->fts_level == FTS_ROOTLEVEL || is_likely_name(lookup, entry->fts_name))
			is_found = try_path(lookup, "%s", entry->fts_path);
	fts_close(walk);
	return is_found;
}

/* The library is loaded only here, because it brings in curl and a TLS stack. */
static bool try_debuginfod(const struct file_lookup *lookup)
{
	static bool has_warned;
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);

	if (!library) {
		if (!has_warned)
			warn_user("cannot use debuginfod: %s", dlerror());
		has_warned = true;
		return false;
	}

	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	int (*find)(void *, const uint8_t *, int, char **) =
		dlsym(library, lookup->need == NEED_CODE ? "debuginfod_find_executable"
							 : "debuginfod_find_debuginfo");
	void *client = begin();
	auto_free char *path = NULL;

	if (!client)
		return false;

	auto_close int fd = find(client, lookup->id->bytes, lookup->id->size, &path);

	end(client);
	return fd >= 0 && try_path(lookup, "%s", path);
}

/* The places that do not depend on where the binary was. */
static bool try_elsewhere(const struct file_lookup *lookup)
{
	if (try_build_id_tree(lookup, SYSTEM_DEBUG_DIR))
		return true;
	vec_for_each(root, &lookup->search->debug_dirs)
		if (try_build_id_tree(lookup, *root) || try_tree(lookup, *root))
			return true;
	return lookup->search->debuginfod && !lookup->by_checksum && try_debuginfod(lookup);
}

bool search_binary(const struct binary_search *search, const struct build_id *id, const char *path,
		   struct elf_file *found)
{
	struct file_lookup lookup = {
		.search = search, .id = id, .name = lbasename(path), .found = found
	};

	if (try_store(&lookup, id, STORED_BINARY) || try_path(&lookup, "%s", path) ||
	    try_elsewhere(&lookup))
		return true;

	/* A debug file alone still gives names and lines. */
	lookup.need = NEED_SYMBOLS;
	return try_elsewhere(&lookup) || found->elf;
}

static char *directory_of(const char *path)
{
	auto_free char *real = lrealpath(path);

	return xasprintf("%.*s.", (int)(lbasename(real) - real), real);
}

static bool try_debug_link(const struct file_lookup *lookup, const char *path)
{
	auto_free char *directory = directory_of(path);
	const char *name = lookup->link_name;

	return name && (try_path(lookup, "%s/%s", directory, name) ||
			try_path(lookup, "%s/.debug/%s", directory, name) ||
			try_path(lookup, SYSTEM_DEBUG_DIR "/%s/%s", directory, name));
}

bool search_debug_file(const struct binary_search *search, const struct elf_file *binary,
		       const char *path, struct elf_file *found)
{
	struct file_lookup lookup = {
		.search = search,
		.id = &binary->id,
		.need = NEED_SYMBOLS,
		.name = lbasename(path),
		.by_checksum = !binary->has_build_id,
		.found = found,
	};

	lookup.link_name = dwelf_elf_gnu_debuglink(binary->elf, &lookup.checksum);
	if (lookup.by_checksum && !lookup.link_name)
		return false;
	/* PATH itself may have been replaced by the same build, unstripped. */
	return try_store(&lookup, &binary->id, STORED_DEBUG) || try_debug_link(&lookup, path) ||
	       (strcmp(path, binary->path) != 0 && try_path(&lookup, "%s", path)) ||
	       try_path(&lookup, "%s.debug", path) || try_elsewhere(&lookup) || found->elf;
}

bool search_shared_debug_file(const struct binary_search *search, const struct elf_file *binary,
			      const struct elf_file *debug, struct elf_file *found)
{
	/* The section is a path, a NUL and a build-id. */
	const Elf_Data *link = elf_getdata(elf_file_section(debug, ".gnu_debugaltlink"), NULL);
	const char *path = link ? link->d_buf : NULL;
	const char *path_end = path ? memchr(path, '\0', link->d_size) : NULL;

	if (!path_end)
		return false;

	struct build_id id = { .size = MIN(path + link->d_size - path_end - 1, BUILD_ID_MAX) };
	struct file_lookup lookup = {
		.search = search,
		.id = &id,
		.need = NEED_ID_ONLY,
		.name = lbasename(path),
		.found = found,
	};
	auto_free char *directory = directory_of(debug->path);

	memcpy(id.bytes, path_end + 1, id.size);
	return try_store(&lookup, &binary->id, STORED_SHARED_DEBUG) ||
	       try_path(&lookup, "%s/%s", *path == '/' ? "" : directory, path) ||
	       try_elsewhere(&lookup);
}
