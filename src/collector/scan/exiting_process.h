/* All that the scan knows of a process that is waiting at its exit, before it reads any memory. */
#pragma once

#include "collector/protocol/channel.h"
#include "common/trace/writer.h"

struct scan_module {
	uint32_t id; /* in the trace */
	const char *path;
	uint64_t bias;
	struct vaddr_range extent;
	struct vaddr_range data; /* its globals; empty if they are not to be searched */
};

struct scan_type {
	struct probe_type layout;
	uint32_t size;	       /* of an object; 0 if unknown */
	uint32_t kept_bit;     /* 1 + the number of the bit that marks an object as kept, or 0 */
	struct condition leaf; /* an object that meets it holds no other; IF_ALWAYS for no test */
};

struct exiting_process {
	uint32_t id; /* in the trace */
	int pidfd;   /* -1 if the system gives none */
	struct channel *channel;
	uint32_t chunk;		      /* in which its agent takes commands */
	struct exit_message *message; /* the contents of that chunk */
	VEC(struct scan_module) modules;
	VEC(struct scan_type) types; /* by their number in the trace, from 1 */
	struct trace_writer *writer; /* takes what the scan finds */
};
