/*
 * Loads kept in the store, so that a second query on a trace does not pay for the first again.
 * Nothing here reports an error: a cache that cannot be used only costs time.
 */
#pragma once

#include "analyzer/db/query.h"

/* Names the traces at PATHS as they are now, and this build of the analyzer. 0 if it cannot. */
uint64_t cache_key(const string_vec *paths);

/* Opens what was saved under KEY and CONTENTS, read-only. False if it is absent or stale. */
bool cache_open(struct database *database, const char *name, uint64_t key, uint64_t contents);
void cache_save(struct database *database, uint64_t key, uint64_t contents);
