/* A line on the terminal that tells how far long work has come. */
#pragma once

#include "common/base/util.h"

/* Shows nothing unless standard error is a terminal and the work is slow. TOTAL is 0 if unknown. */
void progress_show(const char *activity, uint64_t done, uint64_t total);
/* Safe in a signal handler. */
void progress_clear(void);
