/* The command line of refcnt-collect. */
#pragma once

#include "common/base/vec.h"

struct options {
	char **command;
	const char *output; /* a pattern */
	string_vec specs, presets, type_globs;
	string_vec check_arguments; /* for refcnt-analyze check */
	const char *checkpoint, *break_at;
	double wait_seconds; /* for processes that outlive the command */
	bool should_check, should_list, should_discover;
	bool is_done; /* --help and the like have been answered */
};

/* The strings are ARGV's. */
int options_parse(struct options *options, int argc, char **argv);

/* The options that choose what is tracked, quoted for a shell and malloc'd. */
char *options_describe(const struct options *options);
