/*
 * The slow paths of a stream: finding one for a thread, changing chunks, and beginning a run.
 *
 * The analyzer must merge the threads' rows in the order in which they happened, but an atomic
 * counter for each event would be too slow. So rows carry a stamp, and a run is the rows of one
 * stream that share one. A thread keeps its stamp for as long as that is the last one taken in the
 * process:
 *
 *	thread A	get get		put
 *	thread B		get put		put
 *	stamp		1   1	2   2	3	4
 *
 * A thread that works alone thus only reads the counter. Threads that record at the same time would
 * still write it at every event. After many short runs, a stream therefore lets each run last for
 * MIN_RUN_ROWS, as long as its events are on objects that no other thread has used.
 *
 * Nothing tells the agent that a thread has ended. Its stream stays in the process's list, and a
 * new thread takes it over.
 */
#include "collector/agent/stream.h"

#include <errno.h>

#include "collector/agent/entry.h"
#include "collector/agent/exit.h"
#include "collector/agent/memory.h"
#include "collector/agent/process.h"
#include "collector/agent/runtime.h"
#include "collector/agent/shadow.h"
#include "collector/agent/signal_mask.h"
#include "collector/agent/site.h"

enum {
	CHUNKS_PER_RING = 4,
	CHUNK_HOMES = 16,
	MIN_RUN_ROWS = 128,
	MAX_SHORT_RUNS = 32,
	LIVENESS_CHECKS = 8, /* for each new thread, so that starting one takes constant time */
};

__thread struct stream *thread_stream;
__attribute__((used)) __thread uint64_t thread_gate;

static struct stream *stream_new(uint32_t thread)
{
	struct stream *stream = memory_map(sizeof(*stream));

	if (!stream)
		return NULL;
	if (!unwinder_init(&stream->unwinder) || !id_table_init(&stream->site_ids) ||
	    !id_table_init(&stream->node_ids)) {
		memory_unmap(stream, sizeof(*stream));
		return NULL;
	}
	stream->rows = BLOCK_MAX_ROWS;
	stream->sites = SITE_FIRST;
	stream->serial = agent.serial;
	stream->unloads = agent.unloads;
	stream->number = ++agent.process->last_stream;
	stream->thread = thread;
	stream->owner = &thread_stream;
	stream->next = agent.process->streams;
	while (!atomic_compare_exchange_weak(&agent.process->streams, &stream->next, stream))
		;
	return stream;
}

/*
 * `thread` is 0 while `owner` changes. A third thread that saw the new id with the old owner could
 * take the stream as well.
 */
static bool stream_take(struct stream *stream, uint32_t from, uint32_t thread)
{
	if (!from || !atomic_compare_exchange_strong(&stream->thread, &from, 0))
		return false;
	stream->owner = &thread_stream;
	stream->thread = thread;
	return true;
}

/*
 * A thread has surely ended if this one has inherited its thread-local storage. Failing that, the
 * kernel is asked about the threads of a few streams.
 */
static struct stream *stream_of_ended_thread(uint32_t thread)
{
	struct process *process = agent.process;
	uint32_t first = thread * LIVENESS_CHECKS % (process->last_stream + 1), index = 0;

	for (struct stream *stream = process->streams; stream; stream = stream->next) {
		uint32_t other = stream->thread;

		if (stream->owner == &thread_stream && stream_take(stream, other, thread))
			return stream;
	}
	if (process->last_stream <= LIVENESS_CHECKS)
		first = 0;
	for (struct stream *stream = process->streams; stream; stream = stream->next, index++) {
		uint32_t other = stream->thread;

		if (index - first < LIVENESS_CHECKS &&
		    sys(tgkill, process->pid, other, 0) == -ESRCH &&
		    stream_take(stream, other, thread))
			return stream;
	}
	return NULL;
}

static void stream_for_thread(void)
{
	uint32_t thread = sys(gettid);
	struct stream *stream = stream_of_ended_thread(thread) ?: stream_new(thread);

	thread_stream = stream;
	thread_gate = (uint64_t)stream;
	if (!stream)
		return;
	stream->next_of_thread = NULL;
	stream->call_count = stream->epoch = 0;
	/* The ended thread may have left a fiber in the middle of a probe. */
	if (stream->set_aside_at || stream->busy_at)
		thread_gate = (stream->set_aside_at ?: stream->busy_at) | GATE_HELD;
}

