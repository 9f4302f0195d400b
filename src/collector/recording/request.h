/* What the user has asked to have recorded. It does not change during the run. */
#pragma once

#include "collector/spec/spec.h"

struct recording_request {
	char **command;
	const char *command_path; /* the real path of its program; "" if there is none */
	const char *directory;	  /* where the user works */
	const char *agent_path;
	const struct spec *spec;
	const string_vec *type_globs; /* empty for every type */
	const char *options;	      /* those that choose what is tracked, for reports to quote */
	const char *break_at;	      /* the argument of --break, or NULL */
	double wait_seconds;	      /* for processes that outlive the command */
	bool should_discover;
	bool should_list;     /* the command is killed once its modules are known */
	bool runs_own_script; /* the command, or its first argument, is a #! file of the user's */
	bool has_named_spec;  /* by --spec or --preset */
};
