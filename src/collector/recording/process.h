/* One process image: a process from its start, or from an exec, to its end or its next exec. */
#pragma once

#include "common/base/vec.h"

struct run_module;

struct loaded_module {
	struct run_module *module;
	uint64_t bias;
};

struct run_process {
	uint32_t id;	 /* in the trace, which numbers processes as their hellos are read */
	uint32_t serial; /* in the channel, where each agent draws its own */
	uint32_t slot;	 /* its index in the channel's `slots` */
	uint32_t pid;
	int pidfd;	   /* -1 if the system gives none */
	bool is_local;	   /* `pid` is valid in refcnt-collect's pid namespace */
	bool was_dead;	   /* by the time its hello was read */
	bool is_tracking;  /* one of its modules has a type to track */
	bool has_own_code; /* one of its modules is the user's */
	bool has_ended;
	char *command;			  /* quoted for a shell */
	VEC(struct loaded_module) loaded; /* now; the program comes first */
	u32_vec ever_loaded;		  /* the ids of modules */
	VEC(struct stream_position {
		uint32_t sequence;   /* of its next frame */
		uint64_t last_stamp; /* the first stamp of its last frame */
	})
	streams;
	uint64_t frames; /* of events, written so far */
};
