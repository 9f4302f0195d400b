/*
 * An object lives in a block of the heap, and not always at its start: it may be a member of a
 * larger struct, or one of an array. So whatever happens to a block happens to every count in it.
 *
 *	v = malloc(32)		the heap map gains a block of four words
 *	v[0].refs = 1		the shadow gains a count at v, and later one at v + 16
 *	w = realloc(v, 64)	two ACTION_MOVE rows: v is now w, and v + 16 is w + 16
 *	free(w)			two ACTION_FREE rows
 *
 * Allocators call each other: g_slice_alloc takes slabs from posix_memalign, and some reallocs call
 * malloc and free. Only the outermost call gives the program a block, so the others are ignored.
 */
#include "collector/agent/heap.h"

#include <sys/mman.h>

#include "collector/agent/heap_map.h"
#include "collector/agent/hit.h"

enum {
	MAX_MOVES = 32,	   /* reallocs of blocks with counts, in progress at once */
	MAX_GROWTH = 16,   /* of a block that is copied by hand, as a factor */
	MOVE_TRIES = 2000, /* a tenth of a millisecond apart */
};

/* The thread's outermost call of an allocator. */
static __thread struct request {
	uint64_t sp; /* on entry; 0 outside a call */
	uint64_t return_address;
	uint64_t size;
	uint64_t result_address; /* for posix_memalign */
	uint64_t old_block, old_size;
	bool has_counts; /* the old block */
	struct move *move;
} request;

/*
 * What the thread was last given, by the logarithm of its size. The addresses are inverted, because
 * LeakSanitizer searches this memory for pointers and would take the blocks for reachable.
 */
static __thread uint64_t newest_blocks[64];

/*
 * realloc frees the old block before the agent hears that it has moved, and another thread may be
 * given that memory in between. That thread waits until the old block's counts have been moved out.
 */
static struct move {
	_Atomic uint64_t start, end;
} moves[MAX_MOVES];
static _Atomic uint32_t move_count;

static struct move *move_begin(uint64_t start, uint64_t end)
{
	for (struct move *move = moves; move < moves + MAX_MOVES; move++) {
		uint64_t unused = 0;

		if (atomic_compare_exchange_strong(&move->start, &unused, start)) {
			move->end = end;
			move_count++;
			return move;
		}
	}
	return NULL;
}

static void move_end(struct move *move)
{
	if (!move || !atomic_exchange(&move->end, 0))
		return;
	move_count--;
	move->start = 0;
}

static SLOW void moves_await(uint64_t start, uint64_t end)
{
	for (struct move *move = moves; move < moves + MAX_MOVES; move++) {
		for (int tries = 0; move != request.move && start < move->end && move->start < end;
		     tries++) {
			/* Its thread is gone, as it is in a forked child. */
			if (tries == MOVE_TRIES)
				move_end(move);
			sys(nanosleep, &(struct timespec){ .tv_nsec = 100000 }, 0);
		}
	}
}

/* Moves *AT up to the next word before END with the count of an unfreed object. 0 for none. */
HOT cell count_next(uint64_t *at, uint64_t end)
{
	const uint64_t stripe_size = CELLS_PER_STRIPE * HEAP_WORD;

	while (*at < end) {
		const struct region *region = shadow_region(*at);
		uint64_t stripe_end = (*at | (stripe_size - 1)) + 1;

		if (!region)
			stripe_end = (*at | ((1UL << REGION_BITS) - 1)) + 1;
		if (!region ||
		    !region->marked_by[*at / HEAP_WORD % REGION_CELLS / CELLS_PER_STRIPE]) {
			*at = stripe_end;
			continue;
		}
		for (; *at < end && *at < stripe_end; *at += HEAP_WORD) {
			cell found = region->cells[*at / HEAP_WORD % REGION_CELLS];

			if (cell_has_count(found) &&
			    !(type_of(found >> CELL_TYPE_SHIFT)->flags & TYPE_PAIR))
				return found;
		}
	}
	return 0;
}

static SLOW void object_free(const struct firing *firing, uint64_t object, unsigned type)
{
	struct hit hit;

	if (!hit_begin(&hit, type, object, SITE_ALLOCATOR))
		return;

	struct stream *stream = stream_acquire(firing->registers->general[REG_STACK]);

	if (stream) {
		hit_record_free(stream, firing, &hit);
		stream_release(stream);
	}
}

