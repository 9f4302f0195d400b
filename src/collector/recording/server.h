/* The loop that answers the agents while the command runs. */
#pragma once

#include "collector/recording/modules.h"
#include "collector/recording/processes.h"

/* The parts to which messages go. The server owns none of them. */
struct server_parts {
	const struct recording_request *request;
	struct trace_writer *writer;
	struct segment *segment;
	struct child *child;
	struct notes *notes;
	struct type_table *types;
	struct module_table *modules;
	struct exec_table *execs;
	struct event_saver *saver;
	struct process_table *processes;
	struct stepper *stepper; /* NULL without --break */
};

/*
 * Serves until the command has ended, and the processes that outlive it have had their time. On
 * return every process has its end in the trace, and no agent waits any more.
 */
void server_run(const struct server_parts *parts);
