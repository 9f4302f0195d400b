/* What a file's place says about whose it is. Every path is absolute and has no symbolic link. */
#pragma once

#include <stdbool.h>

/* Whether PATH lies below DIRECTORY, which is not the root. */
bool path_is_under(const char *path, const char *directory);

/* In a directory that the distribution fills, such as /usr/lib64. Never the user's code. */
bool path_is_of_system(const char *path);

/* Whether a source file that debug info names is a header of the system or of a compiler. */
bool path_is_system_header(const char *path);

/*
 * In a place where software is installed: /usr/local, /opt, a conda prefix, a hidden folder of the
 * home directory such as ~/.cargo, a language's package folder, or on PATH. That is usually a tool
 * or somebody else's library. A place that contains DIRECTORY, where the user works, does not
 * count.
 */
bool path_is_installed(const char *path, const char *directory);
