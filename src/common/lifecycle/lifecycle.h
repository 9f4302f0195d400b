/*
 * Turns what probes saw into what happened to objects: births, gets, puts and deaths, each once,
 * in order, with the count that followed. docs/verdicts.md defines the terms.
 *
 * Processes are independent and replayed one after another. Memory follows the addresses in use,
 * not the events. Replaying is deterministic, so a second pass sees the same ids.
 */
#pragma once

#include "common/trace/trace.h"

enum op {
	OP_NEW,
	OP_GET,
	OP_PUT,
	OP_FREE,
	/* The rest are bookkeeping, and no rows of the `events` table. */
	OP_FOUND,  /* first seen in mid-life, with `delta` references of unknown origin */
	OP_UNSEEN, /* the count had moved by `delta` behind the probes' back; nobody's fault */
};

/* Whether a probe saw it, so that it is a row of the `events` table. */
static inline bool op_is_seen(enum op op)
{
	return op != OP_FOUND && op != OP_UNSEEN;
}

enum fault {
	FAULT_NONE,
	FAULT_OVER_RELEASE,
	FAULT_USE_AFTER_FREE,
	FAULT_FREED_WHILE_HELD,
};

/*
 * An object's first event is OP_NEW or OP_FOUND. An OP_NEW may also follow an OP_FOUND, when the
 * constructor in which the object was first seen returns: the references that were found are then
 * that call's. The deltas of an object's events always add up to `count`.
 */
struct event {
	uint64_t stamp;	   /* counts the rows of a process; events may share one */
	uint64_t holder;   /* given by refcnt.h, or 0 */
	int64_t count;	   /* after the event; negative after an over-release */
	int32_t delta;	   /* references: a compiler may merge gets, or puts; 0 for OP_FREE */
	uint32_t stack;	   /* 0 for what was learnt at exit */
	uint32_t thread;   /* the kernel's id */
	uint8_t op;	   /* enum op */
	uint8_t fault;	   /* enum fault: this event is where it showed, not who is to blame */
	bool by_allocator; /* an OP_FREE whose innermost frame is the allocator's free */
};

enum fate {
	FATE_FREED, /* by free, by falling to 0, or with the stack frame or memory it lay in */
	FATE_LEAKED,
	FATE_OPEN,	/* alive in a process that crashed, was killed, still runs or lost events */
	FATE_KEPT,	/* alive at exit on purpose, or static and as the program began with it */
	FATE_INHERITED, /* alive, and a forked child's copy of its parent's */
	FATE_EXECED,	/* alive at exec */
};

enum object_flag {
	OBJECT_FOUND = 1 << 0, /* its birth was not seen */
	OBJECT_FREED = 1 << 1,
	OBJECT_FELL_TO_ZERO = 1 << 2, /* and has not been revived */
	OBJECT_SHARED = 1 << 3, /* between threads, so a count that was read may be a racing one */
	OBJECT_KEPT = 1 << 4,
	OBJECT_ON_STACK = 1 << 5,
	OBJECT_STATIC = 1 << 6,
	OBJECT_PRIVATE_FLAGS = 1 << 7, /* this bit and those above belong to lifecycle.c */
};

struct object {
	uint64_t user; /* the sink's; 0 at birth */
	uint64_t address;
	int64_t count;
	uint32_t id;	 /* from 1, across the trace */
	uint32_t serial; /* from 1, among its class in its process: the 2 of thread#2 */
	uint32_t class;	 /* index into lifecycle.classes; for C++, final only at the end */
	uint32_t birth_stack, last_stack;
	uint32_t last_thread;
	uint32_t size;	      /* bytes, for TYPE_SIZED */
	uint16_t first_count; /* saturated */
	uint16_t type;	      /* trace type */
	uint16_t flags;	      /* enum object_flag */
};

/* What users call a type: a trace type's name, a GType name or a most-derived C++ class. */
struct object_class {
	char *name;
	uint32_t type;		      /* the first trace type that had it */
	uint64_t created, freed;      /* found objects count as created unless inherited */
	int64_t moved[OP_UNSEEN + 1]; /* by op: the sum of the deltas of gets and puts */
	uint64_t peak;		      /* most alive at once in one process */
	uint64_t alive;		      /* now, in the current process */
	uint32_t last_serial;
	bool is_unwanted; /* by refcnt-collect --type: the sink never hears of its objects */
};

struct lifecycle_sink {
	void *context;
	/* Optional: where the sink keeps a table by stack, whose items are then fetched ahead. */
	void *const *by_stack;
	size_t by_stack_item_size;
	/* All are optional. OBJECT is valid until its `end` has returned. */
	void (*process_begin)(void *context, uint32_t process);
	void (*event)(void *context, struct object *object, const struct event *event);
	/*
	 * Once per object, when no more events can come: a dead object's is delayed until its
	 * address is reused, since a use after free may follow. At the end of a process they come
	 * in no order.
	 */
	void (*end)(void *context, struct object *object, enum fate fate);
	void (*checkpoint)(void *context, const char *name, uint64_t stamp);
	void (*process_end)(void *context, uint32_t process);
	/* Called for each frame with the bytes read so far. Return false to stop. */
	bool (*progress)(void *context, uint64_t bytes);
	/* The class whose vtable covers VADDR, malloc'd, or NULL. */
	char *(*vtable_class)(void *context, uint32_t module, uint64_t vaddr);
};

struct type_conduct;

struct lifecycle {
	struct trace *trace;
	VEC(struct object_class) classes; /* may move during a replay */
	uint64_t events;		  /* OP_NEW to OP_FREE */
	uint32_t objects;
	struct map class_index;
	/* Of objects that a forked child may have too: by address and type, 1 + the put's stack. */
	struct map last_puts;
	struct type_conduct *conduct;
};

/* Replays every process into SINK. Returns -1 if the sink stopped it. Then call lifecycle_fini. */
int lifecycle_replay(struct lifecycle *lifecycle, struct trace *trace,
		     const struct lifecycle_sink *sink);
void lifecycle_fini(struct lifecycle *lifecycle);

/*
 * After a replay: why TYPE, a guess of discovery, turned out to be no reference count, or NULL if
 * it stands. The objects of such a type must give no finding and count neither as leaked nor
 * unseen.
 */
const char *lifecycle_type_refuted(const struct lifecycle *lifecycle, uint32_t type);

/* After a replay: whether FAULT is to be believed for TYPE, whose destructor may be a guess. */
bool lifecycle_fault_stands(const struct lifecycle *lifecycle, uint32_t type, enum fault fault);
