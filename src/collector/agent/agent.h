/*
 * The agent is a guest in a program that is already buggy. It links no libc, takes no lock on the
 * recording path, and reads none of the host's memory without knowing the page to be mapped.
 * When something fails it counts the loss and lets the program run.
 *
 * That program is called the host. This file has the state of its process, which every part reads.
 */
#pragma once

#include "collector/agent/machine.h"
#include "collector/protocol/chunk.h"

enum process_state {
	PROCESS_UNKNOWN, /* to refcnt-collect: a forked child, until it has something to say */
	PROCESS_JOINING, /* one thread is saying hello, and the others wait */
	PROCESS_RECORDING,
	PROCESS_STOPPED,
};

struct stream;

/* The kernel zeroes this in a forked child, however that was forked. See also wipes_by_hand. */
struct process {
	/* Changes when what the streams have cached goes stale, as after a dlclose or a fork. */
	_Atomic uint64_t epoch;
	struct process_slot *slot;
	_Atomic uint32_t state; /* enum process_state */
	uint32_t pid;
	_Atomic uint32_t last_stream;
	_Atomic uint32_t exiting_thread;
	bool has_called_exit, is_forked;
	bool locks_future;		/* the host has called mlockall(MCL_FUTURE) */
	_Atomic bool is_changing_limit; /* the lock of address_limit.c */
	bool has_set_aside;		/* a probe has been interrupted; see stream.h */
	struct stream *_Atomic streams;
};

/* A forked child inherits this. */
struct agent {
	bool is_tracking;   /* some module has probes; first, for entry.S */
	bool wipes_by_hand; /* without MADV_WIPEONFORK, a hook in fork() zeroes struct process */
	bool has_withdrawn; /* because of a seccomp filter */
	uint64_t foreign_namespace; /* as in struct identity */
	struct channel *channel;
	struct process *process;
	uint32_t serial; /* of the process or, until that has joined, of its nearest ancestor */
	_Atomic uint32_t unloads; /* how many modules have been unloaded */
};

extern struct agent agent;
