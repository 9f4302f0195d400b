/* Plans and unwind tables, from the store if they are there and else from the binary. */
#pragma once

#include "collector/plan/plan.h"

/* A file that is opened only if it must be. */
struct plan_source {
	const char *path;
	const struct build_id *id;
	uint64_t file_size; /* stripping a file changes that, and not its build-id */
	struct binary *binary;
};

/* Each is false if the file is needed, and is not there or not the one with this id. */
bool plan_obtain(struct plan_source *source, const struct plan_request *request, struct plan *plan);
bool unwind_table_obtain(struct plan_source *source, byte_vec *table);
struct binary *plan_source_open(struct plan_source *source);
