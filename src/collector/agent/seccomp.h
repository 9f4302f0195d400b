/* Keeps the host's seccomp filters from killing it for a system call of the agent's. */
#pragma once

#include <stdint.h>

/* The host is about to enter strict mode. */
void seccomp_follow_strict(void);
/* The host is about to install the struct sock_fprog at ADDRESS. */
void seccomp_follow_filter(uint64_t address);
