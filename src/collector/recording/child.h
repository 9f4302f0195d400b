/* The command, as the child process of refcnt-collect. */
#pragma once

#include "collector/recording/request.h"
#include "collector/recording/segment.h"

/* Exit statuses, as env(1) and timeout(1) have them. */
enum {
	EXIT_OWN_FAILURE = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

struct child {
	pid_t pid;
	bool has_ended;
	int wait_status; /* once it has ended */
};

/* Starts the command with the agent preloaded. Returns 0, or the exit status after reporting. */
int child_launch(struct child *child, const struct recording_request *request,
		 const struct segment *segment);
/* Looks whether it has ended, and does not wait. */
void child_poll(struct child *child);
/* Ends this process in the way that WAIT_STATUS says: by the same signal, if by one. */
_Noreturn void exit_like(int wait_status);