/* FOUND is the cell of its count. */
static SLOW void object_move(const struct firing *firing, uint64_t from, uint64_t to, cell found)
{
	unsigned type = found >> CELL_TYPE_SHIFT;
	struct stream *stream = stream_acquire(firing->registers->general[REG_STACK]);
	struct hit hit;

	if (!stream)
		return;
	hit_init(&hit, type, from, SITE_ALLOCATOR | SITE_NO_COUNT);
	hit.key.action = ACTION_MOVE;
	hit.holder = to;
	shadow_mark(from, type, COUNT_FREED);
	shadow_mark(to, type, found & CELL_STATE);
	shadow_use(to, stream->number);
	hit_record(stream, firing, &hit);
	stream->newborn = 0;
	stream_release(stream);
}

static bool bytes_equal(uint64_t a, uint64_t b, uint64_t size)
{
	uint64_t in_a, in_b;

	for (uint64_t at = 0; at < size; at += sizeof(int))
		if (!host_read(a + at, sizeof(int), &in_a) ||
		    !host_read(b + at, sizeof(int), &in_b) || in_a != in_b)
			return false;
	return true;
}

/* Whether the objects in BLOCK, of which some are still in use, have been copied to COPY. */
static bool is_copied_to(uint64_t block, uint64_t size, uint64_t copy)
{
	uint64_t counts = 0, stored = 0, last = 0;
	int64_t count, copied, most = 0;
	cell found;

	for (uint64_t at = block; (found = count_next(&at, block + size)); at += HEAP_WORD) {
		const struct probe_type *type = type_of(found >> CELL_TYPE_SHIFT);
		uint64_t object = shadow_object_at(at, found);
		cell twin = cell_read(at - block + copy);

		if (!object_count(type, object, &count) ||
		    !object_count(type, object - block + copy, &copied) || count != copied ||
		    (cell_has_count(twin) && twin != found))
			return false;
		if ((found & CELL_STATE) == COUNT_LIVE && count > most)
			most = count;
		counts++;
		stored += cell_has_count(twin);
		last = at - block;
	}
	/* Counts that were copied one by one look like births, but a newborn has only one owner. */
	if (stored)
		return most > 1;
	/* An array need not be full, and the last word may be only partly the block's. */
	return most && bytes_equal(block, copy, counts > 1 ? last : size - sizeof(int));
}

static unsigned size_class(uint64_t size)
{
	return 63 - __builtin_clzll(size | 1);
}

/*
 * A program may grow a block by hand, as std::vector does: allocate a larger one, copy, and free
 * the old one. Returns the block that BLOCK has gone to in that way, or 0.
 */
static SLOW uint64_t grown_copy(uint64_t block, uint64_t size)
{
	for (unsigned class = size_class(size); class <= size_class(size * MAX_GROWTH); class ++) {
		uint64_t copy = ~newest_blocks[class];

		if (heap_map_size(copy) > size && is_copied_to(block, size, copy))
			return copy;
	}
	return 0;
}

/* The first KEPT bytes of BLOCK are at COPY now, and the rest are gone. */
static void counts_follow(const struct firing *firing, uint64_t block, uint64_t size, uint64_t copy,
			  uint64_t kept)
{
	cell found;

	for (uint64_t at = copy == block ? block + kept : block;
	     (found = count_next(&at, block + size)); at += HEAP_WORD) {
		uint64_t object = shadow_object_at(at, found);

		if (at - block < kept)
			object_move(firing, object, object - block + copy, found);
		else
			object_free(firing, object, found >> CELL_TYPE_SHIFT);
	}
}

/*
 * How far the object that begins at ADDRESS has its count from there, plus a word; or 0. This
 * stands in for the size of a block that was allocated before there was anything to track.
 */
static uint64_t object_reach(uint64_t address)
{
	cell found = cell_read(address);

	return found & CELL_OBJECT ? type_of(found >> CELL_TYPE_SHIFT)->count_offset + HEAP_WORD
				   : 0;
}

static void object_free_at(const struct firing *firing, uint64_t address)
{
	cell found = cell_read(address);

	if (found & CELL_OBJECT && !(type_of(found >> CELL_TYPE_SHIFT)->flags & TYPE_PAIR))
		object_free(firing, address, found >> CELL_TYPE_SHIFT);
}

