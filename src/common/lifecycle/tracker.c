/*
 * Decides what each row means for the object at its address. Probes see instructions and calls,
 * not intentions, so the meaning of a row depends on what came before it:
 *
 *	store 1		nothing lives here, so an object is born
 *	add 1, to 2	a get
 *	add -1, to 0	the count was 1 and not 2, so an unseen change, and then the last put
 *	free		its death
 *	add -1, to 0	the count was 1, which the dead object never left there: a successor,
 *			whose birth no probe saw, and its last put
 *	add -1, to -1	an over-release
 *
 * Each row carries the count as the agent read it, and that wins over the tracker's own sum. The
 * exception is an object that threads share, where the read may have raced with another's write.
 * Where the evidence is divided, the tracker takes the reading that accuses nobody.
 *
 * object_state.c carries out the steps that are chosen here, and fates.c judges what is left.
 */
#include "common/lifecycle/tracker.h"

#include "common/lifecycle/object_class.h"
#include "common/lifecycle/object_state.h"

enum {
	/* A larger number stored in fresh memory may be poison, until it is used as a count. */
	MAX_BIRTH_COUNT = 255,
	MAX_FOUND_COUNT = 1 << 20, /* a larger one is a pointer, or marks an immortal object */
	FORESEEN_ROWS = 32,
};

static unsigned type_flags(const struct tracker *tracker, uint32_t type)
{
	return tracker->lifecycle->trace->types.items[type].flags;
}

static bool is_gone(const struct tracker *tracker, const struct object *dead)
{
	return dead->flags & OBJECT_FREED || type_flags(tracker, dead->type) & TYPE_DIES_AT_ZERO;
}

/* Whether STACK was taken during the call whose return is the event in hand. */
static bool is_in_this_call(const struct tracker *tracker, uint32_t stack)
{
	return stack != tracker->event.stack && is_in_call_of(tracker, stack, tracker->event.stack);
}

static enum op op_of(int64_t delta)
{
	return delta > 0 ? OP_GET : OP_PUT;
}

static void object_adopt(struct tracker *tracker, struct object *object, struct stream_site *site,
			 int64_t count)
{
	bool is_inherited = !object->id && tracker_process(tracker)->is_forked;

	if (!is_inherited && !(site->flags & (SITE_IN_CONSTRUCTOR | SITE_STATIC | SITE_ON_STACK)))
		object_conduct(tracker, object)->unseen_births++;
	object_begin(tracker, object, site, OP_FOUND, count, is_inherited ? OBJECT_INHERITED : 0);
}

/* Whether a change from BEFORE at a dead object's address is made on a successor. */
static bool is_successor(const struct tracker *tracker, const struct object *dead,
			 const struct stream_site *site, int64_t before)
{
	bool may_be_unseen = type_flags(tracker, site->type) & TYPE_UNSEEN_BIRTHS ||
			     object_conduct(tracker, dead)->unseen_births ||
			     site->flags & (SITE_IN_CONSTRUCTOR | SITE_ON_STACK);

	if (site->flags & SITE_NO_COUNT)
		return may_be_unseen && (site->delta > 0 || dead->flags & OBJECT_FREED ||
					 type_flags(tracker, site->type) & TYPE_UNSEEN_BIRTHS);
	if (before < 0 || before > MAX_FOUND_COUNT)
		return false;
	if (before == 0)
		return may_be_unseen && site->delta > 0 && is_gone(tracker, dead) &&
		       (!dead->first_count || site->flags & SITE_IN_CONSTRUCTOR);
	if (before == dead->count ||
	    (before == 1 && dead->flags & OBJECT_LEFT_AT_ONE && !(site->flags & SITE_WEAK)))
		return may_be_unseen && !(dead->flags & OBJECT_FAULTED);
	return before == 1 || (before <= MAX_BIRTH_COUNT && may_be_unseen);
}

