/* One mapped ELF file for this processor: a program, a library or a file of debug info. */
#pragma once

#include <gelf.h>
#include <time.h>

#include "common/base/util.h"
#include "common/binary/build_id.h"

/* A zeroed one is closed. */
struct elf_file {
	Elf *elf;
	char *path;
	int fd; /* by which libdw looks for .dwo files beside it; -1 if it can have none */
	struct build_id id;
	bool has_build_id; /* otherwise the id is a hash of the contents */
	struct timespec mtime;
};

static inline uint64_t timespec_ns(const struct timespec *time)
{
	return time->tv_sec * UINT64_C(1000000000) + time->tv_nsec;
}

/* False, without a message, if PATH is no such file. The mapping is private and writable. */
bool elf_file_open(struct elf_file *file, const char *path);
void elf_file_close(struct elf_file *file);

/* NULL if it is absent or has no contents in this file. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);
bool elf_file_has_dwarf(const struct elf_file *file);
bool elf_file_may_be_split(const struct elf_file *file);

/* Lower-case hex, malloc'd. */
char *build_id_format(const struct build_id *id);
bool build_id_equal(const struct build_id *a, const struct build_id *b);

#define auto_elf_file __attribute__((cleanup(elf_file_close)))
