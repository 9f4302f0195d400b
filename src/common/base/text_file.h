/* Files that people write by hand, in whichever editor. */
#pragma once

#include "common/base/util.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/*
 * As file_read, but drops a byte order mark, leaves \n as the only line end, and refuses what is
 * not 8-bit text. "-" is stdin.
 */
char *text_file_read(const char *path, size_t max_size);
/* A copy of LENGTH bytes, with plain spaces for the no-break ones that web pages lend to text. */
char *text_copy_plain(const char *text, size_t length);
