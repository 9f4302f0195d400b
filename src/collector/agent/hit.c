/* The parts of recording a hit that are too large or too rare to be inlined into each probe. */
#include "collector/agent/hit.h"

#include "collector/agent/modules.h"

SLOW unsigned hit_place_flags(const struct stream *stream, uint64_t object, struct site_key key,
			      uint64_t sp)
{
	const struct unwinder *unwinder = &stream->unwinder;
	uint64_t top =
		unwinder->depth && unwinder->is_reusable ? (uint64_t)unwinder->frames[1].slot : 0;

	if (type_of(key.type)->flags & TYPE_HANDLE)
		return 0;
	if (object >= sp - RED_ZONE && object < top)
		return SITE_ON_STACK;
	if (key.action == ACTION_SET || (key.action == ACTION_NEW && !(key.flags & SITE_GUESSED)))
		return 0;
	return module_find(object) ? SITE_STATIC : 0;
}

__attribute__((noinline, hot, flatten)) void
hit_record(struct stream *stream, const struct firing *firing, struct hit *hit)
{
	if (hit_add(stream, firing, stack_take(stream, firing), hit))
		stream_commit(stream);
}

void hit_record_free(struct stream *stream, const struct firing *firing, struct hit *hit)
{
	const struct probe_type *type = type_of(hit->key.type);
	bool is_known = count_state(hit->object + type->count_offset, hit->key.type) != COUNT_NONE;

	/* One destructor may serve many types. */
	if (!is_known && type->count_width)
		return;
	stream->newborn = 0;
	hit->key.action = ACTION_FREE;
	/* The analyzer may not believe a guess, so the allocator must still be heard. */
	if (is_known && !(hit->key.flags & SITE_GUESSED))
		shadow_mark(hit->object, hit->key.type, COUNT_FREED);
	hit_record(stream, firing, hit);
}
