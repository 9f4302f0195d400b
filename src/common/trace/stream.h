/* What one stream of a process has defined so far. A stream serves one thread at a time. */
#pragma once

#include "common/trace/trace.h"

struct stream_site {
	uint64_t tag;
	uint32_t stack; /* trace stack */
	uint32_t tag_module;
	uint32_t class; /* 1 + the class of its objects, once the tracker has looked it up */
	int32_t delta;
	uint16_t type;
	uint16_t flags;	      /* enum site_flag */
	uint8_t action;	      /* enum action */
	bool is_plain_change; /* it has changed a count before, and needs nothing else done */
};

struct stream {
	VEC(struct stream_site) sites; /* from SITE_FIRST */
	u32_vec stacks;		       /* by node, from 1 */
	uint64_t holder;	       /* of the next event */
	uint32_t thread;
	uint32_t next_sequence;
};

/* Adds a block's definitions. False if they are malformed. */
bool stream_define(struct stream *stream, struct trace *trace, uint32_t process,
		   const uint8_t *definitions, size_t size);
void stream_fini(struct stream *stream);
