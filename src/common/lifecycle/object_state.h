/*
 * The steps of an object's life. Each keeps the totals of its class and tells the sink.
 * tracker.c decides which step a row means.
 */
#pragma once

#include "common/lifecycle/tracker.h"

enum {
	/*
	 * The count that is now in `size` was stored here. It is 0 or large, so it may be clearing
	 * or poison, and was a birth only if a get or put finds it there.
	 */
	OBJECT_LATENT = OBJECT_PRIVATE_FLAGS,
	OBJECT_FAULTED = OBJECT_PRIVATE_FLAGS << 1, /* later faults follow from the first */
	OBJECT_INHERITED = OBJECT_PRIVATE_FLAGS << 2,
	OBJECT_RETURNED = OBJECT_PRIVATE_FLAGS << 3, /* by a constructor */
	OBJECT_FREE_GUESSED = OBJECT_PRIVATE_FLAGS << 4,
	OBJECT_UNWANTED = OBJECT_PRIVATE_FLAGS << 5,
	OBJECT_LEFT_AT_ONE = OBJECT_PRIVATE_FLAGS << 6, /* its last put may have stored nothing */
	OBJECT_DEALLOCATED = OBJECT_PRIVATE_FLAGS << 7, /* its memory went back to the allocator */
	OBJECT_DEAD = OBJECT_FREED | OBJECT_FELL_TO_ZERO,
};

enum {
	SLAB_OBJECTS = 1024,
	CACHE_LINE = 64,
};

_Static_assert(sizeof(struct object) == CACHE_LINE, "an event touches one line of its object");

static inline struct trace_process *tracker_process(const struct tracker *tracker)
{
	return &tracker->lifecycle->trace->processes.items[tracker->process];
}

static inline bool object_is_alive(const struct object *object)
{
	return object && !(object->flags & OBJECT_DEAD);
}

static inline uint64_t object_key(uint64_t address, uint32_t type)
{
	return address ^ (uint64_t)type << 48;
}

static inline struct type_conduct *object_conduct(const struct tracker *tracker,
						  const struct object *object)
{
	return &tracker->lifecycle->conduct[object->type];
}

/* Whether STACK lies in the call, from the same place, of the innermost function of OTHER. */
static inline bool is_in_call_of(const struct tracker *tracker, uint32_t stack, uint32_t other)
{
	const struct trace_stack *stacks = tracker->lifecycle->trace->stacks.items;
	uint32_t caller = stacks[other].parent;

	while (stack > caller && stacks[stack].parent != caller)
		stack = stacks[stack].parent;
	return stack > caller;
}

static inline struct object_class *object_class(const struct tracker *tracker,
						const struct object *object)
{
	return &tracker->lifecycle->classes.items[object->class];
}

static inline void object_count(struct tracker *tracker, struct object *object, enum op op,
				int64_t delta)
{
	object->count += delta;
	object_class(tracker, object)->moved[op] += delta;
	object_conduct(tracker, object)->changes++;
}

/* Tells the sink of an event that has been applied. */
static inline void object_emit(struct tracker *tracker, struct object *object, enum op op,
			       int64_t delta, enum fault fault)
{
	struct event *event = &tracker->event;

	if (fault && !(object->flags & OBJECT_FAULTED)) {
		object->flags |= OBJECT_FAULTED;
		object_conduct(tracker, object)->faulty_objects++;
	} else {
		fault = FAULT_NONE;
	}
	event->op = op;
	event->delta = (int32_t)delta;
	event->count = object->count;
	event->fault = fault;
	object->last_stack = event->stack;
	if (object->flags & OBJECT_UNWANTED)
		return;
	tracker->lifecycle->events += op_is_seen(op);
	if (tracker->sink->event)
		tracker->sink->event(tracker->sink->context, object, event);
}

/* Returns the record for an address. A new one has id 0, and counts as freed. */
struct object *object_findnew(struct tracker *tracker, uint64_t address, uint32_t type);

/* Ends whatever lived in the record, and begins a life there with an OP_NEW or OP_FOUND. */
void object_begin(struct tracker *tracker, struct object *object, struct stream_site *site,
		  enum op op, int64_t count, unsigned flags);
/* Applies an OP_GET, OP_PUT or OP_UNSEEN, which may kill or revive it. */
void object_change(struct tracker *tracker, struct object *object, enum op op, int64_t delta,
		   enum fault fault);
/*
 * Makes the count what was READ from the object, by an OP_UNSEEN. False if that is too far off to
 * be this object's count at all.
 */
bool object_reconcile(struct tracker *tracker, struct object *object, int64_t read);
/* Begins the life of an OBJECT_LATENT record, with the stack and the count that it remembers. */
void object_begin_latent(struct tracker *tracker, struct object *object, struct stream_site *site);
void object_free(struct tracker *tracker, struct object *object, enum fault fault);
/* It goes on at ADDRESS, and whatever was there ends. */
void object_move(struct tracker *tracker, struct object *object, uint64_t address);
/* Marks it dead without an event: its memory has gone to another use. */
void object_vanish(struct tracker *tracker, struct object *object);
/* Credits the references of a found object to the constructor that has just returned it. */
void object_credit(struct tracker *tracker, struct object *object);
void object_reclass(struct tracker *tracker, struct object *object, uint32_t class);
void object_end(struct tracker *tracker, struct object *object, enum fate fate);

uint32_t site_class(struct tracker *tracker, struct stream_site *site);
