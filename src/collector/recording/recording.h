/* Records one run of a command. This is the way into this folder. */
#pragma once

#include "collector/recording/request.h"

struct recording_result {
	int failure; /* 0, or the exit status for why the command did not run, after reporting */
	int wait_status; /* the command's */
	bool has_trace;	 /* an agent started, so the file was written */
};

/* TRACE_PATH is NULL for --list, which prints its list instead. */
struct recording_result recording_run(const struct recording_request *request,
				      const char *trace_path);
