/*
 * What happens when a probe fires. The agent knows a type only as numbers, and leaves to the
 * analyzer whatever that could judge. It filters just enough to keep unrelated writes and
 * duplicates out of the trace.
 *
 * Most probes stand before an instruction that writes a count. For `lock inc [rdi + 8]`, the plan
 * says "add 1 at the first argument plus 8, to a count of type 3". on_write then reads the count,
 * say 2, takes the stack, and adds the row (object, count 3, site of that stack and a delta of 1).
 * The probe comes first because after a last put another thread may free the object at once.
 *
 * A weak probe has no type. It asks the shadow whether a live count lies at the address, and is
 * dropped if none does. Every write that is recorded keeps the shadow up to date for that.
 *
 * The other probes stand at the entry or the return of a function that a spec names. Where that
 * function also has a probed write, the two must give one event between them: a call that has been
 * recorded claims the write that follows it, and a birth by a store silences its constructor.
 */
#include "collector/agent/probe.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "collector/agent/heap.h"
#include "collector/agent/hit.h"
#include "collector/agent/hooks.h"
#include "collector/agent/modules.h"
#include "collector/agent/runtime.h"
#include "collector/agent/tags.h"

HOT enum count_state state_after(int64_t count)
{
	return count > 0 ? COUNT_LIVE : COUNT_ZERO;
}

/* Whether the value that it stores does not come from the count. */
HOT bool write_is_set(const struct probe *probe)
{
	return probe->kind == PROBE_WRITTEN || (probe->kind == PROBE_STORE && !probe->is_derived);
}

/* Works out what a write is about to do. False if it is no event. */
HOT bool write_describe(const struct firing *firing, const struct probe_type *type,
			uint64_t address, struct hit *hit)
{
	const struct probe *probe = firing->probe;
	uint64_t old, value = operand_start(firing, &probe->value) >> probe->skip * 8;

	if (!host_read(address, type->count_width, &old))
		return false;
	if (probe->kind == PROBE_SWAP)
		old = firing->registers->general[REG_SWAP_EXPECTED] >> probe->skip * 8;
	else if (probe->kind == PROBE_ADD || probe->kind == PROBE_SUBTRACT ||
		 probe->kind == PROBE_LAST_PUT)
		value = probe->kind == PROBE_ADD ? old + value : old - value;
	else if (probe->kind == PROBE_WRITTEN)
		value = old;

	int64_t before = probe_type_count(type, old), after = probe_type_count(type, value);

	if (unlikely(write_is_set(probe))) {
		hit->key.action = ACTION_SET;
		hit->count = after;
		return !is_immortal(type, after);
	}

	/* A narrow count that wraps has still moved by one. */
	unsigned spare = 64 - type->count_bits;
	int64_t delta = (int64_t)((uint64_t)(after - before) << spare) >> spare;

	hit->key.action = ACTION_CHANGE;
	hit->key.delta = (int32_t)delta;
	hit->count = (int64_t)((uint64_t)before + delta);
	if (unlikely(probe->kind == PROBE_LAST_PUT)) {
		hit->key.action = ACTION_PUT;
		if (hit->count)
			return false;
	}
	return delta && delta == (int16_t)delta && !is_immortal(type, before);
}

/* The type of the count at ADDRESS, for a write that was planned without one, or 0. */
HOT unsigned type_at(uint64_t address, unsigned width)
{
	unsigned type = cell_read(address) >> CELL_TYPE_SHIFT;

	if (likely(!type) || type_of(type)->count_width != width)
		return 0;

	enum count_state state = count_state(address, type);

	return state == COUNT_NONE || state == COUNT_FREED ? 0 : type;
}

/*
 * Compilers and linkers fold functions that are alike, so code planned for one type may be given
 * another whose count lies in the same place. Returns that other type, or else TYPE.
 */
HOT unsigned type_unfolded(uint64_t address, unsigned type)
{
	unsigned other = cell_read(address) >> CELL_TYPE_SHIFT;

	if (likely(other == type) || !other || count_state(address, other) != COUNT_LIVE)
		return type;
	return type_of(other)->count_offset == type_of(type)->count_offset &&
			       type_of(other)->count_width == type_of(type)->count_width &&
			       type_of(type)->count_width
		       ? other
		       : type;
}

