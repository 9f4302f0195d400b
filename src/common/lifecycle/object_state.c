#include "common/lifecycle/object_state.h"

#include "common/lifecycle/object_class.h"

enum {
	MAX_GAP = 1 << 20, /* a count that has moved further belongs to something else by now */
};

struct object *object_findnew(struct tracker *tracker, uint64_t address, uint32_t type)
{
	struct map_entry *entry = map_findnew(&tracker->objects, object_key(address, type));

	if (entry->pointer)
		return entry->pointer;
	if (!tracker->slab_left) {
		struct object *slab = aligned_alloc(CACHE_LINE, SLAB_OBJECTS * sizeof(*slab));

		if (!slab)
			xmalloc_failed(SLAB_OBJECTS * sizeof(*slab));
		vec_push(&tracker->slabs, slab);
		tracker->slab_left = SLAB_OBJECTS;
	}

	struct object *object = *vec_last(&tracker->slabs) + SLAB_OBJECTS - tracker->slab_left--;

	*object = (struct object){ .address = address, .type = type, .flags = OBJECT_FREED };
	return entry->pointer = object;
}

uint32_t site_class(struct tracker *tracker, struct stream_site *site)
{
	if (!site->class)
		site->class =
			1 + object_class_findnew(tracker, site->type, site->tag_module, site->tag);
	return site->class - 1;
}

/* Adds OBJECT to the totals of its class, or with a SIGN of -1 takes it out. */
static inline void tally(struct tracker *tracker, const struct object *object, int sign)
{
	struct object_class *class = object_class(tracker, object);

	if (object->flags & (OBJECT_INHERITED | OBJECT_UNWANTED))
		return;
	class->created += sign;
	if (object->flags & OBJECT_DEAD)
		class->freed += sign;
	else
		class->alive += sign;
	class->peak = MAX(class->peak, class->alive);
}

static void flags_change(struct tracker *tracker, struct object *object, unsigned set,
			 unsigned clear)
{
	tally(tracker, object, -1);
	object->flags = (object->flags | set) & ~clear;
	tally(tracker, object, 1);
}

void object_vanish(struct tracker *tracker, struct object *object)
{
	if (!(object->flags & OBJECT_DEAD))
		flags_change(tracker, object, OBJECT_FREED, 0);
}

void object_end(struct tracker *tracker, struct object *object, enum fate fate)
{
	if (fate == FATE_FREED)
		object_vanish(tracker, object);
	if (object->id && !(object->flags & OBJECT_UNWANTED) && tracker->sink->end)
		tracker->sink->end(tracker->sink->context, object, fate);
}

void object_begin(struct tracker *tracker, struct object *object, struct stream_site *site,
		  enum op op, int64_t count, unsigned flags)
{
	uint32_t class = site_class(tracker, site);
	bool is_sized = tracker->lifecycle->trace->types.items[site->type].flags & TYPE_SIZED;

	object_conduct(tracker, object)->deaths_at_zero +=
		(object->flags & OBJECT_DEAD) == OBJECT_FELL_TO_ZERO && op == OP_NEW;
	object_end(tracker, object, FATE_FREED);
	*object = (struct object){
		.address = object->address,
		.count = is_sized ? 1 : count,
		.id = ++tracker->lifecycle->objects,
		.serial = ++tracker->lifecycle->classes.items[class].last_serial,
		.class = class,
		.birth_stack = tracker->event.stack,
		.last_thread = tracker->event.thread,
		.size = is_sized ? count : 0,
		.first_count = MIN(count, UINT16_MAX),
		.type = site->type,
		.flags = flags | (op == OP_FOUND ? OBJECT_FOUND : 0) |
			 (site->flags & SITE_ON_STACK ? OBJECT_ON_STACK : 0) |
			 (site->flags & SITE_STATIC ? OBJECT_STATIC : 0),
	};
	if (object_class(tracker, object)->is_unwanted)
		object->flags |= OBJECT_UNWANTED;
	tally(tracker, object, 1);
	object_conduct(tracker, object)->objects++;
	object_emit(tracker, object, op, object->count, FAULT_NONE);
}

void object_change(struct tracker *tracker, struct object *object, enum op op, int64_t delta,
		   enum fault fault)
{
	struct type_conduct *conduct = object_conduct(tracker, object);

