/* What the harnesses share. */
#pragma once

#include <sys/mman.h>

#include "common/base/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file in memory that has these contents until the next call. */
static inline const char *fuzz_file(const void *bytes, size_t size)
{
	static char path[32];
	static int fd;

	if (!fd) {
		fd = memfd_create("input", 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	if (ftruncate(fd, 0) || (size && pwrite(fd, bytes, size, 0) != (ssize_t)size))
		abort();
	return path;
}
