/* One of the traces being analyzed, and how its ids map to those that all traces share. */
#pragma once

#include "analyzer/symbolize/symbolizer.h"

struct input {
	struct trace *trace;
	struct symbolizer *symbolizer;
	uint32_t id;
	uint32_t process_base, object_base, tracked_base; /* added to the trace's own ids */
	uint64_t events;
	u32_vec module_ids; /* by the trace's module id */
	u32_vec nodes;	    /* by the trace's stack id; 0 until it has been symbolized */
};
