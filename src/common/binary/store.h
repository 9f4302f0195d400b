/*
 * What is kept between runs, under $XDG_CACHE_HOME/refcnt: copies of binaries and of their sources
 * by build-id, and cached results. It is private to the user, bounded in size, and safe under
 * concurrent runs.
 * A store that cannot be written costs time and symbols, never the run.
 */
#pragma once

#include "common/base/vec.h"
#include "common/binary/build_id.h"

struct binary;

/*
 * Keeps the binary at PATH if it has this ID, with its separate debug files and, unless it is the
 * system's, its source files. Cheap when they are kept already.
 */
void store_save_binary(const struct build_id *id, const char *path);
/* The malloc'd directory that holds, or would hold, the files kept for ID. NULL without a store. */
char *store_binary_directory(const struct build_id *id);
#define STORED_BINARY "binary"
#define STORED_DEBUG "debug"
#define STORED_SHARED_DEBUG "shared-debug"
#define STORED_SOURCES "sources"

/* Fills the empty ARCHIVE (see sources.h) with what was saved under BUILD_ID, in hex, if anything.
 */
bool store_read_sources(const char *build_id, byte_vec *archive);
/* The same for BINARY, which may also have been found in a copy of another machine's store. */
bool store_read_sources_of(struct binary *binary, byte_vec *archive);

/* Appends the cached entry NAME to BYTES. False if it is absent or damaged. */
bool store_read(const char *name, byte_vec *bytes);
/* Replaces the cached entry NAME atomically. */
void store_write(const char *name, const void *bytes, size_t size);
/*
 * The malloc'd path of the cached entry NAME, for a caller that opens it or renames a file to it
 * by itself. Counts as a use, and as an addition if it is absent. NULL without a store.
 */
char *store_path(const char *name);

/* Evicts what was used least recently. Does nothing unless this process added something. */
void store_trim(void);