static void on_change_of_dead(struct tracker *tracker, struct object *object,
			      const struct stream_site *site, int64_t before)
{
	bool may_revive = !is_gone(tracker, object);
	enum fault fault = FAULT_NONE;

	if (may_revive && before > object->count && before <= MAX_BIRTH_COUNT) {
		object_reconcile(tracker, object, before);
	} else if (site->delta < 0) {
		fault = FAULT_OVER_RELEASE;
	} else if (!may_revive || (before != object->count && !(object->flags & OBJECT_SHARED))) {
		fault = FAULT_USE_AFTER_FREE;
		object_conduct(tracker, object)->revivals +=
			!!(object->flags & OBJECT_FREE_GUESSED);
	}
	object_change(tracker, object, op_of(site->delta), site->delta, fault);
}

/* Returns the object that the change is to be applied to, or NULL if it has been dealt with. */
static struct object *change_resolve(struct tracker *tracker, struct object *object,
				     struct stream_site *site, const struct row *row)
{
	bool has_count = !(site->flags & SITE_NO_COUNT);
	int64_t before = has_count ? (int64_t)row->count - site->delta : 1;

	if (object && object->flags & OBJECT_LATENT && has_count && before == object->size &&
	    (before || site->delta > 0)) {
		object_begin_latent(tracker, object, site);
		return object;
	}
	if (site->flags & SITE_WEAK) {
		/*
		 * A library that recycles its objects may raise the count from 0 in a helper that
		 * knows no type. All later writes of that helper are weak too, so none would tell.
		 */
		if (object && object->id && has_count && !before && site->delta == 1 &&
		    type_flags(tracker, site->type) & TYPE_UNSEEN_BIRTHS)
			object_begin(tracker, object, site, OP_NEW, 1, 0);
		return NULL;
	}
	if (object && object->id && !is_successor(tracker, object, site, before)) {
		/* Without a count, nobody knows how many references a found object began with. */
		if (!has_count)
			before = object->count + (object->flags & OBJECT_FOUND && site->delta < 0);
		on_change_of_dead(tracker, object, site, before);
		return NULL;
	}
	if (before < 0 || before > MAX_FOUND_COUNT ||
	    (!before && site->flags & SITE_SUSPECT && site->delta < 0))
		return NULL;
	if (type_flags(tracker, site->type) & TYPE_PAIR) {
		tracker->lifecycle->conduct[site->type].unseen_births +=
			!tracker_process(tracker)->is_forked;
		return NULL;
	}
	object = object_findnew(tracker, row->object, site->type);
	object_adopt(tracker, object, site, before);
	return object;
}

/* Takes BEFORE for the count of a live object. False if that shows the object to be gone. */
static bool change_reconcile(struct tracker *tracker, struct object *object,
			     const struct stream_site *site, int64_t before)
{
	if (object->flags & OBJECT_ON_STACK ||
	    (site->flags & SITE_WEAK && llabs(before - object->count) > MAX_BIRTH_COUNT) ||
	    !object_reconcile(tracker, object, before))
		object_vanish(tracker, object);
	return object_is_alive(object);
}

/*
 * A put is recorded just before it is made. In between, another thread may turn a weak reference
 * into a real one, so the put that looked like the last was not.
 */
static bool overtakes_last_put(const struct tracker *tracker, const struct object *object,
			       const struct stream_site *site, int64_t before)
{
	if (!object || (object->flags & (OBJECT_DEAD | OBJECT_FAULTED)) != OBJECT_FELL_TO_ZERO ||
	    site->delta < 0 || site->flags & SITE_NO_COUNT || before < 1 ||
	    before > MAX_BIRTH_COUNT)
		return false;
	return (object->flags & OBJECT_SHARED || object->last_thread != tracker->event.thread) &&
	       !(type_flags(tracker, site->type) & TYPE_UNSEEN_BIRTHS) &&
	       !object_conduct(tracker, object)->unseen_births;
}

/*
 * Whether STACK was taken inside the function that makes the put in hand. Having the same caller is
 * not enough, since a function that ends by jumping to the put has that too. The frame below the
 * caller must also lie in the put's function. A trace has no symbols, so that is taken to begin at
 * its first probe, and to go on past its last for as far as those are apart.
 */
