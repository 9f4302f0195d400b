/* The state of one run of refcnt-collect, and the parts of the collector that work on it. */
#pragma once

#include "collector/options.h"
#include "collector/plan/plan.h"
#include "collector/protocol/channel.h"
#include "common/base/clock.h"
#include "common/base/map.h"
#include "common/trace/writer.h"

/* One binary, however many processes load it. */
struct run_module {
	uint32_t id; /* in the trace */
	char *path;
	struct build_id build_id;
	uint64_t file_size;
	struct plan plan;
	uint64_t plan_offset, unwind_offset; /* in the channel; 0 until they are there */
	unsigned flags;			     /* enum module_flag */
	bool is_agent, starts_tracking, is_prepared;
};

struct loaded_module {
	struct run_module *module;
	uint64_t bias;
};

struct stream_position {
	uint32_t sequence;
	uint64_t last_stamp;
};

/* One process image. */
struct run_process {
	uint32_t id; /* in the trace */
	uint32_t serial, slot, pid;
	int pidfd;     /* -1 if the system gives none */
	bool is_local; /* `pid` is the one that it has here */
	bool was_dead; /* by the time its hello was read */
	bool is_tracking, has_own_code, has_ended;
	char *command;
	VEC(struct loaded_module) loaded; /* now */
	u32_vec ever_loaded;
	VEC(struct stream_position) streams;
	uint64_t frames;
};

/* An exec that has been announced, whose new image has not spoken yet. */
struct pending_exec {
	struct identity sender;
	uint32_t pid; /* here; 0 if unknown */
	uint32_t chunk, parent;
	uint64_t since_ns;
	char *expected; /* the path of the program if the agent is to start in it, else NULL */
};

struct run_type {
	const struct plan_type *plan;
	const struct spec_type *spec; /* NULL unless it is from one */
	struct probe_type layout;
};

struct stepper;

struct run {
	const struct options *options;
	struct spec spec;
	struct trace_writer output;
	char *agent_path, *directory, *command_path;

	struct channel *channel;
	int channel_id;
	uint32_t chunk_count;
	uint64_t chunks_offset, channel_used; /* the agents' copies are not to be trusted */
	struct written_part {
		uint32_t rows, definitions_size;
	} written[MAX_CHUNKS]; /* of chunks that were still open when they were saved */

	pid_t child;
	int wait_status;
	bool has_child_ended;
	const struct run_process *command_process; /* the child's latest image */
	bool tracks_own_code;

	VEC(struct run_module *) modules;
	struct map module_index;
	VEC(struct run_type) types; /* from 1 */
	struct map known; /* hashes of the functions, presets and notes that have been recorded */
	struct map processes;		  /* by serial */
	VEC(struct run_process *) living; /* oldest first */
	uint32_t process_count;
	VEC(struct pending_exec) execs;
	u32_vec checkpoints; /* chunks whose answer waits until the trace is up to date */
	struct stepper *stepper;
};

static inline void *run_chunk(const struct run *run, uint32_t chunk)
{
	return (char *)run->channel + run->chunks_offset + (size_t)chunk * CHUNK_SIZE;
}

/* True the first time that it is asked about KEY. */
static inline bool run_is_first(struct run *run, uint64_t key)
{
	return !map_findnew(&run->known, key)->value++;
}

/* server.c: the channel, and the loop that answers it. */
int channel_open(struct run *run);
/*
 * Copies BYTES to where every agent can read them. Returns their offset, or 0 if they do not fit.
 */
uint64_t channel_publish(struct run *run, const byte_vec *bytes);
/*
 * Serves until the command has ended and what outlives it has had its time; then finishes the
 * trace.
 */
void run_serve(struct run *run);
/* Records a note and tells the user, unless that has been done. PROCESS may be NULL. */
void run_gap(struct run *run, const struct run_process *process, enum gap gap, bool is_loss,
	     const char *format, ...) PRINTF_LIKE(5, 6);
#define run_note(run, process, is_loss, ...) run_gap(run, process, GAP_NONE, is_loss, __VA_ARGS__)

/* launch.c. Returns 0, or the exit status after reporting. */
int command_launch(struct run *run);
/* Ends this process in the way that WAIT_STATUS says. */
_Noreturn void exit_like(int wait_status);

/* signals.c */
/* Passes signals on to run->child from now on. All are blocked on entry, and none on return. */
void signals_take(struct run *run);
/* Ends the helper process that signals_take started. */
void witness_end(void);
/* Whether the command may have ended since the last call. */
bool child_has_news(void);
/* Whether a signal has asked the run to end. */
bool was_interrupted(void);

/* processes.c */
void process_hello(struct run *run, uint32_t serial, const struct hello_message *hello);
/* For a process without a pidfd: whether it has ended and been waited for. */
bool process_is_gone(const struct run_process *process);
/* What has been committed to an events chunk beyond PART, which is moved on. */
struct block events_since(const struct run *run, uint32_t chunk, struct written_part *part);
/* Writes the rows of an events chunk that have not been written yet. */
void events_save(struct run *run, struct run_process *process, uint32_t chunk, bool is_sealed);
/*
 * Saves what the process left in its chunks, and records its end, which is FALLBACK if it gave
 * none.
 */
void process_end(struct run *run, struct run_process *process, enum ending fallback);

/* exec.c */
void exec_answer(struct run *run, uint32_t chunk);
void exec_failed(struct run *run, uint32_t chunk);
/*
 * Forgets the exec that SENDER announced, and returns the serial of the process that made it, or 0.
 */
uint32_t exec_finish(struct run *run, struct identity sender);
bool exec_is_alive(const struct pending_exec *exec);
/* Tells of an exec whose new image will not be heard from. */
void exec_abandon(struct run *run, const struct pending_exec *exec);
void execs_expire(struct run *run);
/* Returns why the program at PATH cannot be traced, or NULL. May fill in exec->first_library. */
const char *program_obstacle(const char *path, struct exec_message *exec);

/* modules.c */
void modules_answer(struct run *run, struct run_process *process, struct modules_message *message);
void patch_failed(struct run *run, const struct run_process *process,
		  const struct patch_failed_message *message);

/* types.c */
/* Gives the types of a plan their numbers in the run, and records all that the plan has to tell. */
void plan_register(struct run *run, struct run_module *module);
/* Tells of what a spec names and no module had. */
void missing_report(struct run *run);

/* listing.c */
void listing_print(const struct run *run);

/* stepper.c: --break. */
int stepper_open(struct run *run);
/* Gives a new process its number. PARENT may be NULL. */
void stepper_meet(struct run *run, const struct run_process *process,
		  const struct run_process *parent);
void stepper_follow(struct run *run, const struct run_process *process, uint32_t chunk);
void stepper_answer(struct run *run, struct run_process *process, struct step_message *step);
void stepper_close(struct run *run);

/* checkpoint.c */
int checkpoint_request(const char *path, const char *name);
void checkpoint_record(struct run *run, const struct checkpoint_message *message);
