/*
 * When a process exits, this finds out who points at the objects that are still alive, the
 * survivors. A holder seldom points at them directly, so the search goes on through blocks of the
 * heap that are no tracked objects:
 *
 *	table (survivor) -> array of buckets -> list node -> item (survivor)
 *
 * That is recorded as one pointer from the table to the item, with the offset of the table's member
 * and two hops. The search is breadth-first from all holders at once, so that each block is read
 * once and credited to the holder nearest to it. Survivors are the holders in one pass, and global
 * variables in another.
 *
 * The search stops at a survivor, unless the pointer leads into its middle. That is how intrusive
 * lists and trees are linked, so their links are followed to the next member.
 *
 * Any word that looks like an address is taken for one. Whether a pointer owns a reference is the
 * analyzer's to decide.
 */
#include "collector/scan/pointer_scan.h"

enum {
	LINK_SIZE = 24, /* a list node has two pointers and a tree node three */
	POINTER_TAGS = 7,
	AREA_BITS = 40,
	MAX_BLOCK = 16 << 20,	/* bytes that are read of one */
	SCAN_BUDGET = 32 << 20, /* bytes of untracked memory in a pass, plus the allowance for each
				   survivor */
	BUDGET_PER_SURVIVOR = 1024,
};

struct visit {
	struct extent extent;
	uint64_t holder; /* an address; for a global, a vaddr */
	int32_t offset;	 /* of the pointer in the holder that the search followed to get here */
	uint32_t module, hops;
	uint16_t link_type; /* the extent is a link in a survivor of this type, or 0 */
};

struct scan {
	struct remote *remote;
	const survivor_vec *survivors;
	struct map areas; /* the high bits of addresses that may be heap */
	struct map is_visited;
	VEC(struct visit) queue;
	uint64_t budget;
};

static const struct survivor *survivor_find(const struct scan *scan, uint64_t address)
{
	size_t at = vec_partition(scan->survivors, it->extent.end <= address);

	return at < scan->survivors->count && scan->survivors->items[at].extent.start <= address
		       ? &scan->survivors->items[at]
		       : NULL;
}

/* Most words are no pointers, and asking the process about each would be slow. */
static bool may_be_pointer(const struct scan *scan, uint64_t word)
{
	return word >= READ_SIZE && (word >> AREA_BITS || word <= UINT32_MAX) &&
	       map_find(&scan->areas, word >> AREA_BITS);
}

static void visit_add(struct scan *scan, struct visit visit)
{
	visit.extent.end = MIN(visit.extent.end, visit.extent.start + MIN(MAX_BLOCK, scan->budget));
	scan->budget -= visit.extent.end - visit.extent.start;
	vec_push(&scan->queue, visit);
}

static void block_follow(struct scan *scan, struct visit next, uint64_t address)
{
	if (!scan->budget || map_findnew(&scan->is_visited, address | 1)->value++ ||
	    !allocation_around(scan->remote, address, &next.extent))
		return;

	next.hops++;
	next.link_type = 0;
	if (!map_findnew(&scan->is_visited, next.extent.start)->value++)
		visit_add(scan, next);
}

static void pointer_record(const struct scan *scan, const struct visit *from,
			   const struct survivor *target)
{
	record_write(scan->remote->process->writer, RECORD_POINTER, scan->remote->process->id,
		     target->object, from->module, from->holder, zigzag(from->offset), from->hops);
}

/*
 * An inner pointer is taken for a link: whoever has the head of the list holds each of its members.
 */
static void link_follow(struct scan *scan, struct visit next, uint64_t address,
			const struct survivor *target)
{
	if ((next.link_type && next.link_type != target->type) ||
	    map_findnew(&scan->is_visited, address)->value++)
		return;
	/* A link's neighbour may be another link, which leads to the same members again. */
	const uint64_t way[] = { next.holder, next.offset, target->object };

	if (!map_findnew(&scan->is_visited, hash_bytes(way, sizeof(way), 0))->value++)
		pointer_record(scan, &next, target);
	next.extent = (struct extent){ address, MIN(address + LINK_SIZE, target->extent.end) };
	next.link_type = target->type;
	vec_push(&scan->queue, next);
}

static bool is_sibling_link(const struct survivor *holder, int64_t offset,
			    const struct survivor *target, uint64_t address)
{
	return holder && holder->type == target->type &&
	       llabs(offset - (int64_t)(address - target->object)) < LINK_SIZE;
}

