/* How a system call is made on x86-64, and which optional registers the processor has. */
#pragma once

#include <stdint.h>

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

/*
 * For call_on_stack in the agent's entry.S, which tests for 1: whether there is AVX state to save.
 */
static inline uint32_t cpu_features_read(void)
{
	return !!__builtin_cpu_supports("avx");
}
