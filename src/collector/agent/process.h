/* Makes a process known to refcnt-collect: at once after exec, and on first need after fork. */
#pragma once

#include "collector/agent/agent.h"

/* The first call in a new image. It says what the image was started with. */
void process_start(char **arguments);
/* Says hello if this process has not yet. Returns whether it is recording. */
bool process_join(void);
/* Records no more in this process. */
void process_stop(void);
/* False in a vfork child, which runs in its parent's memory. */
bool process_is_self(void);
struct identity process_identity(void);
/* The inode number of one of /proc/self/ns, or 0. */
uint64_t namespace_id(const char *path);