/* HOLDER is the survivor whose own memory VISIT is, or NULL. */
static void extent_scan(struct scan *scan, struct visit visit, const struct survivor *holder,
			bool is_root)
{
	const struct probe_type *layout =
		holder ? &scan->remote->process->types.items[holder->type].layout : NULL;
	/* An object's class pointer leads to the whole type system, which the object does not own.
	 */
	uint64_t tag_address =
		layout && layout->flags & TYPE_TAGGED ? holder->object + layout->tag.offsets[0] : 0;
	uint64_t word;

	for (uint64_t at = roundup(visit.extent.start, 8); at + 8 <= visit.extent.end; at += 8) {
		if (at == tag_address || !remote_word(scan->remote, at, &word) ||
		    !may_be_pointer(scan, word))
			continue;

		uint64_t address = word & ~(uint64_t)POINTER_TAGS;
		const struct survivor *target =
			survivor_find(scan, word) ?: survivor_find(scan, address);
		struct visit next = visit;

		if (holder)
			next.offset = (int32_t)(at - holder->object);
		else if (is_root)
			next.holder += at - visit.extent.start;
		if (!holder && !visit.link_type && survivor_find(scan, at))
			continue;
		if (!target) {
			if (!visit.link_type)
				block_follow(scan, next, address);
		} else if (word == target->object || address == target->object ||
			   address == target->extent.start) {
			/*
			 * A link at offset 0 looks like a pointer to the object, so it is recorded
			 * as one.
			 */
			if (!visit.link_type &&
			    (target != holder || next.offset >= LINK_SIZE || !holder))
				pointer_record(scan, &next, target);
		} else if (target->object != visit.holder &&
			   !is_sibling_link(holder, next.offset, target, address)) {
			link_follow(scan, next, address, target);
		}
	}
}

static void queue_drain(struct scan *scan)
{
	for (size_t next = 0; next < scan->queue.count && !scan->remote->is_gone; next++)
		extent_scan(scan, scan->queue.items[next], NULL, false);
	vec_fini(&scan->queue);
	map_fini(&scan->is_visited);
}

/*
 * The C library keeps a thread's pthread_setspecific values just above its thread pointer. They
 * count as a global of that library at address 0.
 */
static void thread_values_scan(struct scan *scan, const u64_vec *thread_pointers)
{
	vec_for_each(loaded, &scan->remote->process->modules)
		if (!strncmp(lbasename(loaded->path), "libc.so", 7))
			vec_for_each(pointer, thread_pointers)
				extent_scan(scan,
					    (struct visit){ .extent = { *pointer, *pointer + PAGE },
							    .module = loaded->id },
					    NULL, false);
}

void pointers_record(struct remote *remote, const survivor_vec *survivors, const struct map *tags,
		     const u64_vec *thread_pointers)
{
	const uint64_t budget = SCAN_BUDGET + survivors->count * BUDGET_PER_SURVIVOR;
	struct scan scan = { .remote = remote, .survivors = survivors, .budget = budget };

	vec_for_each(survivor, survivors)
		map_findnew(&scan.areas, survivor->object >> AREA_BITS)->value = true;
	vec_for_each(loaded, &remote->process->modules)
		map_findnew(&scan.areas, loaded->bias >> AREA_BITS)->value = true;
	/* A GType is the address of its node in the type system, which no survivor owns. */
	map_for_each(tag, tags)
		map_findnew(&scan.is_visited, tag->key | 1)->value = true;
	vec_for_each(survivor, survivors) {
		struct extent extent = { survivor->extent.start,
					 MIN(survivor->extent.end,
					     survivor->extent.start + MAX_BLOCK) };

		extent_scan(&scan, (struct visit){ .extent = extent, .holder = survivor->object },
			    survivor, true);
	}
	queue_drain(&scan);

	scan.budget = budget;
	vec_for_each(loaded, &remote->process->modules) {
		struct vaddr_range data = loaded->data;
		struct extent extent = { loaded->bias + data.start,
					 loaded->bias +
						 MIN(data.end, (uint64_t)data.start + MAX_BLOCK) };

		if (data.start < data.end)
			extent_scan(&scan,
				    (struct visit){ .extent = extent,
						    .holder = data.start,
						    .module = loaded->id },
				    NULL, true);
	}
	thread_values_scan(&scan, thread_pointers);
	queue_drain(&scan);
	map_fini(&scan.areas);
}
