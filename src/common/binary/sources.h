/* The source files of one build, packed into one block of bytes so that they can be kept. */
#pragma once

#include "common/binary/binary.h"

/*
 * Adds to ARCHIVE, which is empty or from an earlier call, those of BINARY's source files that are
 * still as they were compiled. Without a checksum, that is a file no newer than BUILT_NS.
 */
void sources_gather(byte_vec *archive, struct binary *binary, uint64_t built_ns);

/* Whether a file was left out for its time alone, so that a later BUILT_NS could add it. */
bool sources_may_grow(const byte_vec *archive);

/* The text of the file at PATH, and in SIZE its length. It lies in ARCHIVE. NULL if absent. */
const char *sources_find(const byte_vec *archive, const char *path, size_t *size);

/* The malloc'd path of NAME, from the line table of a unit that was compiled in DIRECTORY. */
char *source_path_make(const char *directory, const char *name);
