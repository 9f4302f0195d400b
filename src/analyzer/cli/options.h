/* The command line. One table in options.c drives both the parsing and --help. */
#pragma once

#include "common/base/vec.h"

enum status {
	STATUS_CLEAN,
	STATUS_FINDINGS,
	STATUS_ERROR,
	STATUS_NO_VERDICT,
};

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_SARIF,
	FORMAT_JUNIT,
	FORMAT_FOLDED,
	FORMAT_DOT,
	FORMAT_HTML,
	FORMAT_COUNT,
};

enum option_id {
	OPTION_FORMAT,
	OPTION_OUTPUT,
	OPTION_OBJECT,
	OPTION_FINDING,
	OPTION_TYPE,
	OPTION_PROCESS,
	OPTION_MODULE,
	OPTION_FUNCTION,
	OPTION_BYSTANDERS,
	OPTION_OPEN,
	OPTION_SUPPRESSIONS,
	OPTION_NO_PRESET_SUPPRESSIONS,
	OPTION_NO_STALE_WARNINGS,
	OPTION_STACKS,
	OPTION_ARGUMENTS,
	OPTION_UNPAIRED,
	OPTION_INVERT,
	OPTION_BALANCED,
	OPTION_SORT,
	OPTION_LIMIT,
	OPTION_FROM,
	OPTION_TO,
	OPTION_FILE,
	OPTION_PROBES,
	OPTION_SKIP,
	OPTION_DEBUG_DIR,
	OPTION_DEBUGINFOD,
	OPTION_NO_CACHE,
	OPTION_COLOR,
	OPTION_HELP,
	OPTION_COUNT,
};

#define BIT(number) (1u << (number))

struct options;
struct output;

struct command {
	const char *name;
	const char *operands; /* for the usage line */
	const char *summary;  /* one line */
	const char *details;  /* for its own --help */
	unsigned formats;     /* bits of enum format; the lowest is the default */
	unsigned options;     /* bits of enum option_id */
	enum status (*run)(const struct options *options, struct output *out);
};

/* The strings point into argv. */
struct options {
	const struct command *command;
	string_vec operands;
	string_vec values[OPTION_COUNT]; /* as typed; "" for an option that takes none */
	enum format format;
	int64_t limit;	 /* 0 for all, -1 if not given */
	int64_t finding; /* from 1; 0 if not given */
};

/* ARGV starts at the command's name. Call options_fini even after a failure. */
int options_parse(struct options *options, const struct command *command, int argc, char **argv);
void options_fini(struct options *options);

void options_print_help(const struct command *command);

/* The value of an option that cannot be repeated, or NULL. */
static inline const char *option_value(const struct options *options, enum option_id id)
{
	return options->values[id].count ? options->values[id].items[0] : NULL;
}

static inline bool option_is_set(const struct options *options, enum option_id id)
{
	return options->values[id].count;
}

/* These formats are made to be published, and a command line can hold a password. */
static inline bool options_hide_arguments(const struct options *options)
{
	return BIT(options->format) & (BIT(FORMAT_HTML) | BIT(FORMAT_SARIF) | BIT(FORMAT_JUNIT)) &&
	       !option_is_set(options, OPTION_ARGUMENTS);
}

const char *option_name(enum option_id id);

/* Returns WORD's index among CHOICES, in any letter case, or -1 after listing them. */
int choice_parse(const char *what, const char *word, const char *const *choices, size_t count);

/* Reports that there is no WHAT called WORD, with the nearest of CANDIDATES. Returns -1. */
int fail_unknown(const char *what, const char *word, const char *const *candidates, size_t count);
