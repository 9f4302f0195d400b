/* What a command reports on: traces or stored databases, as one database with its findings made. */
#pragma once

#include "analyzer/cli/options.h"
#include "analyzer/load/load.h"
#include "analyzer/stacks/stacks.h"
#include "analyzer/suppress/rules.h"

#define DEFAULT_TRACE "trace.zst"

/* How much of a trace a command needs. Each level has all that those before it have. */
enum need {
	NEED_VERDICT = 1, /* the findings and totals; see DETAIL_VERDICT */
	NEED_SITES,	  /* every stack, the timeline and the checkpoints */
	NEED_EVENTS,	  /* every object and event, as a stored database has them */
};

static inline bool need_covers(enum need level, enum need wanted)
{
	return level >= wanted;
}

static inline enum need need_at_least(enum need level, enum need wanted)
{
	return need_covers(level, wanted) ? level : wanted;
}

struct request {
	char *const *paths; /* none for the default trace */
	size_t path_count;
	enum need need;
	/* Objects whose events are wanted although NEED is less than NEED_EVENTS, or NULL. */
	const struct event_selection *events;
	const char *file; /* an empty file to load into, or NULL for a temporary database */
};

struct input {
	struct database database;
	const struct options *options;
	string_vec paths; /* the strings are the request's */
	bool has_stored;  /* a path names a database */
	rule_vec rules;
	struct stacks stacks; /* see input_stacks */
};

/* INPUT is zeroed. Call input_close even after a failure. */
int input_open(struct input *input, const struct options *options, const struct request *request);
/* The same, with all the operands as paths. */
int input_open_operands(struct input *input, const struct options *options, enum need need);
void input_close(struct input *input);
#define auto_input __attribute__((cleanup(input_close)))

/* Loaded on first use. */
struct stacks *input_stacks(struct input *input);

enum file_kind {
	FILE_OTHER, /* or absent, or no regular file */
	FILE_TRACE,
	FILE_DATABASE,
};

enum file_kind file_kind_of(const char *path);
