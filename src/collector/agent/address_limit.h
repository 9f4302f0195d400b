/*
 * A limit on address space (RLIMIT_AS) is meant for the host alone. The agent remembers the host's
 * limit, answers the host's calls from that, and keeps the kernel's soft limit higher by exactly
 * what it has mapped itself. It never lowers the kernel's hard limit, which leaves room to raise
 * the soft one.
 *
 *     the host sets      400 MiB, and reads back 400 MiB
 *     the kernel has     400 MiB + the channel + the tables so far
 */
#pragma once

#include <sys/resource.h>

#include "collector/agent/agent.h"

/*
 * Lifts the kernel's limit until the first charge, so that the channel can be mapped. INHERITED is
 * the host's limit as the image before the exec knew it, or NULL if it is the kernel's.
 */
void address_limit_start(const struct rlimit *inherited);
/* The agent is about to map SIZE more bytes, or has unmapped them if SIZE is negative. */
void address_limit_charge(long size);
/* Returns the host's limit, and makes the kernel's agree with it. */
struct rlimit address_limit_get(void);
/* Gives the kernel the host's own soft limit, for an exec that the agent will not follow. */
void address_limit_leave(void);

enum limit_answer {
	LIMIT_PASSED_ON, /* to the kernel: the call is invalid, or about something else */
	LIMIT_DONE,
	LIMIT_FORBIDDEN, /* EPERM */
};

/* Stands in for prlimit(). WANTED and OLD are the host's pointers, or 0. */
enum limit_answer address_limit_call(pid_t pid, int resource, uint64_t wanted, uint64_t old);
