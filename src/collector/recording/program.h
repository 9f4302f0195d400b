/* Tells from a program's file whether the loader will start the agent in it. */
#pragma once

#include "collector/protocol/channel.h"

/* Finds NAME as execvp would. Returns its path malloc'd, or NULL. */
char *program_find(const char *name);
/*
 * Whether PATH is a #! file that is neither the system's nor installed. The user works in
 * DIRECTORY.
 */
bool program_is_own_script(const char *path, const char *directory);
/*
 * Returns why the program at PATH cannot be traced when the user exec->uid runs it, or NULL if no
 * reason is known. For a script it looks at the interpreter. Fills in exec->first_library.
 */
const char *program_obstacle(const char *path, struct exec_message *exec);
