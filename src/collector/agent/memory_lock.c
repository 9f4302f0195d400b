/*
 * mlockall(MCL_CURRENT) would lock gigabytes of the agent's sparse tables, and fails for most users
 * if the process has more than 8 MiB mapped. So the agent locks the host's mappings itself, one by
 * one. It knows its own tables in /proc/self/smaps by two flags that memory.c gives them: "gd" for
 * MAP_GROWSDOWN and "dd" for MADV_DONTDUMP.
 */
#include "collector/agent/memory_lock.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "collector/agent/modules.h"
#include "collector/agent/signal_mask.h"
#include "collector/protocol/preload.h"

enum {
	MAX_LINE = 128
};

/* Reads /proc/self/smaps, where a mapping's first line has its range and its last has its flags. */
struct mapping_reader {
	long fd, size, at;
	char buffer[512];
	uint64_t start, end;
};

/* Keeps the first MAX_LINE - 1 bytes. False at the end of the file. */
static bool line_read(struct mapping_reader *reader, char line[MAX_LINE])
{
	for (size_t length = 0;;) {
		if (reader->at == reader->size) {
			reader->size =
				sys(read, reader->fd, reader->buffer, sizeof(reader->buffer));
			reader->at = 0;
		}
		if (reader->size <= 0)
			return false;

		char c = reader->buffer[reader->at++];

		line[length] = '\0';
		if (c == '\n')
			return true;
		if (length < MAX_LINE - 1)
			line[length++] = c;
	}
}

static bool has_flag(const char *line, const char flag[2])
{
	for (; *line; line++)
		if (line[0] == ' ' && line[1] == flag[0] && line[2] == flag[1])
			return true;
	return false;
}

/* Moves on to the next mapping that the process would have untraced. False if there is none. */
static bool host_mapping_next(struct mapping_reader *reader)
{
	char line[MAX_LINE];

	while (line_read(reader, line)) {
		const char *at = line;
		uint64_t start = number_parse(&at, 16);

		if (*at++ == '-') {
			reader->start = start;
			reader->end = number_parse(&at, 16);
		} else if (text_after(line, "VmFlags:") &&
			   !(has_flag(line, "gd") && has_flag(line, "dd")) &&
			   reader->start - (uint64_t)agent.channel >= channel_size(agent.channel) &&
			   module_origin(reader->start)) {
			return true;
		}
	}
	return false;
}

/* Whether the kernel would let a process of SIZE bytes lock itself, by limit or by privilege. */
static bool may_lock(uint64_t size)
{
	struct rlimit limit = { 0 };

	sys(prlimit64, 0, RLIMIT_MEMLOCK, 0, &limit);
	if (size <= limit.rlim_cur)
		return true;

	size_t excess = limit.rlim_cur + PAGE;
	long trial =
		sys(mmap, 0, excess, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);

	return !sys_failed(trial) && !sys(munmap, trial, excess);
}

static bool host_mappings_lock(long fd, uint32_t flags)
{
	struct mapping_reader reader = { .fd = fd };
	uint64_t size = 0;

	while (host_mapping_next(&reader))
		size += reader.end - reader.start;
	if (!size || !may_lock(size))
		return false;
	if (flags & MCL_FUTURE)
		sys(mlockall, flags & ~MCL_CURRENT);
	else if (agent.process->locks_future)
		sys(munlockall);
	sys(lseek, fd, 0, SEEK_SET);
	/* Like mlockall, this goes on past pages that cannot be brought in. */
	while (host_mapping_next(&reader))
		sys(mlock2, reader.start, reader.end - reader.start,
		    flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
	return true;
}

bool memory_lock_all(uint32_t flags)
{
	if (flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT))
		return false;
	agent.process->locks_future |= flags & MCL_FUTURE;
	if (!(flags & MCL_CURRENT))
		return false;

	WITHOUT_SIGNALS;
	long fd = sys(openat, AT_FDCWD, "/proc/self/smaps", O_RDONLY | O_CLOEXEC);

	/* Without a list of the mappings, at least the untouched tables take no memory. */
	if (fd < 0)
		return !sys(mlockall, flags | MCL_ONFAULT);

	bool is_locked = host_mappings_lock(fd, flags);

	sys(close, fd);
	return is_locked;
}
