/* What /proc and a pidfd tell of a traced process. */
#pragma once

#include "collector/protocol/channel.h"

/* The inode number of a namespace file, or 0. */
uint64_t proc_namespace(const char *path);
/* The pid that the process has here, or 0 if it is in another namespace and cannot be found. */
uint32_t proc_pid(struct identity identity);
/* PIDFD may be negative. A process that has ended then counts as alive until it is waited for. */
bool proc_is_alive(uint32_t pid, int pidfd);
/*
 * How a process that is not a child of this one has ended. False if that is unknown, as it is
 * before Linux 6.15 once the parent has waited for it.
 */
bool proc_wait_status(uint32_t pid, int pidfd, int *status);
bool proc_is_being_debugged(uint32_t pid);
/* Sets whether a thread other than the sender is running, or ready to. */
void proc_threads_answer(uint32_t pid, struct threads_message *message);
