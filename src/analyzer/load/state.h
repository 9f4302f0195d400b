/* What the steps of a load share. Private to this folder. */
#pragma once

#include "analyzer/blame/blame.h"
#include "analyzer/db/table.h"
#include "analyzer/load/load.h"

struct type_total {
	uint64_t created, freed, alive, peak, gets, puts, unseen;
	uint32_t process, type, tracked;
};

struct timeline_point {
	uint64_t stamp, alive;
	uint32_t process, type;
};

/* So many objects had this history at a checkpoint. */
struct snapshot {
	uint32_t history, objects;
};

struct checkpoint {
	char *name;
	uint64_t stamp;
	uint32_t process;
	VEC(struct snapshot) snapshots;
};

struct site_total {
	int64_t outstanding;
	uint64_t bytes;
};

struct object_row {
	const char *type;
	uint64_t address;
	int64_t count, size; /* the size is -1 for a type without one */
	uint32_t id, process, serial, birth_node, cause;
	enum fate fate;
};

enum {
	ROW_WANTED = 1,
	ROW_STORED,
};

struct load {
	sqlite3 *db;
	struct load_options options;
	struct trace_input *inputs;
	size_t input_count;
	uint64_t total_bytes;
	struct blame blame;

	/* Processes and tracked types by their shared ids; item 0 is a blank. */
	u64_vec process_events;
	string_vec refutations;
	VEC(struct type_total) type_totals;
	VEC(struct timeline_point) timeline;
	VEC(struct checkpoint) checkpoints;
	history_vec snapshot_histories;

	VEC(struct site_total) site_totals;
	byte_vec site_rows, node_rows, frame_rows,
		module_rows; /* ROW_WANTED or ROW_STORED, by id */
};

/* What a replay needs to turn events into sites. */
struct replay {
	struct load *load;
	struct trace_input *input;
	struct lifecycle lifecycle;
	const char *stage;
	void (*process_begin)(void *context, uint32_t process); /* the sink's own */
	uint32_t process;					/* the shared id */
	u32_vec types;						/* by class; 0 until it is needed */
	bool has_failed;
};

/* Replays into SINK, whose context must begin with REPLAY. The caller then calls replay_fini. */
int replay_run(struct replay *replay, struct lifecycle_sink sink);
void replay_fini(struct replay *replay);
uint32_t replay_type_findnew(struct replay *replay, uint32_t class);

static inline uint32_t replay_type(struct replay *replay, uint32_t class)
{
	if (class < replay->types.count && replay->types.items[class])
		return replay->types.items[class];
	return replay_type_findnew(replay, class);
}

static inline uint32_t replay_site(struct replay *replay, const struct object *object,
				   uint32_t stack, uint8_t op, int32_t delta)
{
	struct site key = { .input = replay->input,
			    .process = replay->process,
			    .type = replay_type(replay, object->class),
			    .stack = stack,
			    .delta = delta,
			    .tracked = object->type,
			    .op = op };

	return sites_findnew(&replay->load->blame.model.sites, &key);
}

/* What is said of OBJECT in the database. It has no history. */
struct subject replay_subject(const struct replay *replay, const struct object *object,
			      enum fate fate);

static inline bool load_progress(const struct load *load, const char *stage, uint64_t done,
				 uint64_t total)
{
	return !load->options.progress ||
	       load->options.progress(load->options.context, stage, done, total);
}

static inline const char *load_type_name(const struct load *load, uint32_t type)
{
	return load->blame.model.sites.types.items[type].name;
}

/* gather.c: the first replay, which finds the subjects and the totals. 0, or -1 if stopped. */
int gather(struct load *load, struct trace_input *input);

/* Each of the rest returns 0, or -1 after reporting. */

/* run_rows.c: the traces, their processes and modules, and what was tracked. */
int run_rows_store(struct load *load);
/* verdict_rows.c: the subjects, their references and the causes. */
int cause_facts_store(struct load *load);
int verdict_rows_store(struct load *load);
/* activity_rows.c: the processes in which the user's code caused an event. */
int activity_rows_store(struct load *load);
/* checkpoint_rows.c */
int checkpoint_rows_store(struct load *load);

/* site_rows.c: these return their id, and have its row stored by the next site_rows_store. */
uint32_t site_rows_want(struct load *load, uint32_t site);
uint32_t node_rows_want(struct load *load, uint32_t innermost);
uint32_t stack_rows_want(struct load *load, struct trace_input *input, uint32_t stack);
int site_rows_store(struct load *load);
const char *op_name(enum op op);

/* verdict_rows.c. object_row_add touches nothing but its table, so another thread may call it. */
struct object_row object_row_of(struct load *load, const struct subject *subject, uint32_t type);
void object_row_add(struct table *objects, const struct object_row *row);
