/* The binaries that the run's processes have loaded. Each is planned once, however many load it. */
#pragma once

#include "collector/recording/process.h"
#include "collector/recording/request.h"
#include "collector/recording/segment.h"
#include "collector/recording/types.h"

struct run_module {
	uint32_t id; /* in the trace, from 1 */
	char *path;
	struct build_id build_id;
	uint64_t file_size;
	struct plan plan;
	uint64_t plan_offset, unwind_offset; /* in the channel; 0 until they are there */
	unsigned flags;			     /* enum module_flag */
	bool is_agent;
	bool starts_tracking; /* a process that loads it has something to track */
	bool is_prepared;     /* by module_table_prepare */
};

typedef VEC(struct run_module *) run_module_vec;

struct module_table;

struct module_table *module_table_new(const struct recording_request *request,
				      struct segment *segment, struct trace_writer *writer,
				      struct notes *notes, struct type_table *types);
void module_table_free(struct module_table *table);

/*
 * The module that PROCESS has loaded as ENTRY, which its loader calls NAME. A new one is planned
 * and recorded. NULL if it has no file that can be read, which is noted.
 */
struct run_module *module_table_findnew(struct module_table *table,
					const struct run_process *process,
					const struct module_entry *entry, const char *name);
/*
 * Publishes the module's unwind table and saves its binary for the analyzer, unless that is done.
 * Only a process that has something to track needs either.
 */
void module_table_prepare(struct module_table *table, struct run_module *module);
/* In the order of their ids. */
const run_module_vec *module_table_list(const struct module_table *table);