static bool is_in_this_put(const struct tracker *tracker, uint32_t stack)
{
	const struct trace *trace = tracker->lifecycle->trace;
	const struct trace_stack *stacks = trace->stacks.items,
				 *put = &stacks[tracker->event.stack];
	const char *function = NULL;
	uint64_t first = UINT64_MAX, last = 0;

	if (!is_in_this_call(tracker, stack))
		return false;
	while (stacks[stack].parent != put->parent)
		stack = stacks[stack].parent;
	vec_for_each(probe, &trace->probes)
		if (probe->module == put->module && probe->vaddr == put->vaddr)
			function = probe->function;
	vec_for_each(probe, &trace->probes) {
		if (probe->module != stacks[stack].module || !function || !*function ||
		    !probe->function || strcmp(probe->function, function) != 0)
			continue;
		first = MIN(first, probe->vaddr);
		last = MAX(last, probe->vaddr);
	}
	return first <= stacks[stack].vaddr && stacks[stack].vaddr <= last + (last - first);
}

/*
 * Whether the event in hand ends a last put that the library refused. Inside that put it complained
 * and took a reference, as GStreamer does for a pad that still has its parent. The counts add up
 * afterwards, so nothing else shows that there was a put too many.
 */
static bool is_refused_put(struct tracker *tracker, const struct object *object,
			   const struct stream_site *site)
{
	if (object != tracker->rescued)
		return false;
	tracker->rescued = NULL;
	return site->delta == -1 && object->count == 2 &&
	       is_in_this_put(tracker, object->last_stack);
}

static void on_change(struct tracker *tracker, struct object *object, struct stream_site *site,
		      const struct row *row)
{
	int64_t before = (int64_t)row->count - site->delta;

	if (object_is_alive(object) &&
	    (object->last_thread != tracker->event.thread || site->flags & SITE_IN_HANDLER))
		object->flags |= OBJECT_SHARED;
	if (overtakes_last_put(tracker, object, site, before))
		object->flags |= OBJECT_SHARED;
	else if (!object_is_alive(object) ||
		 (before != object->count && !(site->flags & SITE_NO_COUNT) &&
		  !(object->flags & OBJECT_SHARED) &&
		  !change_reconcile(tracker, object, site, before)))
		object = change_resolve(tracker, object, site, row);
	if (!object)
		return;
	if (site->tag_module)
		object_reclass(tracker, object, site_class(tracker, site));
	/* A read that may have raced is ignored, unless it clears a put of an over-release. */
	if (object->count + site->delta < 0 && row->count >= 0 && !(site->flags & SITE_NO_COUNT))
		object_reconcile(tracker, object, before);
	site->is_plain_change = !site->tag_module && !(site->flags & SITE_IN_HANDLER);
	if (site->action == ACTION_PUT && !row->count)
		object->flags |= OBJECT_LEFT_AT_ONE;

	bool is_extra = is_refused_put(tracker, object, site) || object->count + site->delta < 0;

	if (tracker->event.holder == HOLDER_COMPLAINT) {
		tracker->event.holder = 0;
		tracker->rescued = object->count == 1 ? object : tracker->rescued;
	}
	object_change(tracker, object, op_of(site->delta), site->delta,
		      is_extra ? FAULT_OVER_RELEASE : FAULT_NONE);
}

/* The record for ROW's address. OBJECT is that, or NULL if there is none yet. */
static struct object *record_of(struct tracker *tracker, struct object *object,
				const struct stream_site *site, const struct row *row)
{
	return object ?: object_findnew(tracker, row->object, site->type);
}

/* Remembers a store of COUNT, which was a birth if something later finds that count there. */
static void birth_await(struct object *object, const struct stream_site *site, uint32_t count)
{
	object->size = count;
	object->flags |= OBJECT_LATENT;
	object->birth_stack = site->stack;
}

/* Whether the event in hand lies in the call that killed OBJECT, which still has its memory. */
static bool is_being_destroyed(const struct tracker *tracker, const struct object *object)
{
	return object && object->id && !(object->flags & OBJECT_DEALLOCATED) &&
	       object->last_stack != object->birth_stack &&
	       is_in_call_of(tracker, tracker->event.stack, object->last_stack);
}

