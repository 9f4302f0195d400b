/* System calls made directly: they set no errno, and no library of the host can intercept them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Returns the result, or the error negated. */
#define sys(name, ...) sys_six(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define sys_six(number, a, b, c, d, e, f, ...) \
	sys_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline long sys_call(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

static inline bool sys_failed(long result)
{
	return result < 0 && result > -4096;
}

/*
 * Sets a thread-local word to NEXT if it is EXPECTED, and returns whether it was. One instruction
 * finds the thread and does both, so it is atomic against signals without the cost of a lock.
 */
#define thread_local_swap(variable, expected, next)                                  \
	({                                                                           \
		uint64_t found = (expected), offset;                                 \
		bool was_expected;                                                   \
                                                                                     \
		__asm__ volatile("mov " #variable "@gottpoff(%%rip), %2\n\t"         \
				 "cmpxchg %3, %%fs:(%2)"                             \
				 : "=@ccz"(was_expected), "+a"(found), "=&r"(offset) \
				 : "r"((uint64_t)(next))                             \
				 : "memory");                                        \
		was_expected;                                                        \
	})
