/* The subcommands. Each has a file in this folder and a line in main.c's list. */
#pragma once

#include "analyzer/input/input.h"
#include "analyzer/input/verdict.h"
#include "analyzer/render/emit.h"

#define TABLE_FORMATS (BIT(FORMAT_TEXT) | BIT(FORMAT_JSON) | BIT(FORMAT_CSV))
#define VERDICT_FORMATS (TABLE_FORMATS | BIT(FORMAT_SARIF) | BIT(FORMAT_JUNIT))

#define SYMBOL_OPTIONS (BIT(OPTION_DEBUG_DIR) | BIT(OPTION_DEBUGINFOD))
#define COMMON_OPTIONS \
	(SYMBOL_OPTIONS | BIT(OPTION_OUTPUT) | BIT(OPTION_NO_CACHE) | BIT(OPTION_COLOR))
#define OBJECT_FILTERS (BIT(OPTION_TYPE) | BIT(OPTION_PROCESS) | BIT(OPTION_BYSTANDERS))
#define SITE_FILTERS (OBJECT_FILTERS | BIT(OPTION_MODULE) | BIT(OPTION_FUNCTION))
#define SUPPRESSION_OPTIONS                                              \
	(BIT(OPTION_SUPPRESSIONS) | BIT(OPTION_NO_PRESET_SUPPRESSIONS) | \
	 BIT(OPTION_NO_STALE_WARNINGS))
#define FINDING_OPTIONS (SITE_FILTERS | SUPPRESSION_OPTIONS | BIT(OPTION_SKIP) | BIT(OPTION_OPEN))

extern const struct command leaks_command, imbalance_command, check_command, diff_command,
	history_command, tree_command, callers_command, growth_command, holders_command,
	objects_command, summary_command, info_command, report_command, suppress_command,
	sql_command, load_command;

/* --limit, or else TEXT_DEFAULT for a terminal format; -1 for no limit. */
int64_t command_limit(const struct options *options, int64_t text_default);

/* Prints the rows of schema/reports/REPORT.sql, and returns how many. */
int64_t command_print_table(struct input *input, struct output *out, const char *report);

/* The status of a command that gives no verdict. Warns if what it printed is incomplete. */
enum status command_finish(struct input *input);

/* Prints VERDICT as SARIF or JUnit XML. False if another format was asked for. */
bool command_print_for_ci(const struct verdict *verdict, struct output *out);

/* Sets the parameter :finding from --finding, or fails if there is no such finding. */
int command_choose_finding(struct input *input);

/*
 * Opens the traces with the events of the objects that NAME means, which is TYPE#SERIAL[@PROCESS]
 * or an address, and puts their ids in the temporary table `chosen_objects`.
 */
int command_open_object(struct input *input, const struct options *options, size_t path_count,
			const char *name);
