/* System calls made directly: they set no errno, and no library of the host can intercept them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

#include "collector/protocol/machine.h"

/* Returns the result, or the error negated. Use only the calls that every processor has. */
#define sys(name, ...) sys_six(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define sys_six(number, a, b, c, d, e, f, ...) \
	sys_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline bool sys_failed(long result)
{
	return result < 0 && result > -4096;
}

static inline void sleep_one_ms(void)
{
	sys(nanosleep, &(struct timespec){ .tv_nsec = 1000000 }, 0);
}
