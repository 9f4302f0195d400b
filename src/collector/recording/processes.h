/* Follows each traced process from its hello to its end. */
#pragma once

#include "collector/recording/child.h"
#include "collector/recording/events.h"
#include "collector/recording/execs.h"

typedef VEC(struct run_process *) run_process_vec;

struct process_table;

struct process_table *process_table_new(const struct segment *segment, struct trace_writer *writer,
					struct notes *notes, struct exec_table *execs,
					struct event_saver *saver, const struct child *child);
void process_table_free(struct process_table *table);

/*
 * Records a new process, and ends the image that it replaces. Returns it and sets *PARENT_FOUND,
 * which may be NULL. Returns NULL if SERIAL is not a new one.
 */
struct run_process *process_table_add(struct process_table *table, uint32_t serial,
				      const struct hello_message *hello,
				      const struct run_process **parent_found);
/* NULL if SERIAL is unknown. The process may have ended. */
struct run_process *process_table_find(const struct process_table *table, uint32_t serial);
/* Those that process_table_end has not had yet, oldest first. */
const run_process_vec *process_table_living(const struct process_table *table);
/* The latest image of the command itself, or NULL. */
const struct run_process *process_table_command(const struct process_table *table);

/* Those of the living that the kernel says have died, youngest first. The caller frees the list. */
run_process_vec process_table_find_dead(const struct process_table *table);
/*
 * Saves what PROCESS left in its chunks, and records how it ended: as it said itself, or else as
 * FALLBACK says. All that it posted must have been handled.
 */
void process_table_end(struct process_table *table, struct run_process *process,
		       enum ending fallback);
