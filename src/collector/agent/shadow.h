/*
 * What the agent knows about the host's memory, in sparse tables indexed by address: which pages
 * can be read, and where counts and objects lie. A forked child inherits it, as it does the
 * objects.
 */
#pragma once

#include "collector/agent/agent.h"

enum {
	REGION_BITS = 26,
	REGION_PAGES = (1 << REGION_BITS) / PAGE,
	REGION_CELLS = (1 << REGION_BITS) / 8,
	CELLS_PER_STRIPE = 2048,
	LINE = 64,
	REGION_LINES = (1 << REGION_BITS) / LINE,
	LINE_SHARED = UINT16_MAX,
};

enum count_state {
	COUNT_NONE,
	COUNT_LIVE,
	COUNT_ZERO,
	COUNT_FREED,
	COUNT_HINTED, /* the next write to it is surely a count's */
};

/* Describes eight bytes. Where two objects share them, the later one wins. */
typedef uint16_t cell;

enum {
	CELL_STATE = 7,	      /* enum count_state of a count that begins here */
	CELL_OBJECT = 1 << 3, /* an object begins here, and has not been freed */
	CELL_PLACE_SHIFT = 4, /* two bits: where in the cell the count begins, in 16-bit steps */
	CELL_TYPE_SHIFT = 6,
};

_Static_assert(MAX_TYPES <= 1 << (16 - CELL_TYPE_SHIFT), "a cell holds any type");

struct region {
	struct region *next;
	uint64_t start;
	bool is_readable[REGION_PAGES];
	uint32_t marked_by[REGION_CELLS / CELLS_PER_STRIPE]; /* the last process to add a count */
	_Atomic uint16_t users[REGION_LINES]; /* the one stream with events there, or LINE_SHARED */
	cell cells[REGION_CELLS];
	uint8_t heap_map[REGION_CELLS];
};

extern struct region *_Atomic *shadow_regions;
extern struct region *_Atomic shadow_list;

/* False if there is no memory for it. */
bool shadow_start(void);
/* NULL if there is no memory for it. */
struct region *shadow_region_findnew(uint64_t address);
bool shadow_learn_page(uint64_t address);
/* To be called before pages are unmapped or made unreadable. */
void shadow_forget_pages(uint64_t address, uint64_t size);
void shadow_forget_all_pages(void);
/* Asks the kernel, and remembers nothing. */
bool page_is_readable_now(uint64_t address);

HOT struct region *shadow_region(uint64_t address)
{
	if (unlikely(address >> ADDRESS_BITS))
		return NULL;
	return atomic_load_explicit(&shadow_regions[address >> REGION_BITS], memory_order_acquire);
}

HOT bool page_is_readable(uint64_t address)
{
	struct region *region = shadow_region(address);

	return likely(region && region->is_readable[address / PAGE % REGION_PAGES]) ||
	       shadow_learn_page(address);
}

/* Reads 1, 2, 4 or 8 bytes. */
HOT bool host_read(uint64_t address, unsigned width, uint64_t *value)
{
	typedef volatile uint16_t __attribute__((aligned(1))) loose_u16;
	typedef volatile uint32_t __attribute__((aligned(1))) loose_u32;
	typedef volatile uint64_t __attribute__((aligned(1))) loose_u64;

	if (!page_is_readable(address) ||
	    (unlikely(address % PAGE + width > PAGE) && !page_is_readable(address + width - 1)))
		return false;
	if (width == 4)
		*value = *(loose_u32 *)address;
	else if (width == 8)
		*value = *(loose_u64 *)address;
	else
		*value = width == 2 ? *(loose_u16 *)address : *(volatile uint8_t *)address;
	return true;
}

/* 0 where nothing is known. */
HOT cell cell_read(uint64_t address)
{
	struct region *region = shadow_region(address);

	return region ? region->cells[address / 8 % REGION_CELLS] : 0;
}

HOT void cell_prefetch(uint64_t address)
{
	struct region *region = shadow_region(address);

	if (likely(region))
		__builtin_prefetch(&region->cells[address / 8 % REGION_CELLS]);
	if (likely(region) && agent.process->last_stream > 1)
		__builtin_prefetch((const void *)&region->users[address / LINE % REGION_LINES]);
}

/* The cell of a count at ADDRESS, apart from its state and from CELL_OBJECT. */
HOT cell cell_identity(uint64_t address, unsigned type)
{
	return type << CELL_TYPE_SHIFT | (address / 2 % 4) << CELL_PLACE_SHIFT;
}

/* Whether a count begins in the cell whose object has not been freed. */
HOT bool cell_has_count(cell found)
{
	return (found & CELL_STATE) != COUNT_NONE && (found & CELL_STATE) != COUNT_FREED;
}

/* The object whose count is described by FOUND, the cell of the word at ADDRESS. */
HOT uint64_t shadow_object_at(uint64_t address, cell found)
{
	const struct probe_type *type = &agent.channel->types[found >> CELL_TYPE_SHIFT];

	return address + (found >> CELL_PLACE_SHIFT & 3) * 2UL - (type->count_offset & ~1);
}

HOT enum count_state count_state(uint64_t address, unsigned type)
{
	cell found = cell_read(address);

	return (found & ~(CELL_STATE | CELL_OBJECT)) == cell_identity(address, type)
		       ? found & CELL_STATE
		       : COUNT_NONE;
}

/* Notes that a stream has an event on OBJECT. Returns whether no other has ever had one near it. */
HOT bool shadow_use(uint64_t object, uint32_t stream)
{
	struct region *region = shadow_region(object);

	if (unlikely(!region))
		return false;

	_Atomic uint16_t *user = &region->users[object / LINE % REGION_LINES];
	uint16_t found = atomic_load_explicit(user, memory_order_relaxed);

	if (likely(found == stream) || found == LINE_SHARED)
		return found != LINE_SHARED;
	if (!found && stream < LINE_SHARED && atomic_compare_exchange_strong(user, &found, stream))
		return true;
	*user = LINE_SHARED;
	return false;
}

/* Records the state of OBJECT's count, and with it whether an object begins at OBJECT. */
void shadow_mark(uint64_t object, unsigned type, enum count_state state);
