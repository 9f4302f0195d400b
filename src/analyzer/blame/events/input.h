/* One of the traces being analyzed, and how its ids map to those that all traces share. */
#pragma once

#include "analyzer/symbolize/symbolizer.h"

struct trace_input {
	struct trace *trace;
	struct symbolizer *symbolizer;
	uint32_t id;
	uint32_t process_base, object_base, tracked_base; /* added to the trace's own ids */
	uint64_t events;
	u32_vec module_ids;	 /* by the trace's module id */
	u32_vec machine_frames;	 /* by the trace's stack id; 0 until it has been symbolized */
	struct program *program; /* the model's; NULL until its code is needed */
};

/* Whether MODULE is the C library or the loader. */
static inline bool module_is_runtime(const struct trace_module *module)
{
	return module->path && (!strncmp(lbasename(module->path), "libc.so", 7) ||
				!strncmp(lbasename(module->path), "ld-linux", 8));
}

static inline uint64_t key_pair(uint32_t a, uint32_t b)
{
	return (uint64_t)a << 32 | b;
}

/* One key from two. */
static inline uint64_t key_mix(uint64_t a, uint64_t b)
{
	__uint128_t product = (__uint128_t)(a ^ 0xa0761d6478bd642f) * (b ^ 0xe7037ed1a0b428db);

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}