static void on_set(struct tracker *tracker, struct object *object, struct stream_site *site,
		   const struct row *row)
{
	int64_t value = row->count;
	bool is_birth_count = value >= 0 && value <= MAX_BIRTH_COUNT;

	if (object_is_alive(object)) {
		int64_t delta = value - object->count;
		bool is_reborn = object->flags & OBJECT_ON_STACK ||
				 site->stack == object->birth_stack || (value == 1 && delta < -1);

		if (!is_reborn && value >= 0 &&
		    (is_birth_count || llabs(delta) <= MAX_BIRTH_COUNT)) {
			if (delta)
				object_change(tracker, object, op_of(delta), delta, FAULT_NONE);
			return;
		}
		object_vanish(tracker, object);
	}
	if (value < 0 || value > MAX_FOUND_COUNT || site->flags & SITE_WEAK ||
	    (!is_birth_count && is_being_destroyed(tracker, object)))
		return;
	if (value && is_birth_count)
		object_begin(tracker, record_of(tracker, object, site, row), site, OP_NEW, value,
			     0);
	else
		birth_await(record_of(tracker, object, site, row), site, value);
}

/* A constructor may return what a nested one made, or an old object with one more reference. */
static bool new_merge(struct tracker *tracker, struct object *object, struct stream_site *site,
		      const struct row *row)
{
	bool is_newborn =
		!(object->flags & OBJECT_RETURNED) && is_in_this_call(tracker, object->birth_stack);
	bool has_count = !(site->flags & SITE_NO_COUNT);

	if (!is_newborn && !is_in_this_call(tracker, object->last_stack) &&
	    !(site->flags & SITE_GUESSED) &&
	    !(object->flags & OBJECT_SHARED && has_count && row->count > 1))
		return false;
	if (site->flags & SITE_GUESSED && !is_newborn)
		return true;
	if (is_newborn && object->flags & OBJECT_FOUND)
		object_credit(tracker, object);
	if (site->tag)
		object_reclass(tracker, object, site_class(tracker, site));
	if (has_count && !(object->flags & OBJECT_SHARED))
		object_reconcile(tracker, object, row->count);
	object->last_stack = site->stack;
	object->flags |= OBJECT_RETURNED;
	return true;
}

/*
 * A function may hand out an object that was made before, as g_file_read_finish does. If its tag
 * shows that it is still that object, the reference of its birth is now the caller's.
 */
static bool new_hand_out(struct tracker *tracker, struct object *object, struct stream_site *site)
{
	if (!site->tag || !(type_flags(tracker, site->type) & TYPE_PRESET) ||
	    object->flags & OBJECT_INHERITED || site_class(tracker, site) != object->class ||
	    is_in_this_call(tracker, object->birth_stack) || (site->stack == object->birth_stack))
		return false;
	object_credit(tracker, object);
	return true;
}

static void on_new(struct tracker *tracker, struct object *object, struct stream_site *site,
		   const struct row *row)
{
	bool is_sized = type_flags(tracker, site->type) & TYPE_SIZED;
	int64_t count = site->flags & SITE_NO_COUNT && !is_sized ? 1 : row->count;

	if (object_is_alive(object) &&
	    (new_hand_out(tracker, object, site) || new_merge(tracker, object, site, row)))
		return;
	if (count < 0 || (count > MAX_FOUND_COUNT && !is_sized))
		return;
	if (site->flags & SITE_GUESSED && !count) {
		birth_await(record_of(tracker, object, site, row), site, 0);
	} else if (site->flags & SITE_GUESSED && count > 1) {
		/*
		 * It may as well have returned an old object, which its next get or put will show.
		 */
	} else {
		object_begin(tracker, record_of(tracker, object, site, row), site, OP_NEW, count,
			     OBJECT_RETURNED);
	}
}

static bool is_held_by_several(const struct tracker *tracker, const struct object *object)
{
	uint64_t bits = object_conduct(tracker, object)->delta_bits;

	return object->count > (int64_t)MAX(bits & -bits, 1);
}

