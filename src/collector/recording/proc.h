/* What /proc tells of a traced process. */
#pragma once

#include "collector/protocol/channel.h"

/* The inode number of a namespace file, or 0. */
uint64_t proc_namespace(const char *path);
/* The pid that the process has here, or 0 if it is in another namespace and cannot be found. */
uint32_t proc_pid(struct identity identity);
bool proc_is_being_debugged(uint32_t pid);
/* Sets whether a thread other than the sender is running, or ready to. */
void proc_threads_answer(uint32_t pid, struct threads_message *message);
