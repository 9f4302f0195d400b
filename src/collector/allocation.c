#include "collector/allocation.h"

enum {
	MALLOC_ALIGNMENT = 16,
	MALLOC_PREVIOUS_IN_USE = 1,
	MALLOC_IS_MAPPED = 2,
	MALLOC_FLAGS = 7,
	MAX_ALLOCATION = 1 << 30,
	MAX_INTERIOR = 1024, /* bytes into a block at which a list or tree node is looked for */
	MIN_SLAB = 256,
	MAX_SLAB = 8192,
	MIN_SLICES = 8, /* in a slab, which has room for less than twice as many and a few */
	MAX_SLICES = 17,
	/* From the end of a slab. */
	SLAB_FREE_LIST = 48,
	SLAB_IN_USE = 40,
	SLAB_NEXT = 32,
	SLAB_PREVIOUS = 24,
};

static bool is_chunk_size(uint64_t header)
{
	uint64_t size = header & ~(uint64_t)MALLOC_FLAGS;

	return size >= 2UL * MALLOC_ALIGNMENT && size % MALLOC_ALIGNMENT == 0 &&
	       size < MAX_ALLOCATION;
}

static bool malloc_block_at(struct remote *remote, uint64_t start, struct extent *block)
{
	uint64_t header, next;

	if (start % MALLOC_ALIGNMENT || !remote_word(remote, start - 8, &header) ||
	    !is_chunk_size(header))
		return false;

	uint64_t size = header & ~(uint64_t)MALLOC_FLAGS;

	*block = (struct extent){ start, start + size - (header & MALLOC_IS_MAPPED ? 16 : 8) };
	if (header & MALLOC_IS_MAPPED)
		return size % PAGE == 0 && start % PAGE == MALLOC_ALIGNMENT;
	return remote_word(remote, block->end, &next) && is_chunk_size(next) &&
	       (next & (MALLOC_PREVIOUS_IN_USE | MALLOC_IS_MAPPED)) == MALLOC_PREVIOUS_IN_USE;
}

/* How many slices the slab that ends at END has, or 0 if there is none. Slabs form rings. */
static uint64_t slices_count(struct remote *remote, uint64_t end)
{
	uint64_t info = end - SLAB_FREE_LIST, next, back, count, spare;

	if (!remote_word(remote, end - SLAB_NEXT, &next) || next % MIN_SLAB != info % MIN_SLAB ||
	    !remote_word(remote, next + SLAB_FREE_LIST - SLAB_PREVIOUS, &back) || back != info ||
	    !remote_word(remote, end - SLAB_IN_USE, &count))
		return 0;
	count = (uint32_t)count;
	for (uint64_t link = info;
	     count <= MAX_SLICES && remote_word(remote, link, &spare) && spare;
	     link = spare & ~7ULL)
		count++;
	return count >= MIN_SLICES && count <= MAX_SLICES ? count : 0;
}

/* Before 2.76, GLib cuts aligned blocks into equal slices that have no header. */
static bool slice_at(struct remote *remote, uint64_t address, struct extent *slice)
{
	for (uint64_t size = MIN_SLAB; size <= MAX_SLAB; size *= 2) {
		uint64_t start = address & -size, count = slices_count(remote, start + size);
		struct extent slab;

		if (!count || !malloc_block_at(remote, start, &slab) ||
		    slab.end + MALLOC_ALIGNMENT < start + size)
			continue;

		uint64_t room = size - SLAB_FREE_LIST;
		uint64_t least = roundup(room / (count + 1) + 1, MALLOC_ALIGNMENT);

		*slice = (struct extent){ address, MIN(address + least, start + room) };
		return address < slice->end;
	}
	return false;
}

bool allocation_at(struct remote *remote, uint64_t start, struct extent *block)
{
	return slice_at(remote, start, block) || malloc_block_at(remote, start, block);
}

bool allocation_around(struct remote *remote, uint64_t address, struct extent *block)
{
	if (slice_at(remote, address, block))
		return true;
	for (uint64_t start = address & -MALLOC_ALIGNMENT; address - start <= MAX_INTERIOR;
	     start -= MALLOC_ALIGNMENT)
		if (malloc_block_at(remote, start, block))
			return address < block->end;
	return false;
}
