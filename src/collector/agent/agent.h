/*
 * The agent is a guest in a program that is already buggy. It links no libc, takes no lock on the
 * recording path, and reads none of the host's memory without knowing the page to be mapped.
 * When something fails it counts the loss and lets the program run.
 *
 * This file has the state of the process, and what every part of the agent uses.
 */
#pragma once

#include <signal.h>
#include <sys/mman.h>

#include "collector/protocol/chunk.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define SLOW __attribute__((noinline))
#define HOT static inline __attribute__((always_inline))

/* What the host had in its registers, as entry.S lays it out. */
struct registers {
	uint64_t general[REG_COUNT];
	uint64_t pc;		 /* for debuggers, which unwind through it */
	uint8_t overflow, flags; /* by seto and lahf */
	uint64_t frame[2];
	uint64_t restored_rdi; /* the host gets rdi back from here, and not from `general` */
};

enum {
	FLAG_ZERO = 1 << 6
};

enum process_state {
	PROCESS_UNKNOWN, /* to refcnt-collect: a forked child, until it has something to say */
	PROCESS_JOINING,
	PROCESS_RECORDING,
	PROCESS_STOPPED,
};

struct stream;

/* The kernel zeroes this in a forked child, however that was forked. See also wipes_by_hand. */
struct process {
	/* Changes when what streams remember goes stale. Differs from every ancestor's. */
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
	bool wipes_by_hand; /* the kernel has no MADV_WIPEONFORK, so a hook in fork() does its work
			     */
	bool has_withdrawn; /* because of a seccomp filter */
	uint64_t foreign_namespace; /* as in struct identity */
	struct channel *channel;
	struct process *process;
	uint32_t serial; /* of the process or, until that has joined, of its nearest ancestor */
	_Atomic uint32_t unloads;
};

extern struct agent agent;

/* Makes the process known to refcnt-collect if it is not yet. Returns whether it is recording. */
bool process_join(void);
/* The first image of a process says what it was started with. */
void process_start(char **arguments);
void process_stop(void);
/* False in a vfork child, which runs in its parent's memory. */
bool process_is_self(void);
struct identity process_identity(void);
/* The inode number of one of /proc/self/ns, or 0. */
uint64_t namespace_id(const char *path);

static inline size_t page_round(size_t size)
{
	return (size + PAGE - 1) & -PAGE;
}

/* Zeroed memory that costs nothing until it is touched, or NULL. */
void *memory_map(size_t size);
void memory_unmap(void *table, size_t size);

static inline uint64_t signals_block(void)
{
	uint64_t all = ~0ULL, old = 0;

	sys(rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof(all));
	return old;
}

static inline void signals_restore(const uint64_t *mask)
{
	sys(rt_sigprocmask, SIG_SETMASK, mask, 0, sizeof(*mask));
}

/* Until the end of the scope, no handler of the host can find the agent half-way. */
#define WITHOUT_SIGNALS \
	__attribute__((cleanup(signals_restore), unused)) uint64_t saved_mask = signals_block()

void *memcpy(void *restrict to, const void *restrict from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *a, const void *b, size_t size);

/* In entry.S. */
void probe_entry(void);
void probe_entry_if_tracking(void);
void tail_call(void);
void tail_call_return(void);
void signal_return(void);
/* Calls FUNCTION on another stack, with the vector registers saved at its top. */
void call_on_stack(void (*function)(void *), void *argument, void *stack_top, bool has_avx);

/* Called by probe_entry. */
void probe_fire(const struct probe *probe, struct registers *registers);
