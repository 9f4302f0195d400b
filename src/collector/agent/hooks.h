/* What the agent does when the host calls certain functions of libc and the loader. */
#pragma once

#include "collector/agent/agent.h"

/* REGISTERS are those on entry to the hooked function, which gets them as they are left. */
void hook_run(enum probe_kind hook, uint64_t *registers);

/* exec.c: makes the call itself with the agent preloaded, and returns only if that fails. */
void exec_follow(int directory_fd, const char *path, uint64_t arguments, uint64_t environment,
		 int flags);

/* memory.c: does the work of mlockall() for the host. If not, the host's own call is to go on. */
bool memory_lock_all(uint32_t flags);

/* seccomp.c: the host is about to enter strict mode, or to install the struct sock_fprog there. */
void seccomp_follow_strict(void);
void seccomp_follow_filter(uint64_t address);

/* exit.c: the host has called exit(). */
void exit_begin(void);
/* The process is about to end with STATUS, and every destructor has run. */
void exit_report(int status);
/* Never returns to a thread that is overtaken by another's exit_report. */
void exit_yield(void);

/* crash.c: catches each fatal signal that is left at its default, to record where it struck. */
void crash_watch(void);
/* Puts the default back, so that the host finds there what it would untraced. */
void crash_unwatch(int signal);
