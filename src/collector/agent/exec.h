/* Carries the agent into the program that the host is about to exec. */
#pragma once

#include <stdint.h>

/*
 * Takes the arguments of execveat, and makes the call itself with the agent preloaded. It returns
 * only if the exec cannot succeed, and the host's own call then fails as it would untraced.
 */
void exec_follow(int directory_fd, const char *path, uint64_t arguments, uint64_t environment,
		 int flags);