/* Returns whether the stream stays busy, until on_swapped. */
HOT bool write_record(struct stream *stream, const struct firing *firing, uint64_t address,
		      unsigned id, uint64_t callers)
{
	const struct probe *probe = firing->probe;
	const struct probe_type *type = type_of(id);
	struct hit hit;

	hit_init(&hit, id, address - type->count_offset, 0);
	if (!write_describe(firing, type, address, &hit))
		return false;

	enum count_state state = count_state(address, id);
	bool is_weak = !probe->type && state != COUNT_HINTED, is_set = hit.key.action == ACTION_SET;

	hit.key.flags = is_weak ? SITE_WEAK : 0;
	hit.is_first_sight = state != COUNT_LIVE || is_set;
	/* A forked child lists at exit only the counts that it has marked itself. */
	if ((state != state_after(hit.count) || unlikely(agent.process->is_forked)) &&
	    (hit.count <= 0 || !is_weak || !is_set))
		shadow_mark(hit.object, id, state_after(hit.count));
	/* A step from 0 to 1 is a birth at a reused address, and not the get that was announced. */
	if (unlikely(stream->next_holder) && (stream->next_held_type ?: id) == id &&
	    hit.key.delta == 1 && hit.count > 1) {
		hit.holder = stream->next_holder;
		stream->next_holder = 0;
	}
	stream->newborn = is_set && !is_weak && hit.count == 1 ? hit.object : 0;
	if (unlikely(stream->claimed_count == address && stream->claimed_delta == hit.key.delta)) {
		stream->claimed_count = 0;
	} else if (hit_add(stream, firing, callers, &hit)) {
		if (probe->kind == PROBE_SWAP)
			return stream->is_swapping = true;
		stream_commit(stream);
	}
	return false;
}

/*
 * The count, its shadow cell and the site are seldom in the processor's cache, so each is
 * prefetched well before its use.
 */
static __attribute__((noinline, hot, flatten)) void on_write(const struct probe *probe,
							     struct registers *registers)
{
	const struct firing *firing = &(struct firing){ .probe = probe, .registers = registers };
	uint64_t address = operand_start(firing, &probe->subject) + probe->skip;
	unsigned id = probe->type ?: type_at(address, probe->width);
	struct stream *stream = id ? stream_acquire(firing->registers->general[REG_STACK]) : NULL;

	if (!stream)
		return;
	__builtin_prefetch((const void *)address);
	cell_prefetch(address);

	uint64_t callers = stack_take(stream, firing);

	site_prefetch(stream, callers, firing->registers->pc);
	if (probe->type && !write_is_set(probe))
		id = type_unfolded(address, id);
	if (!write_record(stream, firing, address, id, callers))
		stream_release(stream);
}

/*
 * The row was added before the swap, to keep its place in the order of events. Now it is known
 * whether the swap took place.
 */
static void on_swapped(const struct registers *registers)
{
	struct stream *stream = stream_find_swapping(registers->general[REG_STACK]);

	if (!stream)
		return;

	struct row *row = &stream->chunk->rows[stream->rows - 1];

	if (!swap_has_succeeded(registers))
		row->site = SITE_NOTHING;
	stream->is_swapping = false;
	stream_commit(stream);
	stream_release(stream);
}

/* A get or put of a dead object may return before its write, so then the call is the event. */
static bool call_is_suspect(const struct probe *probe, const struct hit *hit,
			    enum count_state state)
{
	bool is_put = probe->kind == PROBE_BEFORE_PUT;

	if (state == COUNT_FREED || (state == COUNT_ZERO && is_put))
		return true;
	return state == COUNT_LIVE && (hit->key.flags & SITE_NO_COUNT || hit->count < is_put);
}

/* Completes the put of an acquire/release pair. False if it is no event. */
static bool release_describe(const struct firing *firing, struct hit *hit, enum count_state state)
{
	const struct probe_type *type = type_of(hit->key.type);
	uint64_t caller;

	hit->is_first_sight = false;
	if (state == COUNT_LIVE || state == COUNT_HINTED)
		shadow_mark(hit->object, hit->key.type, COUNT_FREED);
	if (state == COUNT_HINTED)
		return false;
	/* If the kernel still knows the handle, this closes a new one and is no second put. */
	if (type->verification) {
		long error = type->verification == VERIFY_DESCRIPTOR
				     ? sys(fcntl, hit->object, F_GETFD)
				     : sys(msync, hit->object, 1, MS_ASYNC);

		hit->key.flags &= ~SITE_NO_COUNT;
		hit->count = error < 0 ? -1 : 0;
		return true;
	}
	/* An allocator frees blocks again as it empties its caches, and realloc may call free. */
	return state == COUNT_LIVE || !(type->flags & TYPE_PRESET) ||
	       !host_read(entry_return_slot(firing->registers), 8, &caller) ||
	       module_find(return_address_strip(caller)) != module_find(firing->registers->pc);
}