	object_count(tracker, object, op, delta);
	conduct->unseen += op == OP_UNSEEN;
	conduct->delta_bits |= op == OP_UNSEEN ? 0 : delta;
	if (object->count <= 0 && !(object->flags & OBJECT_DEAD)) {
		flags_change(tracker, object, OBJECT_FELL_TO_ZERO, 0);
		conduct->falls_to_zero += !object->count;
		if (op == OP_PUT && (tracker->has_forked || object->flags & OBJECT_INHERITED))
			map_findnew(&tracker->lifecycle->last_puts,
				    object_key(object->address, object->type))
				->value = tracker->event.stack + 1ULL;
	} else if (object->count > 0 && (object->flags & OBJECT_DEAD)) {
		/* A guessed destructor may be a pool's release, so life may go on after it. */
		if (object->flags & OBJECT_FREE_GUESSED ||
		    (!(object->flags & (OBJECT_FREED | OBJECT_FAULTED)) && !fault))
			flags_change(tracker, object, 0, OBJECT_DEAD | OBJECT_FREE_GUESSED);
	}
	object_emit(tracker, object, op, delta, fault);
}

bool object_reconcile(struct tracker *tracker, struct object *object, int64_t read)
{
	if (read < 0 || llabs(read - object->count) > MAX_GAP)
		return false;
	if (read != object->count)
		object_change(tracker, object, OP_UNSEEN, read - object->count, FAULT_NONE);
	return true;
}

void object_begin_latent(struct tracker *tracker, struct object *object, struct stream_site *site)
{
	uint32_t stack = tracker->event.stack;

	tracker->event.stack = object->birth_stack;
	object_begin(tracker, object, site, OP_NEW, object->size, 0);
	tracker->event.stack = stack;
}

void object_free(struct tracker *tracker, struct object *object, enum fault fault)
{
	struct type_conduct *conduct = object_conduct(tracker, object);

	if (object->flags & OBJECT_FELL_TO_ZERO) {
		conduct->deaths_at_zero++;
		conduct->late_deaths +=
			tracker->lifecycle->trace->types.items[object->type].flags &
				TYPE_UNPROVEN &&
			!is_in_call_of(tracker, tracker->event.stack, object->last_stack);
	} else {
		conduct->frees_at_one += object->count == 1 && object->first_count == 1;
	}
	object_vanish(tracker, object);
	object->flags |= OBJECT_FREED;
	object_emit(tracker, object, OP_FREE, 0, fault);
}

/* Sinks keep pointers to records, so the two records trade addresses and stay where they are. */
void object_move(struct tracker *tracker, struct object *object, uint64_t address)
{
	struct object *displaced = object_findnew(tracker, address, object->type);

	if (displaced == object)
		return;
	/* A copy that was made member by member was taken for a birth. */
	object_end(tracker, displaced, FATE_FREED);
	*displaced = (struct object){ .address = object->address,
				      .type = object->type,
				      .flags = OBJECT_FREED };
	map_findnew(&tracker->objects, object_key(object->address, object->type))->pointer =
		displaced;
	map_findnew(&tracker->objects, object_key(address, object->type))->pointer = object;
	object->address = address;
}

void object_credit(struct tracker *tracker, struct object *object)
{
	flags_change(tracker, object, 0, OBJECT_FOUND | OBJECT_INHERITED);
	object->birth_stack = tracker->event.stack;
	object_emit(tracker, object, OP_NEW, 0, FAULT_NONE);
}

void object_reclass(struct tracker *tracker, struct object *object, uint32_t class)
{
	if (class == object->class)
		return;
	tally(tracker, object, -1);
	object->class = class;
	object->serial = ++object_class(tracker, object)->last_serial;

	bool comes_to_light =
		object->flags & OBJECT_UNWANTED && !object_class(tracker, object)->is_unwanted;

	if (comes_to_light)
		object->flags &= ~OBJECT_UNWANTED;
	tally(tracker, object, 1);
	if (!comes_to_light)
		return;

	uint32_t stack = tracker->event.stack;

	tracker->event.stack = object->birth_stack;
	object_emit(tracker, object, OP_NEW, object->count, FAULT_NONE);
	tracker->event.stack = stack;
}