/* Whether the thread is inside its request. One that an exception ended has lost its frame. */
HOT bool is_nested(uint64_t sp)
{
	uint64_t return_address;

	return unlikely(sp < request.sp) && host_read(request.sp, HEAP_WORD, &return_address) &&
	       return_address == request.return_address;
}

HOT void block_free(const struct firing *firing, uint64_t block)
{
	uint64_t size = heap_map_size(block), at = block;

	if (block == request.old_block && is_nested(firing->registers->general[REG_STACK]))
		return;
	if (unlikely(!size)) {
		object_free_at(firing, block);
		return;
	}
	heap_map_remove(block);
	if (likely(!count_next(&at, block + size)))
		return;

	/* Nearly always the block is one object, whose last put has just been made. */
	uint64_t rest = at + HEAP_WORD;
	bool is_in_use =
		(cell_read(at) & CELL_STATE) == COUNT_LIVE || count_next(&rest, block + size);
	uint64_t copy = is_in_use ? grown_copy(block, size) : 0;

	counts_follow(firing, block, size, copy, copy ? size : 0);
}

static void chain_free(const struct firing *firing, uint64_t block, uint64_t link_offset)
{
	/* A block leaves the map as it is freed, so a chain that is a ring ends too. */
	while (heap_map_size(block)) {
		block_free(firing, block);
		if (!host_read(block + link_offset, HEAP_WORD, &block))
			return;
	}
}

HOT void request_begin(const struct firing *firing, uint64_t subject)
{
	uint64_t sp = firing->registers->general[REG_STACK];
	bool is_resize = firing->probe->kind == HOOK_REALLOCATE;

	if (is_nested(sp))
		return;
	request.sp = sp;
	request.return_address = *(const uint64_t *)sp;
	request.size = operand_start(firing, &firing->probe->value);
	request.result_address = is_resize ? 0 : subject;
	request.old_block = is_resize ? subject : 0;
	if (!request.old_block)
		return;
	request.old_size = heap_map_size(subject) ?: object_reach(subject);
	/* From here on the memory may be another thread's. */
	heap_map_remove(subject);

	uint64_t at = subject, end = subject + request.old_size;

	request.has_counts = count_next(&at, end);
	request.move = request.has_counts ? move_begin(subject, end) : NULL;
}

HOT void request_end(const struct firing *firing)
{
	uint64_t block = firing->registers->general[REG_RESULT];
	uint64_t result_address = request.result_address;

	if (firing->registers->general[REG_STACK] != request.sp)
		return;
	request.sp = request.result_address = 0;
	if (result_address && ((int)block || !host_read(result_address, HEAP_WORD, &block)))
		return;
	if (unlikely(block == (uint64_t)MAP_FAILED))
		block = 0;
	if (unlikely(atomic_load_explicit(&move_count, memory_order_relaxed)) && block)
		moves_await(block, block + request.size);
	if (block) {
		heap_map_add(block, request.size);
		newest_blocks[size_class(request.size)] = ~block;
	}
	if (!request.old_block)
		return;
	if (!block && request.size)
		heap_map_add(request.old_block, request.old_size);
	else if (request.has_counts)
		counts_follow(firing, request.old_block, request.old_size, block,
			      block ? request.size : 0);
	move_end(request.move);
	request.move = NULL;
	request.old_block = 0;
}

/* An allocator's own mappings are none of the program's, and the kernel refuses unaligned ones. */
static void mapping_note(const struct firing *firing, uint64_t start, uint64_t size)
{
	if (size && !(start % PAGE) && !((start | size) >> ADDRESS_BITS) &&
	    !is_nested(firing->registers->general[REG_STACK]))
		heap_map_add(start, size);
}

__attribute__((hot)) void heap_hook_run(const struct firing *firing)
{
	const struct probe *probe = firing->probe;
	uint64_t subject = operand_start(firing, &probe->subject);

	if (probe->kind == HOOK_ALLOCATED)
		request_end(firing);
	else if (probe->kind == HOOK_ALLOCATE || probe->kind == HOOK_REALLOCATE)
		request_begin(firing, subject);
	else if (probe->kind == HOOK_FREE_BLOCK)
		block_free(firing, subject);
	else if (probe->kind == HOOK_MAPPED)
		mapping_note(firing, subject, operand_start(firing, &probe->value));
	else if (probe->kind == HOOK_FREE_CHAIN)
		chain_free(firing, subject, operand_start(firing, &probe->value));
	else
		object_free_at(firing, subject);
}
