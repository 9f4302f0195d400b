/*
 * The agent's own memory, which must cost the host nothing that it has budgeted.
 *
 * - Tables are mapped with MAP_GROWSDOWN. The kernel then counts them as stack, and so not against
 *   RLIMIT_DATA. They lie side by side, far from the host's mappings: there the kernel merges them,
 *   and no stray access of the host lands just below one, which would make it grow.
 * - Every byte is reported to address_limit.c, which adds it to RLIMIT_AS.
 * - mlockall() would lock gigabytes of sparse tables, and fails for most users if the process has
 *   more than 8 MiB mapped. The agent therefore locks the host's mappings itself, one by one.
 */
#include <fcntl.h>

#include "collector/agent/address_limit.h"
#include "collector/agent/hooks.h"
#include "collector/agent/modules.h"
#include "collector/protocol/preload.h"

#define TABLES_BELOW_CHANNEL (64ULL << 30)

enum {
	TABLE_FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_GROWSDOWN,
	MAX_LINE = 128,
};

static long table_map(size_t size)
{
	static _Atomic uint64_t used;
	uint64_t place =
		(uint64_t)agent.channel - TABLES_BELOW_CHANNEL + atomic_fetch_add(&used, size);
	/* After MCL_FUTURE a new mapping is locked, but not what is added to an unlocked one. */
	size_t first = agent.process->locks_future ? PAGE : size;
	long address = sys(mmap, place, first, PROT_READ | PROT_WRITE,
			   TABLE_FLAGS | MAP_FIXED_NOREPLACE, -1, 0);

	if (sys_failed(address))
		address = sys(mmap, 0, first, PROT_READ | PROT_WRITE, TABLE_FLAGS, -1, 0);
	if (sys_failed(address) || !agent.process->locks_future)
		return address;
	sys(munlock, address, first);

	long grown = sys(mremap, address, first, size, MREMAP_MAYMOVE);

	if (sys_failed(grown))
		sys(munmap, address, first);
	return grown;
}

void *memory_map(size_t size)
{
	size = page_round(size);
	address_limit_charge((long)size);

	long address = table_map(size);

	if (sys_failed(address)) {
		address_limit_charge(-(long)size);
		/* Whatever the table was for goes unseen. */
		if (agent.process->slot)
			agent.process->slot->lost_events++;
		return NULL;
	}
	/* Tables are sparse: huge pages would multiply their cost, and core dumps their size. */
	sys(madvise, address, size, MADV_NOHUGEPAGE);
	sys(madvise, address, size, MADV_DONTDUMP);
	return (void *)address;
}

void memory_unmap(void *table, size_t size)
{
	sys(munmap, table, size);
	address_limit_charge(-(long)page_round(size));
}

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

/* Whether the kernel would let a process of SIZE bytes lock itself, by its limit or by privilege.
 */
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
	long fd = sys(open, "/proc/self/smaps", O_RDONLY | O_CLOEXEC);

	/* Without a list of the mappings, at least the untouched tables take no memory. */
	if (fd < 0)
		return !sys(mlockall, flags | MCL_ONFAULT);

	bool is_locked = host_mappings_lock(fd, flags);

	sys(close, fd);
	return is_locked;
}