/*
 * Discovery may have taken a function for the destructor that is none. Its call is believed at
 * count 0. At a higher count it is believed, as a fault, only while most of its calls came at 0.
 */
static bool guessed_free_stands(struct tracker *tracker, const struct object *object)
{
	struct type_conduct *conduct = object_conduct(tracker, object);

	if (object->flags & OBJECT_FELL_TO_ZERO)
		return ++conduct->frees_at_zero;
	return is_held_by_several(tracker, object) &&
	       ++conduct->frees_while_held <= conduct->frees_at_zero;
}

static void on_free(struct tracker *tracker, struct object *object, const struct stream_site *site,
		    const struct row *row)
{
	if (!object)
		return;
	object->flags &= ~OBJECT_LATENT;
	if (site->flags & SITE_ALLOCATOR)
		object->flags |= OBJECT_DEALLOCATED;
	if (!(site->flags & SITE_GUESSED))
		object->flags &= ~OBJECT_FREE_GUESSED;
	if (object->flags & OBJECT_FREED)
		return;

	/* An object on a stack ended with its frame, long before the stack itself is freed. */
	bool agrees = (site->flags & SITE_NO_COUNT || row->count == object->count) &&
		      !(object->flags & OBJECT_ON_STACK && site->flags & SITE_ALLOCATOR);

	if (site->flags & SITE_GUESSED) {
		if (!guessed_free_stands(tracker, object))
			return;
		object->flags |= OBJECT_FREE_GUESSED;
	} else if (!agrees && !(site->flags & SITE_ALLOCATOR) && object_is_alive(object)) {
		/*
		 * Memory on its way to the allocator may have been wiped; a destructor's has not.
		 */
		agrees = object_reconcile(tracker, object, row->count);
	}
	tracker->event.by_allocator = site->flags & SITE_ALLOCATOR;
	object_free(tracker, object,
		    agrees && is_held_by_several(tracker, object) ? FAULT_FREED_WHILE_HELD
								  : FAULT_NONE);
	tracker->event.by_allocator = false;
}

static void on_notice(struct tracker *tracker, const struct stream_site *site,
		      const struct row *row)
{
	const struct lifecycle_sink *sink = tracker->sink;

	if (site->action == ACTION_CRASH) {
		tracker_process(tracker)->crash_stack = site->stack;
		tracker_process(tracker)->crash_address = row->object;
	} else if (site->action == ACTION_CHECKPOINT && sink->checkpoint) {
		sink->checkpoint(sink->context,
				 tag_name(tracker->lifecycle->trace, tracker->process, row->object)
					 ?: "",
				 tracker->event.stamp);
	}
}

/*
 * Whether ROW is what nearly all are: a get or put that finds the expected count and kills nothing.
 */
static inline bool is_routine(const struct tracker *tracker, const struct object *object,
			      const struct stream_site *site, const struct row *row)
{
	return site->is_plain_change && object_is_alive(object) && row->count > 0 &&
	       object->count + site->delta == row->count &&
	       object->last_thread == tracker->event.thread && !tracker->event.holder &&
	       object != tracker->rescued;
}

static inline void on_row(struct tracker *tracker, struct stream_site *site, const struct row *row,
			  struct object *foreseen)
{
	struct object *object =
		foreseen && foreseen->address == row->object
			? foreseen
			: map_find_pointer(&tracker->objects, object_key(row->object, site->type));

	tracker->event.stamp++;
	tracker->event.stack = site->stack;
	if (is_routine(tracker, object, site, row)) {
		object_count(tracker, object, op_of(site->delta), site->delta);
		object_emit(tracker, object, op_of(site->delta), site->delta, FAULT_NONE);
		return;
	}
	if (!site->type) {
		on_notice(tracker, site, row);
		return;
	}
	switch (site->action) {
	case ACTION_CHANGE:
	case ACTION_GET:
	case ACTION_PUT:
		if (site->delta)
			on_change(tracker, object, site, row);
		break;
	case ACTION_SET:
		on_set(tracker, object, site, row);
		break;
	case ACTION_NEW:
		on_new(tracker, object, site, row);
		break;
	case ACTION_FREE:
		on_free(tracker, object, site, row);
		break;
	case ACTION_MOVE:
		if (object)
			object_move(tracker, object, tracker->event.holder);
		break;
	case ACTION_KEEP:
		if (object)
			object->flags |= OBJECT_KEPT;
		break;
	default:
		break;
	}
}

