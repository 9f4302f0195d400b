/* Follows the objects of one process, row by row. lifecycle.h is the interface for whole traces. */
#pragma once

#include "common/lifecycle/lifecycle.h"
#include "common/trace/stream.h"

/* How a type's count has behaved, to check discovery's guesses against. */
struct type_conduct {
	uint64_t objects, changes, unseen, faulty_objects;
	uint64_t unseen_births;
	uint64_t delta_bits; /* of all gets and puts, or-ed: some counts move in steps of 2 or 4 */
	uint64_t falls_to_zero, deaths_at_zero; /* the latter: freed, or replaced by a newborn */
	uint64_t late_deaths;  /* for TYPE_UNPROVEN: those outside the call of the last put */
	uint64_t frees_at_one; /* some puts free the object in place of the last decrement */
	uint64_t frees_at_zero, frees_while_held; /* by a guessed destructor */
	uint64_t revivals;			  /* after a guessed destructor */
};

/*
 * What became of a process's objects in the forked children that it left running. A daemon's first
 * process exits at once, and the child carries on with its references.
 */
struct heirs {
	struct map released; /* object_key to the count that a child inherited and brought to 0 */
	bool is_unfinished;  /* the process cleaned nothing up, and the child's end is unknown */
};

struct tracker {
	struct lifecycle *lifecycle;
	const struct lifecycle_sink *sink;
	uint32_t process;
	bool has_forked;
	struct map objects; /* the latest at each address, for each type */
	VEC(struct object *) slabs;
	size_t slab_left;
	struct object *rescued; /* its latest event is a get at count 1 that followed a complaint */
	struct event event;	/* the one in hand */
};

void tracker_init(struct tracker *tracker, struct lifecycle *lifecycle,
		  const struct lifecycle_sink *sink, uint32_t process);
/* Each row's site must have been defined. */
void tracker_feed(struct tracker *tracker, struct stream *stream, const struct row *rows,
		  size_t count);
/* Applies what was read at exit, and ends every object. */
void tracker_finish(struct tracker *tracker, const struct heirs *heirs);
void tracker_fini(struct tracker *tracker);
