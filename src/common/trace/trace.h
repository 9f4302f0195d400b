/*
 * A trace file, opened: what refcnt-collect said about the run, and an index of the event frames.
 * lifecycle.h replays the events. Damage is no error: what can be trusted is kept, a note says
 * what is missing, and the processes concerned lose their verdict.
 *
 * Modules, types, processes and stacks are numbered from 1; item 0 of each vec is a blank.
 * Every id in these structs has been checked against its vec.
 */
#pragma once

#include "common/base/map.h"
#include "common/base/vec.h"
#include "common/binary/build_id.h"
#include "common/trace/format.h"

struct trace_module {
	char *path; /* where it was when traced */
	struct build_id id;
	unsigned flags; /* enum module_flag */
};

/* A spec section or a discovered struct. Several may share a name, from different programs. */
struct trace_type {
	char *name;
	char *origin;	/* for people: the spec, the preset, or why discovery chose it */
	unsigned flags; /* enum type_flag */
	int32_t count_offset;
	uint32_t count_width; /* bytes; 0 without a count */
	uint32_t size;	      /* of an object in bytes; 0 if unknown */
};

/* A function that a spec names or discovery picked, whether it was found, inlined or neither. */
struct trace_function {
	char *name; /* may be a glob */
	uint32_t type;
	enum role role;
};

struct trace_probe {
	char *function; /* the symbol it lies in, or "" */
	uint64_t vaddr;
	uint32_t module, type; /* type 0: whichever has its count at the address written */
	enum action action;
	unsigned flags; /* enum site_flag */
};

/* An object that was still in memory at exit, as refcnt-collect read it. */
struct trace_survivor {
	uint64_t object, tag;
	int64_t count;
	uint32_t type, tag_module;
	unsigned flags; /* enum survivor_flag */
};

/* A pointer that led to a survivor at exit. It may be stale, or borrowed. */
struct trace_pointer {
	uint64_t target; /* the survivor's address */
	uint64_t holder; /* another survivor's address or, with holder_module, a global's vaddr */
	int64_t offset;	 /* of the pointer in a holding survivor; negative in data before it */
	uint32_t holder_module;
	uint32_t hops; /* untracked heap blocks in between; 0 for a direct pointer */
};

struct trace_checkpoint {
	char *name;
	uint64_t stamp; /* the last one before it */
};

struct trace_frame {
	uint64_t file_offset, first_stamp, time_ns;
	uint32_t packed_size, stream, sequence;
};

/* One process image: an exec ends one and begins another. */
struct trace_process {
	char *command; /* quoted for a shell */
	uint32_t pid;
	uint32_t parent; /* the image it was forked from or replaced, or 0 */
	bool is_forked;	 /* it began with its parent's memory */
	bool is_whole;	 /* its end is recorded and none of its events is missing */
	enum ending ending;
	int status;	   /* the exit status or, negated, the signal; 0 if unknown */
	uint64_t start_ns; /* since the run began */
	uint64_t lost_events, last_stamp;
	uint64_t frames_written;
	bool has_end;
	unsigned exit_flags; /* enum exit_flag */
	uint32_t end_order;  /* a process that ended later has a larger one */
	u32_vec modules;     /* every one it had, inherited ones included; the program is first */
	VEC(struct trace_frame) frames; /* by first stamp */
	VEC(struct trace_survivor) survivors;
	VEC(struct trace_pointer) pointers;
	VEC(struct trace_checkpoint) checkpoints; /* made from outside */

	/* Replaying sets these. */
	uint32_t crash_stack; /* 0 if it did not crash, or the stack could not be taken */
	uint64_t crash_address;
	struct map tag_names;
};

/* Something that the user should know about what was and was not recorded. */
struct trace_note {
	char *text;
	uint32_t process; /* 0 for the run */
	bool is_loss;	  /* events are missing, so there can be no clean verdict */
	enum gap gap;
	enum bar bar;
	uint32_t module; /* that it is about, or 0 */
	char *subject;	 /* a path or a function by which a rule can accept it, or NULL */
};

struct trace_suppressions {
	char *preset;
	char *text; /* as in a suppression file */
};

/* A frame and, through its parent, its callers. A parent's id is less than its children's. */
struct trace_stack {
	uint64_t vaddr;	 /* inside the call or probed instruction; absolute if module is 0 */
	uint32_t parent; /* 0 for the outermost frame */
	uint32_t module;
};

struct trace {
	char *path;
	int fd;
	uint64_t file_size;
	char *command, *directory, *options, *collector_version;
	uint64_t start_unix_ns, duration_ns;
	uint64_t channel; /* of the refcnt-collect that is writing it */
	bool has_end;	  /* otherwise it was cut, or is still being written */
	bool is_live;	  /* refcnt-collect is still writing it */
	int wait_status;  /* of the command */
	VEC(struct trace_module) modules;
	VEC(struct trace_type) types;
	VEC(struct trace_function) functions;
	VEC(struct trace_probe) probes;
	VEC(struct trace_process) processes;
	VEC(struct trace_note) notes; /* replaying may add some */
	VEC(struct trace_suppressions) suppressions;
	VEC(struct trace_stack) stacks; /* filled by replaying; the same ids each time */
	u32_vec stack_index;
	uint32_t ended_processes;
	string_vec type_globs; /* of refcnt-collect --type */
};

/* Returns NULL after reporting: no such file, not a trace, or a later version. */
struct trace *trace_open(const char *path);
void trace_close(struct trace *trace);

/* Whether no note is a loss. Final only after replaying, which checks the frames' contents. */
bool trace_is_complete(const struct trace *trace);

/* Adds a note unless the trace has it already. */
void trace_note(struct trace *trace, uint32_t process, bool is_loss, const char *format, ...)
	PRINTF_LIKE(4, 5);

/* Whether NAME is among those that --type chose, if it was given. */
bool type_is_wanted(const string_vec *globs, const char *name);

uint32_t trace_stack_findnew(struct trace *trace, uint32_t parent, uint32_t module, uint64_t vaddr);
