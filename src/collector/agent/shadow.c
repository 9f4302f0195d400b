/*
 * The address space is cut into regions of 64 MiB, and a region's tables are mapped when something
 * in it is first noted. So a lookup is two loads, and memory is spent only near the host's objects.
 */
#include "collector/agent/shadow.h"

#include <errno.h>

#include "collector/agent/memory.h"
#include "collector/agent/runtime.h"

struct region *_Atomic *shadow_regions;
struct region *_Atomic shadow_list;

bool shadow_start(void)
{
	shadow_regions = memory_map(sizeof(*shadow_regions) << (ADDRESS_BITS - REGION_BITS));
	return shadow_regions;
}

struct region *shadow_region_findnew(uint64_t address)
{
	struct region *region = shadow_region(address), *rival = NULL;

	if (region || address >> ADDRESS_BITS)
		return region;
	region = memory_map(sizeof(*region));
	if (!region)
		return NULL;
	region->start = address >> REGION_BITS << REGION_BITS;
	if (!atomic_compare_exchange_strong(&shadow_regions[address >> REGION_BITS], &rival,
					    region)) {
		memory_unmap(region, sizeof(*region));
		return rival;
	}
	region->next = shadow_list;
	while (!atomic_compare_exchange_weak(&shadow_list, &region->next, region))
		;
	return region;
}

/*
 * The kernel reads the new mask before it finds the request invalid. Every seccomp filter allows
 * it.
 */
bool page_is_readable_now(uint64_t address)
{
	return address >= PAGE && sys(rt_sigprocmask, -1, address & -PAGE, 0, 8) == -EINVAL;
}

SLOW bool shadow_learn_page(uint64_t address)
{
	if (!page_is_readable_now(address))
		return false;

	struct region *region = shadow_region_findnew(address);

	if (region)
		region->is_readable[address / PAGE % REGION_PAGES] = true;
	return true;
}

void shadow_forget_pages(uint64_t address, uint64_t size)
{
	uint64_t end = address + size < address ? UINT64_MAX : address + size;
	bool was_known = false;

	for (address &= -PAGE; address < end && !(address >> ADDRESS_BITS); address += PAGE) {
		struct region *region = shadow_region(address);

		if (!region) {
			address |= (1 << REGION_BITS) - PAGE;
		} else if (region->is_readable[address / PAGE % REGION_PAGES]) {
			region->is_readable[address / PAGE % REGION_PAGES] = false;
			was_known = true;
		}
	}
	if (was_known && agent.process->epoch)
		agent.process->epoch++;
}

void shadow_forget_all_pages(void)
{
	for (struct region *region = shadow_list; region; region = region->next)
		memset(region->is_readable, 0, sizeof(region->is_readable));
	if (agent.process->epoch)
		agent.process->epoch++;
}

void shadow_mark(uint64_t object, unsigned type, enum count_state state)
{
	const struct probe_type *layout = &agent.channel->types[type];
	uint64_t count = object + layout->count_offset;
	struct region *of_object = shadow_region_findnew(object),
		      *of_count = shadow_region_findnew(count);

	if (!of_object || !of_count || layout->flags & TYPE_HANDLE)
		return;

	cell *start = &of_object->cells[object / 8 % REGION_CELLS];
	cell *counter = &of_count->cells[count / 8 % REGION_CELLS];
	cell begins = state == COUNT_FREED ? 0 : CELL_OBJECT;

	if (start != counter && (begins || *start >> CELL_TYPE_SHIFT == type))
		*start = type << CELL_TYPE_SHIFT | begins;
	*counter = cell_identity(count, type) | state | (start == counter ? begins : 0);

	uint32_t *marked_by = &of_count->marked_by[count / 8 % REGION_CELLS / CELLS_PER_STRIPE];

	if (*marked_by != agent.serial)
		*marked_by = agent.serial;
}