static void on_get_or_put(struct stream *stream, const struct firing *firing, struct hit *hit)
{
	const struct probe *probe = firing->probe;
	uint64_t address = hit->object + type_of(probe->type)->count_offset;
	enum count_state state = count_state(address, probe->type);
	bool is_get = probe->kind == PROBE_GET || probe->kind == PROBE_BEFORE_GET;

	if (state != COUNT_LIVE && type_unfolded(address, probe->type) != probe->type)
		return;
	if (probe_is_entry_check(probe->kind)) {
		/* A test of the count that does not abort may just look for the objects in use. */
		if (hit->key.flags & SITE_GUESSED && state != COUNT_FREED)
			return;
		if (!call_is_suspect(probe, hit, state)) {
			if (state != COUNT_LIVE && !(hit->key.flags & SITE_NO_COUNT))
				shadow_mark(hit->object, probe->type, COUNT_HINTED);
			return;
		}
		if (stream->claimed_count == address && !is_get && stream->claimed_delta < 0)
			return;
		hit->key.flags |= SITE_SUSPECT;
	}
	hit->key.action = is_get ? ACTION_GET : ACTION_PUT;
	hit->key.delta = is_get ? 1 : -1;
	hit->holder = operand_start(firing, &probe->value);
	hit->is_first_sight = state != COUNT_LIVE;
	if (type_of(probe->type)->flags & TYPE_PAIR) {
		if (!release_describe(firing, hit, state))
			return;
	} else if (!(hit->key.flags & SITE_NO_COUNT)) {
		hit->count += hit->key.delta;
		stream->claimed_count = address;
		stream->claimed_delta = hit->key.delta;
		shadow_mark(hit->object, probe->type, state_after(hit->count));
	} else if (state == COUNT_NONE && page_is_readable(hit->object)) {
		shadow_mark(hit->object, probe->type, COUNT_LIVE);
	}
	hit_record(stream, firing, hit);
}

static void on_new(struct stream *stream, const struct firing *firing, struct hit *hit)
{
	const struct probe *probe = firing->probe;
	const struct probe_type *type = type_of(probe->type);
	uint64_t size = 0;

	if (stream->newborn == hit->object && hit->count == 1 && !(type->flags & TYPE_TAGGED)) {
		stream->newborn = 0;
		return;
	}
	if ((type->tag_root && tag_root(object_tag(type, hit->object)) != type->tag_root) ||
	    (type->count_width && hit->key.flags & SITE_NO_COUNT))
		return;
	if (type->flags & TYPE_SIZED && operand_read(firing, &probe->value, &size))
		hit->count = size > INT32_MAX ? INT32_MAX : (int64_t)size;
	hit->key.action = ACTION_NEW;
	hit->is_first_sight = true;
	shadow_mark(hit->object, probe->type,
		    type->count_width ? state_after(hit->count) : COUNT_LIVE);
	hit_record(stream, firing, hit);
}

static void on_keep(struct stream *stream, const struct firing *firing, struct hit *hit)
{
	hit->key.action = ACTION_KEEP;
	hit_record(stream, firing, hit);
}

static struct call *call_in(struct stream *stream, const struct firing *firing)
{
	for (struct call *call = stream->calls + stream->call_count; call-- > stream->calls;)
		if (call->sp == firing->registers->general[REG_STACK] &&
		    call->function == firing->registers->pc)
			return call;
	return NULL;
}

/* A fiber may return from a call with another stream than it entered it with. */
static struct call *call_find(struct stream *stream, const struct firing *firing)
{
	struct call *call = call_in(stream, firing);

	for (struct stream *other = agent.process->streams; other && !call; other = other->next)
		call = call_in(other, firing);
	return call;
}

/* Calls that longjmp or an exception ended stay listed until they are among the oldest. */
static void on_enter(struct stream *stream, const struct registers *registers)
{
	if (stream->call_count == MAX_CALLS) {
		stream->call_count = MAX_CALLS / 2;
		memcpy(stream->calls, stream->calls + MAX_CALLS / 2, sizeof(stream->calls) / 2);
	}

	struct call *call = &stream->calls[stream->call_count++];

	call->sp = registers->general[REG_STACK];
	call->function = registers->pc;
	for (unsigned i = 0; i < ARGUMENT_REGISTERS; i++)
		call->arguments[i] = registers->general[argument_register(i)];
}

static void on_leave(struct stream *stream, const struct firing *firing)
{
	struct call *call = call_in(stream, firing);

	if (!call) {
		/* Only its own thread may close up another stream's list. */
		if ((call = call_find(stream, firing)))
			call->sp = 0;
		return;
	}
	for (stream->call_count--; call < stream->calls + stream->call_count; call++)
		call[0] = call[1];
}

