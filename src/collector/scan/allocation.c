/* Decodes the heap map, which collector/protocol/heap_map.h describes, through a remote. */
#include "collector/scan/allocation.h"

#include "collector/protocol/heap_map.h"

enum {
	MAX_INTERIOR = 1024, /* bytes into a block at which a list or tree node is looked for */
	WORD_REACH = 8 * HEAP_WORD, /* bytes of the heap that one word of the map describes */
};

static uint8_t map_byte(void *remote, uint64_t address)
{
	return remote_heap_map_word(remote, address) >> address / HEAP_WORD % 8 * 8;
}

bool allocation_at(struct remote *remote, uint64_t start, struct extent *block)
{
	*block = (struct extent){ start, start + heap_map_decode(map_byte, remote, start) };
	return block->end > start;
}

bool allocation_around(struct remote *remote, uint64_t address, struct extent *block)
{
	for (uint64_t start = address & -HEAP_WORD; address - start <= MAX_INTERIOR;
	     start -= HEAP_WORD) {
		/* Most pointers lead to code or constants, where the map is empty. */
		if (!remote_heap_map_word(remote, start))
			start &= -WORD_REACH;
		else if (allocation_at(remote, start, block))
			return address < block->end;
	}
	return false;
}