/* Whether the stack still has the copy of SP that a probe which fired there has saved. */
static bool probe_frame_is_intact(uint64_t sp)
{
	typedef volatile uint64_t __attribute__((aligned(1))) loose_word;
	uint64_t at = sp - RED_ZONE - 8;

	if (!page_is_readable_now(at + 7))
		return false;
	for (; at >= sp - MAX_PROBE_FRAME; at -= 8) {
		if (at / PAGE != (at + 8) / PAGE && !page_is_readable_now(at))
			return false;
		if (*(loose_word *)at == sp)
			return true;
	}
	return false;
}

/*
 * Whether the probe that has the stream will never finish, as after a siglongjmp. That is so if the
 * probe at SP overlaps its frame, or if that frame has been overwritten. Which of the two is higher
 * says nothing, since they may be on different stacks. A compare-and-swap has no frame between its
 * two probes, and may enter the second meanwhile, so the frame is looked for twice.
 */
static bool stream_is_abandoned(const volatile struct stream *stream, uint64_t sp)
{
	uint64_t held_at = stream->set_aside_at;

	if (sp + MIN_PROBE_FRAME > held_at && held_at + MIN_PROBE_FRAME > sp)
		return true;
	return !probe_frame_is_intact(held_at) && !stream->is_swapping &&
	       !probe_frame_is_intact(held_at);
}

/* After a definition that was left half-made, the ids so far cannot be built on. */
static void stream_start_over(struct stream *stream)
{
	id_table_clear(&stream->site_ids);
	id_table_clear(&stream->node_ids);
	stream->nodes = stream->announced_thread = 0;
	stream->sites = SITE_FIRST;
	stream->number = ++agent.process->last_stream;
	stream->is_defining = false;
	stream_next_chunk(stream);
}

/* Returns the link to one of this thread's streams that no probe is using, or to the list's end. */
static struct stream **idle_link_find(uint64_t sp)
{
	struct stream **link;

	for (link = &thread_stream; *link; link = &(*link)->next_of_thread)
		if (!(*link)->set_aside_at || (*link)->is_returned)
			return link;
	for (link = &thread_stream; *link; link = &(*link)->next_of_thread) {
		struct stream *stream = *link;

		if (stream_is_abandoned(stream, sp)) {
			stream->epoch = stream->busy_at = 0;
			stream->is_swapping = false;
			stream->rows = stream->header ? stream->header->rows : BLOCK_MAX_ROWS;
			break;
		}
	}
	return link;
}

/* Makes an idle stream the thread's current one, and returns it. NULL if there is no memory. */
static struct stream *stream_find_idle(uint64_t sp)
{
	if (thread_gate & GATE_HELD) {
		thread_stream->set_aside_at = thread_gate - GATE_HELD;
		agent.process->has_set_aside = true;
	}

	struct stream **link = idle_link_find(sp);
	struct stream *stream = *link ?: stream_new(thread_stream->thread);

	if (!stream)
		return NULL;
	if (stream != thread_stream) {
		*link = stream->next_of_thread;
		stream->next_of_thread = thread_stream;
		thread_stream = stream;
	}
	stream->set_aside_at = 0;
	stream->is_returned = false;
	thread_gate = (uint64_t)stream;
	return stream;
}

static bool stream_refresh(struct stream *stream, uint32_t thread)
{
	uint64_t epoch = agent.process->epoch;
	uint32_t unloads = agent.unloads;

	if (stream->is_defining)
		stream_start_over(stream);
	if (stream->epoch != epoch)
		unwinder_reset(&stream->unwinder, stream->unloads != unloads);
	if (stream->unloads != unloads) {
		id_table_clear(&stream->site_ids);
		id_table_clear(&stream->node_ids);
	}
	stream->unloads = unloads;
	if (stream->announced_thread != thread) {
		if (stream->rows == BLOCK_MAX_ROWS && !stream_next_chunk(stream))
			return false;
		stream_add(stream, SITE_THREAD, thread, 0);
		stream_commit(stream);
		stream->announced_thread = thread;
	}
	stream->epoch = epoch;
	return agent.process->state == PROCESS_RECORDING;
}

SLOW struct stream *stream_acquire_slowly(uint64_t sp)
{
	if (!process_join()) {
		exit_yield();
		return NULL;
	}

	WITHOUT_SIGNALS;

	if (!thread_stream || thread_stream->serial != agent.serial)
		stream_for_thread();

	struct stream *stream = thread_stream ? stream_find_idle(sp) : NULL;

	if (!stream || !stream_refresh(stream, thread_stream->thread)) {
		agent.process->slot->lost_events += agent.process->state == PROCESS_RECORDING;
		exit_yield();
		return NULL;
	}
	stream->busy_at = sp;
	thread_gate = sp | GATE_HELD;
	return stream;
}

