/* The execs that agents have announced, and whose new image has not said hello yet. */
#pragma once

#include "collector/recording/notes.h"
#include "collector/recording/process.h"
#include "collector/recording/segment.h"

struct exec_table;

/* DIRECTORY is where the user works. */
struct exec_table *exec_table_new(const struct segment *segment, struct notes *notes,
				  const char *directory);
void exec_table_free(struct exec_table *table);

/* Answers a MESSAGE_EXEC. PROCESS is the id in the trace of the one that sent it, or 0. */
void exec_table_announce(struct exec_table *table, uint32_t chunk, uint32_t process);
/* The system call has failed, and the old image runs on. */
void exec_table_cancel(struct exec_table *table, uint32_t chunk);
/* SENDER has said hello. Returns the serial of the process that announced its exec, or 0. */
uint32_t exec_table_complete(struct exec_table *table, struct identity sender);

bool exec_table_has(const struct exec_table *table, const struct run_process *process);
/* How many living processes are yet to say hello. */
size_t exec_table_count_awaited(const struct exec_table *table);
/* To be called now and then. Notes and forgets the execs whose process has ended in silence. */
void exec_table_expire(struct exec_table *table);
/* At the end of the run, notes those that are left. */
void exec_table_finish(struct exec_table *table);
