/* Hints to the compiler, which keep the path of a usual event short and straight. */
#pragma once

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* HOT is inlined into that path. SLOW is kept out of it, so that the path saves fewer registers. */
#define HOT static inline __attribute__((always_inline))
#define SLOW __attribute__((noinline))