static bool is_other_busy(const struct stream *stream)
{
	const volatile struct stream *other = agent.process->streams;

	for (int looks = 0; other && looks < LIVENESS_CHECKS; looks++, other = other->next)
		if (other->thread != stream->thread && other->busy_at)
			return true;
	return false;
}

__attribute__((noinline)) void stream_begin_run(struct stream *stream)
{
	struct process_slot *slot = agent.process->slot;

	stream->short_runs =
		stream->rows - stream->run_start <= 2 * MIN_RUN_ROWS ? stream->short_runs + 1 : 0;
	stream->min_run_end = stream->short_runs > MAX_SHORT_RUNS ? stream->rows + MIN_RUN_ROWS : 0;
	stream->is_racing = stream->min_run_end && (stream->is_racing || is_other_busy(stream));
	stream->run_start = stream->rows;
	stream->cuts = slot->cuts;
	stream->stamp = ++slot->stamp;
}

static void chunk_pack(void *argument)
{
	struct stream *stream = argument;
	struct block block = { stream->chunk->rows, stream->chunk->definitions,
			       stream->header->rows, stream->header->definitions_size };

	stream->header->packed_size = block_pack(&stream->packer, &block, stream->chunk->packed);
}

SLOW bool stream_next_chunk(struct stream *stream)
{
	struct channel *channel = agent.channel;
	WITHOUT_SIGNALS;

	if (stream->header) {
		call_on_stack(chunk_pack, stream, stream->packer_stack + PACKER_STACK,
			      channel->cpu_features);
		/*
		 * Waking refcnt-collect costs as much as a thousand events, and it also wakes by
		 * itself every 50 ms.
		 */
		bitmap_set(channel->posted, stream->header - channel->headers);
		if (++stream->chunks_posted % CHUNKS_PER_RING == 0)
			channel_ring(channel);
	}
	stream->header = NULL;
	stream->rows = BLOCK_MAX_ROWS;

	/* A busy stream keeps to its own chunks: another's are in another processor's cache. */
	uint32_t home = stream->chunks_posted ? (agent.serial + stream->number) % CHUNK_HOMES : 0;
	int chunk = chunk_claim_near(channel, MESSAGE_EVENTS, agent.serial, home);

	/* One lost event already rules out a verdict, so the process stops recording. */
	if (chunk < 0) {
		agent.process->slot->lost_events++;
		process_stop();
		return false;
	}
	stream->header = &channel->headers[chunk];
	stream->header->stream = stream->number;
	stream->chunk = chunk_data(channel, chunk);
	/* A run stays within a frame, so that no reader has only a part of it. */
	stream->rows = stream->run_start = stream->min_run_end = 0;
	stream->stamp = UINT64_MAX;
	return true;
}

bool stream_define(struct stream *stream, const uint64_t *numbers, size_t count, const char *text)
{
	size_t length = 0;

	while (text && text[length])
		length++;
	if ((!stream->header ||
	     stream->header->definitions_size + (count + 1) * VARINT_MAX + length >
		     BLOCK_MAX_DEFINITIONS) &&
	    !stream_next_chunk(stream))
		return false;

	uint8_t *at = stream->chunk->definitions + stream->header->definitions_size;

	for (size_t i = 0; i < count; i++)
		at = varint_write(at, numbers[i]);
	if (text)
		at = (uint8_t *)memcpy(varint_write(at, length), text, length) + length;
	atomic_store_explicit(&stream->header->definitions_size, at - stream->chunk->definitions,
			      memory_order_release);
	return true;
}

SLOW void stream_step(struct stream *stream)
{
	struct channel *channel = agent.channel;
	uint32_t signal = 0;
	{
		WITHOUT_SIGNALS;
		int chunk = chunk_claim(channel, MESSAGE_STEP, agent.serial);

		if (chunk < 0)
			return;

		struct step_message *step = chunk_data(channel, chunk);

		*step = (struct step_message){ .chunk = stream->header - channel->headers };
		if (chunk_ask(channel, chunk))
			signal = step->signal;
		channel_release(channel, chunk);
	}
	if (!signal)
		return;

	/* The thread itself may block the signal. */
	uint64_t others = ~(1ULL << (signal - 1) % 64), mask = 0;

	sys(rt_sigprocmask, SIG_SETMASK, &others, &mask, sizeof(mask));
	sys(tkill, stream->announced_thread, signal);
	signals_restore(&mask);
}
