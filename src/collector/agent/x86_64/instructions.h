/* What the agent does with single instructions of x86-64 that C cannot ask for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

/* These two touch no vector register, and the compiler cannot turn them into calls of memcpy. */
static inline void bytes_copy(void *to, const void *from, size_t size)
{
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static inline void bytes_fill(void *to, int byte, size_t size)
{
	__asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(byte) : "memory");
}