HOT bool condition_holds(const struct firing *firing, const struct condition *condition)
{
	uint64_t word;

	return likely(condition->comparison == IF_ALWAYS) ||
	       (operand_read(firing, &condition->tested, &word) &&
		condition_is_met(condition, word));
}

static void on_checkpoint(struct stream *stream, const struct firing *firing, uint64_t name)
{
	/* The name is stored as a tag's, under a number too large for any real tag. */
	struct hit hit = { .key.action = ACTION_CHECKPOINT,
			   .object = ~(uint64_t)++agent.process->slot->cuts };

	tag_learn(stream, PROBE_TAG_NAME, hit.object, name);
	hit_record(stream, firing, &hit);
}

static void on_call(struct stream *stream, struct firing *firing)
{
	const struct probe *probe = firing->probe;
	uint64_t subject, value = 0;
	struct hit hit;

	if (probe->needs_arguments) {
		const struct call *call = call_find(stream, firing);

		/* A forked child returns from calls that only its parent entered. */
		agent.process->slot->lost_events += !call && stream->call_count;
		if (!call)
			return;
		firing->arguments = call->arguments;
	}
	if (!operand_read(firing, &probe->subject, &subject))
		return;
	firing->object = subject;
	if (!condition_holds(firing, &probe->conditions[0]) ||
	    !condition_holds(firing, &probe->conditions[1]))
		return;
	if (probe_is_about_tag(probe->kind)) {
		if (operand_read(firing, &probe->value, &value))
			tag_learn(stream, probe->kind, subject, value);
	} else if (probe->kind == PROBE_HOLD) {
		stream->next_holder = probe->type ? subject : HOLDER_COMPLAINT;
		stream->next_held_type = probe->type;
	} else if (probe->kind == PROBE_CHECKPOINT) {
		on_checkpoint(stream, firing, subject);
	} else if (!hit_begin(&hit, probe->type ?: cell_read(subject) >> CELL_TYPE_SHIFT, subject,
			      probe->flags)) {
		return;
	} else if (probe_is_get_or_put(probe->kind)) {
		on_get_or_put(stream, firing, &hit);
	} else if (probe->kind == PROBE_NEW) {
		on_new(stream, firing, &hit);
	} else if (probe->kind == PROBE_FREE) {
		hit_record_free(stream, firing, &hit);
	} else {
		on_keep(stream, firing, &hit);
	}
}

static void on_hint(const struct firing *firing)
{
	unsigned type = firing->probe->type;
	uint64_t object = operand_start(firing, &firing->probe->subject);
	uint64_t address = object + type_of(type)->count_offset;

	if (count_state(address, type) != COUNT_LIVE && page_is_readable(address))
		shadow_mark(object, type, COUNT_HINTED);
}

static __attribute__((noinline, hot)) void on_other(struct firing *firing)
{
	const struct probe *probe = firing->probe;
	struct stream *stream = stream_acquire(firing->registers->general[REG_STACK]);

	if (!stream)
		return;
	if (probe->kind == PROBE_ENTER)
		on_enter(stream, firing->registers);
	else if (probe->kind == PROBE_LEAVE)
		on_leave(stream, firing);
	else
		on_call(stream, firing);
	stream_release(stream);
}

static __attribute__((noinline, hot)) void probes_dispatch(const struct probe *probe,
							   struct registers *registers)
{
	do {
		struct firing firing = { .probe = probe, .registers = registers };

		registers->pc = probe->bias + probe->vaddr;
		if (unlikely(!agent.is_tracking) && !hook_runs_always(probe->kind))
			continue;
		if (is_heap_hook(probe->kind)) {
			heap_hook_run(&firing);
		} else if (probe->kind == PROBE_SWAPPED) {
			on_swapped(registers);
		} else if (probe_is_write(probe->kind)) {
			on_write(probe, registers);
		} else if (probe->kind == PROBE_HINT) {
			on_hint(&firing);
		} else if (!probe_is_hook(probe->kind)) {
			on_other(&firing);
		} else {
			hook_run(probe->kind, registers);
		}
	} while (probe++->has_next);
}

/* Most sites have one probe, on a write. That case is a tail call, which saves no register. */
__attribute__((used, hot)) void probe_fire(const struct probe *probe, struct registers *registers)
{
	registers->general[REG_STACK] += probe->sp_adjust;
	registers->pc = probe->bias + probe->vaddr;
	if (likely(probe_foresees_write(probe->kind) && !probe->has_next && agent.is_tracking))
		on_write(probe, registers);
	else
		probes_dispatch(probe, registers);
}
