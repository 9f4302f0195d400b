/* Reads and replays a trace, and aborts if lifecycle.h breaks a promise. */
#pragma once

#undef NDEBUG
#include <assert.h>

#include "common/lifecycle/lifecycle.h"

static void event_check(void *context, struct object *object, const struct event *event)
{
	const struct lifecycle *lifecycle = context;

	assert(object->class < lifecycle->classes.count);
	assert(object->type < lifecycle->trace->types.count);
	assert(event->stack < lifecycle->trace->stacks.count);
	assert(object->user || event->op == OP_NEW || event->op == OP_FOUND);

	/* The sum of the deltas so far, kept odd so that it differs from a new object's 0. */
	object->user = (object->user | 1) + (uint64_t)event->delta * 2;
	assert((int64_t)object->user >> 1 == event->count);
}

/* False if PATH is no trace. */
static bool replay_checked(const char *path)
{
	struct trace *trace = trace_open(path);
	struct lifecycle lifecycle = { 0 };
	struct lifecycle_sink sink = { .context = &lifecycle, .event = event_check };

	if (!trace)
		return false;
	lifecycle_replay(&lifecycle, trace, &sink);
	lifecycle_fini(&lifecycle);
	trace_close(trace);
	return true;
}
