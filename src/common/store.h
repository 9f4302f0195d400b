/*
 * What is kept between runs, under $XDG_CACHE_HOME/refcnt: copies of binaries by build-id, and
 * cached results. It is private to the user, bounded in size, and safe under concurrent runs.
 * A store that cannot be written costs time and symbols, never the run.
 */
#pragma once

#include "common/build_id.h"
#include "common/vec.h"

/* Keeps the binary at PATH, and its separate debug files, if it has this ID. Cheap when kept. */
void store_save_binary(const struct build_id *id, const char *path);

/* Appends the cached entry NAME to BYTES. False if it is absent or damaged. */
bool store_read(const char *name, byte_vec *bytes);
/* Replaces the cached entry NAME atomically. */
void store_write(const char *name, const void *bytes, size_t size);

/* Evicts what was used least recently. Does nothing unless this process added something. */
void store_trim(void);
