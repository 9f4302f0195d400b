/* Each region of the shadow has the part of the map for its own addresses. */
#include "collector/agent/heap_map.h"

#include "collector/agent/runtime.h"

static uint8_t *byte_in(struct region *region, uint64_t address)
{
	return &region->heap_map[address / HEAP_WORD % REGION_CELLS];
}

static uint8_t byte_read(void *context, uint64_t address)
{
	struct region *region = shadow_region(address);

	(void)context;
	return region ? *byte_in(region, address) : 0;
}

static void byte_write(uint64_t address, uint8_t byte)
{
	struct region *region = shadow_region(address) ?: shadow_region_findnew(address);

	if (region)
		*byte_in(region, address) = byte;
}

void heap_map_add(uint64_t block, uint64_t size)
{
	uint64_t words = (size + HEAP_WORD - 1) / HEAP_WORD ?: 1;

	if (unlikely(block % HEAP_WORD))
		return;
	if (likely(words < HEAP_MAP_LONG)) {
		byte_write(block, words);
		return;
	}
	for (uint64_t digit = 1; digit <= HEAP_MAP_DIGITS; digit++, words >>= HEAP_MAP_DIGIT_BITS)
		byte_write(block + digit * HEAP_WORD, words | HEAP_MAP_DIGIT);
	byte_write(block, HEAP_MAP_LONG);
}

void heap_map_remove(uint64_t block)
{
	if (heap_map_is_start(byte_read(NULL, block)))
		byte_write(block, 0);
}

uint64_t heap_map_size(uint64_t block)
{
	return heap_map_decode(byte_read, NULL, block);
}

bool heap_map_copy(uint64_t address, uint8_t *to)
{
	struct region *region = shadow_region(address);

	if (region)
		memcpy(to, byte_in(region, address & -((uint64_t)READ_SIZE * HEAP_WORD)),
		       READ_SIZE);
	return region;
}
