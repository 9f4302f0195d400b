/*
 * What the compiler and zstd expect of a C library. The host's may be intercepted by a sanitizer,
 * and uses vector registers.
 */
#include "collector/agent/runtime.h"

#include "collector/agent/machine.h"

/* Calls to these appear only after link-time optimization has chosen what to keep. */
#define KEPT __attribute__((used))

KEPT void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
	bytes_copy(to, from, size);
	return to;
}

KEPT void *memmove(void *to, const void *from, size_t size)
{
	if ((uintptr_t)to - (uintptr_t)from >= size)
		return memcpy(to, from, size);
	while (size--)
		((volatile char *)to)[size] = ((const char *)from)[size];
	return to;
}

KEPT void *memset(void *to, int byte, size_t size)
{
	bytes_fill(to, byte, size);
	return to;
}

KEPT int memcmp(const void *a, const void *b, size_t size)
{
	const uint8_t *left = a, *right = b;

	for (size_t i = 0; i < size; i++)
		if (left[i] != right[i])
			return left[i] - right[i];
	return 0;
}
