/*
 * Ends the objects of a process once its rows have run out. Being alive then is not yet a leak: the
 * process may have crashed, or the object may be a forked child's copy, or be kept on purpose.
 * docs/verdicts.md lists the fates.
 */
#include "common/lifecycle/object_state.h"

#include "common/lifecycle/object_class.h"

/* Applies what was read from the object when the process exited. */
static void survivor_apply(struct tracker *tracker, const struct trace_survivor *survivor)
{
	struct object *object =
		map_find_pointer(&tracker->objects, object_key(survivor->object, survivor->type));

	if (object && object->flags & OBJECT_LATENT && object->size &&
	    survivor->count == object->size)
		object_begin_latent(tracker, object,
				    &(struct stream_site){ .type = survivor->type });
	if (!object_is_alive(object) || object->flags & OBJECT_ON_STACK)
		return;
	if (survivor->flags & SURVIVOR_KEPT)
		object->flags |= OBJECT_KEPT;
	if (!(survivor->flags & SURVIVOR_NO_COUNT) &&
	    !object_reconcile(tracker, object, survivor->count))
		object_vanish(tracker, object);
	else if (survivor->tag_module)
		object_reclass(tracker, object,
			       object_class_findnew(tracker, object->type, survivor->tag_module,
						    survivor->tag));
}

/*
 * Whether a forked child has kept a reference of its own on an object that it inherited. That is so
 * if the count is higher than the child found it. It is also so if the child's last put is one that
 * killed the parent's or a sibling's copy, because that put gave back the inherited reference.
 */
static bool child_has_kept(const struct tracker *tracker, const struct object *object)
{
	return object->count > object->first_count ||
	       map_find(&tracker->lifecycle->last_puts,
			object_key(object->address, object->type)) == object->last_stack + 1ULL;
}

static enum fate object_fate(const struct tracker *tracker, const struct heirs *heirs,
			     const struct object *object)
{
	const struct trace_process *process = tracker_process(tracker);

	if (object->flags & (OBJECT_DEAD | OBJECT_ON_STACK))
		return FATE_FREED;
	if (object->flags & OBJECT_INHERITED && !child_has_kept(tracker, object))
		return FATE_INHERITED;
	if (object->flags & OBJECT_KEPT ||
	    (object->flags & OBJECT_STATIC && object->flags & OBJECT_FOUND &&
	     object->count <= object->first_count))
		return FATE_KEPT;
	if (!process->is_whole)
		return FATE_OPEN;
	if (process->ending == ENDING_EXEC)
		return FATE_EXECED;
	if (process->ending != ENDING_EXIT)
		return FATE_OPEN;
	if ((int64_t)map_find(&heirs->released, object_key(object->address, object->type)) >=
	    object->count)
		return FATE_INHERITED;
	return heirs->is_unfinished ? FATE_OPEN : FATE_LEAKED;
}

void tracker_finish(struct tracker *tracker, const struct heirs *heirs)
{
	const struct trace_process *process = tracker_process(tracker);

	tracker->event = (struct event){ .stamp = tracker->event.stamp, .thread = process->pid };
	if (process->is_whole)
		vec_for_each(survivor, &process->survivors)
			survivor_apply(tracker, survivor);
	/* In the order of first use, which is the same in every run although addresses are not. */
	for (size_t i = 0; i < tracker->objects.count; i++) {
		struct object *object = &tracker->slabs.items[i / SLAB_OBJECTS][i % SLAB_OBJECTS];

		object_end(tracker, object, object_fate(tracker, heirs, object));
	}
}
