/* Finds who points at the objects that are left at exit, directly or through untracked memory. */
#pragma once

#include "collector/scan/allocation.h"

struct survivor {
	uint64_t object;
	struct extent extent;
	uint16_t type;
};

typedef VEC(struct survivor) survivor_vec;

/* SURVIVORS are by address, and do not overlap. The keys of TAGS stand for types. */
void pointers_record(struct remote *remote, const survivor_vec *survivors, const struct map *tags,
		     const u64_vec *thread_pointers);
