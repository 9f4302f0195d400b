/* Hands a process that waits at its exit to the scan, which records the objects that are left. */
#pragma once

#include "collector/recording/modules.h"

/* Serves the MESSAGE_EXIT in CHUNK to its end. For a PROCESS that is NULL, nothing is recorded. */
void exit_serve(const struct segment *segment, struct trace_writer *writer,
		const struct type_table *types, const struct run_process *process, uint32_t chunk);