/*
 * An event leads from the map to its object, and on to the sink's data. Following that path for
 * many rows at once overlaps the waits for memory. on_row looks again where nothing was found, or
 * the object has moved since.
 */
static void objects_foresee(const struct tracker *tracker, const struct stream *stream,
			    const struct row *rows, size_t count, struct object **objects)
{
	static const struct stream_site no_site;
	const struct map map = tracker->objects;
	uintptr_t by_stack = tracker->sink->by_stack ? (uintptr_t)*tracker->sink->by_stack : 0;
	size_t item_size = tracker->sink->by_stack_item_size;
	uint64_t keys[FORESEEN_ROWS];
	size_t homes[FORESEEN_ROWS];

	if (!map.capacity) {
		memset(objects, 0, count * sizeof(struct object *));
		return;
	}
	for (size_t i = 0; i < count; i++) {
		const struct stream_site *site =
			rows[i].site >= SITE_FIRST ? &stream->sites.items[rows[i].site - SITE_FIRST]
						   : &no_site;

		keys[i] = object_key(rows[i].object, site->type);
		__builtin_prefetch((const void *)(by_stack + site->stack * item_size));
		homes[i] = map_home(&map, keys[i]);
		__builtin_prefetch(&map.entries[homes[i]]);
	}
	for (size_t i = 0; i < count; i++) {
		const struct map_entry *entry = &map.entries[homes[i]];

		/* Two entries hold nearly every key, and choosing between them takes no branch. */
		entry = &map.entries[(homes[i] + (entry->key != keys[i])) & (map.capacity - 1)];
		objects[i] = (void *)(entry->value & -(uint64_t)(entry->key == keys[i]));
		__builtin_prefetch(objects[i]);
	}
	for (size_t i = 0; i < count; i++) {
		uintptr_t user = objects[i] ? objects[i]->user : 0;

		__builtin_prefetch((const void *)user);
		__builtin_prefetch((const void *)(user + CACHE_LINE - 1));
	}
}

void tracker_feed(struct tracker *tracker, struct stream *stream, const struct row *rows,
		  size_t count)
{
	struct object *objects[FORESEEN_ROWS];

	tracker->event.thread = stream->thread;
	tracker->event.holder = stream->holder;
	for (const struct row *end = rows + count; rows < end;) {
		struct object **last = objects + MIN(end - rows, FORESEEN_ROWS);

		objects_foresee(tracker, stream, rows, last - objects, objects);
		for (struct object **object = objects; object < last; object++, rows++) {
			if (rows->site >= SITE_FIRST) {
				on_row(tracker, &stream->sites.items[rows->site - SITE_FIRST], rows,
				       *object);
				tracker->event.holder = 0;
			} else if (rows->site == SITE_THREAD) {
				tracker->event.thread = stream->thread = rows->object;
			} else if (rows->site == SITE_HOLDER) {
				tracker->event.holder = rows->object;
			}
		}
	}
	stream->holder = tracker->event.holder;
	tracker->event.holder = 0;
}

void tracker_init(struct tracker *tracker, struct lifecycle *lifecycle,
		  const struct lifecycle_sink *sink, uint32_t process)
{
	*tracker = (struct tracker){ .lifecycle = lifecycle, .sink = sink, .process = process };
	vec_for_each(class, &lifecycle->classes)
		class->alive = class->last_serial = 0;
}

void tracker_fini(struct tracker *tracker)
{
	vec_for_each(slab, &tracker->slabs)
		free(*slab);
	vec_fini(&tracker->slabs);
	map_fini(&tracker->objects);
}
