/* Records the objects that an exiting process still has, with their counts as they stand. */
#include "collector/scan/survivors.h"

#include "collector/scan/pointer_scan.h"

enum {
	UNKNOWN_SIZE = 64,
	OFFSET_TO_TOP = -16, /* in a C++ vtable */
};

static bool is_kept(struct remote *remote, const struct scan_type *type,
		    const struct exit_survivor *listed)
{
	uint32_t kept_bit = listed->kept_bit ?: type->kept_bit;
	uint64_t bit = listed->object * 8 + kept_bit - 1, word;

	return kept_bit && remote_word(remote, bit / 64 * 8, &word) && word >> bit % 64 & 1;
}

static bool is_leaf(struct remote *remote, const struct scan_type *type, uint64_t object)
{
	if (!type->leaf.comparison)
		return false;

	const struct operand *field = &type->leaf.tested;
	uint64_t address = object + field->offsets[0], word;
	unsigned spare = 64 - (field->width ?: 8) * 8;

	return remote_word(remote, address & ~7ULL, &word) &&
	       condition_is_met(&type->leaf,
				(word >> address % 8 * 8 << spare >> spare) + field->offsets[1]);
}

static struct extent survivor_extent(struct remote *remote, const struct exit_survivor *listed,
				     const struct scan_type *type)
{
	uint64_t start = listed->object - listed->prefix, size = type->size, to_top;
	struct extent block;

	if (is_leaf(remote, type, listed->object))
		return (struct extent){ listed->object, listed->object + 1 };
	if (listed->size)
		return (struct extent){ start, listed->object + listed->size };
	if (type->layout.flags & TYPE_VTABLE && listed->tag &&
	    remote_word(remote, listed->tag + OFFSET_TO_TOP, &to_top) && -to_top < PAGE)
		start += to_top;
	if (allocation_at(remote, start, &block))
		return block;
	return (struct extent){
		start, listed->object + (size ?: MAX(UNKNOWN_SIZE, type->layout.count_offset + 8))
	};
}

static void survivor_record(struct remote *remote, const struct exit_survivor *listed,
			    const struct scan_type *type)
{
	unsigned flags = (listed->has_count ? 0 : SURVIVOR_NO_COUNT) |
			 (is_kept(remote, type, listed) ? SURVIVOR_KEPT : 0);
	uint64_t tag = listed->tag, tag_module = 0;

	vec_for_each(loaded, &remote->process->modules) {
		struct vaddr_range extent = loaded->extent;

		if (type->layout.flags & TYPE_VTABLE &&
		    listed->tag - loaded->bias >= extent.start &&
		    listed->tag - loaded->bias < extent.end) {
			tag = listed->tag - loaded->bias;
			tag_module = loaded->id;
		}
	}
	record_write(remote->process->writer, RECORD_SURVIVOR, remote->process->id, listed->type,
		     listed->object, flags, zigzag(listed->count), tag_module, tag);
}

static int survivor_compare(const void *a, const void *b)
{
	return compare(((const struct survivor *)a)->object, ((const struct survivor *)b)->object);
}

static void extents_separate(survivor_vec *survivors)
{
	vec_sort(survivors, survivor_compare);
	for (size_t i = 1; i < survivors->count; i++) {
		struct survivor *before = &survivors->items[i - 1], *after = &survivors->items[i];

		after->extent.start =
			MIN(MAX(after->extent.start, before->object + 1), after->object);
		before->extent.end = MIN(before->extent.end, after->extent.start);
	}
}

void survivors_record(const struct exiting_process *process)
{
	struct remote remote = { .process = process };
	const struct exit_message *message = process->message;
	auto_vec VEC(struct exit_survivor) listed = { 0 };
	auto_vec survivor_vec survivors = { 0 };
	auto_map struct map tags = { 0 };
	auto_vec u64_vec thread_pointers = { 0 };
	struct map unsettled = { 0 };

	for (uint32_t i = 0; i < MIN(message->unsettled_count, MAX_CHUNKS); i++)
		map_findnew(&unsettled, message->unsettled[i])->value = true;
	vec_append(&thread_pointers, message->thread_pointers,
		   MIN(message->thread_count, MAX_CHUNKS));
	while (message) {
		size_t count = MIN(message->count, ARRAY_SIZE(message->survivors));

		vec_append(&listed, message->survivors, count);
		message = count == ARRAY_SIZE(message->survivors)
				  ? remote_ask(&remote, EXIT_LIST, 0)
				  : NULL;
	}
	vec_for_each(each, &listed) {
		if (!each->type && each->tag)
			map_findnew(&tags, each->tag)->value = true;
		if (!each->type || each->type >= process->types.count)
			continue;
		each->has_count &= !map_find(&unsettled, each->object);
		survivor_record(&remote, each, &process->types.items[each->type]);
		vec_push(&survivors,
			 { each->object,
			   survivor_extent(&remote, each, &process->types.items[each->type]),
			   each->type });
	}
	map_fini(&unsettled);
	extents_separate(&survivors);
	if (survivors.count)
		pointers_record(&remote, &survivors, &tags, &thread_pointers);
	remote_fini(&remote);
}
