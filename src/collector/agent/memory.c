/*
 * The agent's own memory, which must cost the host nothing that it has budgeted.
 *
 * - Tables are mapped with MAP_GROWSDOWN. The kernel then counts them as stack, and so not against
 *   RLIMIT_DATA. They lie side by side, far from the host's mappings: there the kernel merges them,
 *   and no stray access of the host lands just below one, which would make it grow.
 * - Every byte is reported to address_limit.c, which adds it to RLIMIT_AS.
 * - Tables are never locked, even after mlockall(MCL_FUTURE). See memory_lock.c.
 *
 *	channel - 64 GiB: | table | table | table | ...      | channel | the libraries |
 *
 * There is no allocator: each table is a mapping, sized for the worst case and mostly untouched.
 */
#include "collector/agent/memory.h"

#include "collector/agent/address_limit.h"

#define TABLES_BELOW_CHANNEL (64ULL << 30)

enum {
	TABLE_FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_GROWSDOWN,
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
