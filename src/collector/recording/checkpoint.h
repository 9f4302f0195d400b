/* --checkpoint: marks a point in time in a trace that is being recorded. */
#pragma once

#include "collector/recording/processes.h"

/* Asks the run that writes PATH for a mark, and waits for it. Returns 0, or -1 after reporting. */
int checkpoint_request(const char *path, const char *name);
/* Records the mark for each of the LIVING. */
void checkpoint_record(struct channel *channel, struct trace_writer *writer,
		       const run_process_vec *living, const struct checkpoint_message *message);
