/*
 * The heap map says where the blocks that are in use begin, and how large they are. The agent
 * keeps it from what malloc and its kin are asked for and return, so it holds for any allocator.
 * refcnt-collect reads it when a process exits.
 *
 * It has one byte for each word of the program's memory. The byte of a block's first word is its
 * size in words. A larger block has HEAP_MAP_LONG there, and its size in the next bytes, seven bits
 * to each. Those have their top bit set, so that none of them looks like the start of a block:
 *
 *	malloc(24)	03
 *	malloc(8000)	7f e8 87 80 80 80 80	(1000 words = 0x68 + 7 * 128)
 *
 * Freeing a block clears only its first byte.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	HEAP_WORD = 8,
	HEAP_MAP_LONG = 0x7f,
	HEAP_MAP_DIGIT = 0x80,
	HEAP_MAP_DIGIT_BITS = 7,
	HEAP_MAP_DIGITS = 6,
};

static inline bool heap_map_is_start(uint8_t byte)
{
	return byte && byte <= HEAP_MAP_LONG;
}

/*
 * The size in bytes of the block that begins at ADDRESS, rounded up to words, or 0 for none.
 * BYTE_AT gives the map's byte for an address.
 */
static inline uint64_t heap_map_decode(uint8_t (*byte_at)(void *context, uint64_t address),
				       void *context, uint64_t address)
{
	uint64_t words = byte_at(context, address);

	if (address % HEAP_WORD || !heap_map_is_start(words))
		return 0;
	if (words == HEAP_MAP_LONG) {
		words = 0;
		for (uint64_t digit = HEAP_MAP_DIGITS; digit; digit--)
			words = words << HEAP_MAP_DIGIT_BITS |
				byte_at(context, address + digit * HEAP_WORD) % HEAP_MAP_DIGIT;
	}
	return words * HEAP_WORD;
}
