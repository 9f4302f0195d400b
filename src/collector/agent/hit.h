/* A hit is an event that a probe has seen, on its way to becoming a row of the trace. */
#pragma once

#include "collector/agent/operand.h"
#include "collector/agent/process.h"
#include "collector/agent/site.h"

struct hit {
	struct site_key key;
	uint64_t object, holder;
	int64_t count;
	bool is_first_sight; /* of the object, as far as the shadow knows */
};

/* Field by field: without vector registers, gcc clears a struct with a slow string instruction. */
HOT void hit_init(struct hit *hit, unsigned type, uint64_t object, unsigned flags)
{
	hit->key.pc = hit->key.tag = 0;
	hit->key.delta = 0;
	hit->key.type = type;
	hit->key.action = 0;
	hit->key.flags = flags;
	hit->object = object;
	hit->holder = 0;
	hit->count = 0;
	hit->is_first_sight = false;
}

HOT const struct probe_type *type_of(unsigned type)
{
	return &agent.channel->types[type];
}

HOT bool is_immortal(const struct probe_type *type, int64_t count)
{
	return unlikely(count >= type->immortal_min && count <= type->immortal_max);
}

/* SITE_ON_STACK or SITE_STATIC for an object that is not in the heap, or else 0. */
unsigned hit_place_flags(const struct stream *stream, uint64_t object, struct site_key key,
			 uint64_t sp);

HOT uint64_t stack_take(struct stream *stream, const struct firing *firing)
{
	return unwind(&stream->unwinder, firing->probe->rule, firing->registers->general);
}

/* Adds the row, uncommitted. False if it is lost, which has been counted. */
HOT bool hit_add(struct stream *stream, const struct firing *firing, uint64_t callers,
		 struct hit *hit)
{
	const struct probe_type *type = type_of(hit->key.type);

	hit->key.pc = firing->registers->pc;
	if (hit->is_first_sight)
		hit->key.flags |= hit_place_flags(stream, hit->object, hit->key,
						  firing->registers->general[REG_STACK]);
	/* An object that a child inherited is in the shadow, but new to the analyzer. */
	if (unlikely(type->flags & TYPE_TAGGED) &&
	    (hit->is_first_sight || type->flags & TYPE_VTABLE || agent.process->is_forked))
		hit->key.tag = object_tag(type, hit->object);

	uint32_t site = site_findnew(stream, callers, &hit->key);

	if (unlikely(!site || (stream->rows + 2 > BLOCK_MAX_ROWS && !stream_next_chunk(stream))))
		return false;
	if (unlikely(hit->holder))
		stream_add(stream, SITE_HOLDER, hit->holder, 0);
	/*
	 * Births are kept in order, to get the same numbers in every run, unless threads race
	 * anyway.
	 */
	bool is_unshared = agent.process->last_stream > 1 && !(type->flags & TYPE_HANDLE) &&
			   shadow_use(hit->object, stream->number) &&
			   (stream->is_racing || !hit->is_first_sight) && hit->key.type &&
			   hit->key.action != ACTION_MOVE;

	stream_add_event(stream, site, hit->object, hit->count, is_unshared);
	return true;
}

/* Fills in what every event on OBJECT has. False if there is to be none. */
HOT bool hit_begin(struct hit *hit, unsigned id, uint64_t object, unsigned flags)
{
	const struct probe_type *type = type_of(id);

	if (unlikely(type->handle_width == 4)) {
		object = (int32_t)object;
		/* The child of vfork shares our memory, but has descriptors of its own. */
		if ((int64_t)object < 0 || (type->verification && !process_is_self()))
			return false;
	} else if (!object || object == UINT64_MAX) {
		return false;
	}
	hit_init(hit, id, object, flags);
	if (object_count(type, object, &hit->count))
		return !is_immortal(type, hit->count);
	hit->key.flags |= SITE_NO_COUNT;
	return true;
}

/* Takes the stack, adds the row and commits it. */
void hit_record(struct stream *stream, const struct firing *firing, struct hit *hit);
/* Records that the object is being destroyed, unless nothing shows it to be of the hit's type. */
void hit_record_free(struct stream *stream, const struct firing *firing, struct hit *hit);
