#include "collector/allocation.h"

#include "collector/heap_map.h"

enum {
	MAX_INTERIOR = 1024, /* bytes into a block at which a list or tree node is looked for */
};

static uint8_t map_byte(void *remote, uint64_t address)
{
	return remote_heap_map_byte(remote, address);
}

bool allocation_at(struct remote *remote, uint64_t start, struct extent *block)
{
	*block = (struct extent){ start, start + heap_map_decode(map_byte, remote, start) };
	return block->end > start;
}

bool allocation_around(struct remote *remote, uint64_t address, struct extent *block)
{
	for (uint64_t start = address & -HEAP_WORD; address - start <= MAX_INTERIOR;
	     start -= HEAP_WORD)
		if (allocation_at(remote, start, block))
			return address < block->end;
	return false;
}
