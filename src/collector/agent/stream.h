/*
 * A stream is all that one thread needs in order to record: its chunk, its unwinder, and the ids it
 * has given to stacks. Only its thread touches it. It passes to another when that one has ended.
 *
 * A signal handler may interrupt a probe, and then return, leave by siglongjmp, or switch to
 * another fiber. The interrupted probe may so finish at any later time, on any thread, or never.
 * Its stream is therefore set aside, and the thread goes on with another. A stream that was set
 * aside is used again once its probe has finished, or once that probe's frame has left the stack.
 *
 * A probe takes and returns the thread's stream through `thread_gate`, each time with a single
 * instruction, so that no signal can come between the test and the change:
 *
 *     thread_gate == thread_stream    the stream is idle
 *     thread_gate == sp | GATE_HELD   the probe that fired at that stack pointer has it
 */
#pragma once

#include "collector/agent/unwind.h"

enum {
	MAX_CALLS = 1024, /* of constructors that are in progress */
	PACKER_STACK = 64 << 10,
	GATE_HELD = 1,
};

struct id_table {
	struct id_entry {
		uint64_t hash;
		uint32_t id; /* 0 for an unused entry */
		uint16_t
			flags; /* enum site_flag: those that a frame gives to every site below it */
	} * entries;
	uint32_t mask, count;
};

struct stream {
	uint64_t epoch;	  /* of the process, when this was last brought up to date */
	uint64_t busy_at; /* the host's stack pointer while a probe is using this, else 0 */
	struct chunk_header *header; /* NULL without a chunk */
	struct events_chunk *chunk;
	uint32_t rows;	    /* in the chunk; BLOCK_MAX_ROWS without one */
	bool is_swapping;   /* the last row is uncommitted, until its compare-and-swap is decided */
	bool is_defining;   /* its tables and its chunk may disagree */
	uint64_t stamp;	    /* of the current run */
	uint32_t cuts;	    /* the slot's, when the run began */
	uint32_t run_start; /* its first row */
	uint32_t short_runs; /* how many in succession other threads have cut short */
	/* Up to this row, another thread's stamp does not end the run for an unshared object. */
	uint32_t min_run_end;
	bool is_racing; /* in these short runs, another thread was seen inside a probe */
	struct id_table site_ids, node_ids;
	/*
	 * A get or put was recorded at its call, so skip the write of claimed_delta to this count.
	 */
	uint64_t claimed_count;
	int32_t claimed_delta;
	/* The count's first store recorded this object's birth, so skip the constructor's probe. */
	uint64_t newborn;

	uint32_t serial, unloads; /* agent.serial and agent.unloads, as last seen */
	uint32_t number, nodes, sites, chunks_posted;
	_Atomic uint32_t thread; /* 0 while it changes hands */
	uint32_t announced_thread;
	void *_Atomic owner;	       /* the address of the thread's own pointer to it */
	struct stream *next;	       /* in the process */
	struct stream *next_of_thread; /* the next of those that its thread has set aside */
	uint64_t set_aside_at;	       /* the stack pointer of the probe that had it then, or 0 */
	_Atomic bool is_returned;      /* that probe has finished since */
	struct unwinder unwinder;

	uint64_t next_holder; /* of the next reference taken to next_held_type, or any type if that
				 is 0 */
	uint32_t next_held_type;

	uint32_t call_count;
	struct call {
		uint64_t sp, function;
		uint64_t arguments[ARGUMENT_REGISTERS];
	} calls[MAX_CALLS];

	struct block_packer packer;
	_Alignas(64) char packer_stack[PACKER_STACK];
};

extern __thread struct stream *thread_stream;
extern __thread uint64_t thread_gate;

struct stream *stream_acquire_slowly(uint64_t sp);

HOT void stream_release(struct stream *stream)
{
	uint64_t held = stream->busy_at | GATE_HELD;

	atomic_signal_fence(memory_order_seq_cst);
	stream->busy_at = 0;
	if (unlikely(!thread_local_swap(thread_gate, held, (uint64_t)stream)))
		atomic_store_explicit(&stream->is_returned, true, memory_order_release);
}

/* Returns the stream to record into, marked busy, or NULL if the process is not recording. */
HOT struct stream *stream_acquire(uint64_t sp)
{
	struct stream *stream = thread_stream;

	if (unlikely(!stream || !thread_local_swap(thread_gate, (uint64_t)stream, sp | GATE_HELD)))
		return stream_acquire_slowly(sp);
	stream->busy_at = sp;
	atomic_signal_fence(memory_order_seq_cst);
	if (likely(stream->epoch ==
		   atomic_load_explicit(&agent.process->epoch, memory_order_relaxed)))
		return stream;
	stream_release(stream);
	return stream_acquire_slowly(sp);
}

/* The stream whose last row waits for the compare-and-swap at stack pointer SP, or NULL. */
HOT struct stream *stream_find_swapping(uint64_t sp)
{
	struct stream *stream = thread_stream;

	if (likely(stream && stream->is_swapping && stream->busy_at == sp))
		return stream->serial == agent.serial ? stream : NULL;
	stream = agent.process->has_set_aside ? agent.process->streams : NULL;
	while (stream && !(stream->is_swapping && stream->busy_at == sp))
		stream = stream->next;
	return stream;
}

/* Posts the chunk, if there is one, and claims another. False if there is none to be had. */
bool stream_next_chunk(struct stream *stream);

/* Takes a new stamp. */
void stream_begin_run(struct stream *stream);

/*
 * Adds a row, which counts only from the next stream_commit. There must be room.
 *
 * IS_UNSHARED means that no other thread has used the object, so the row's order among theirs does
 * not matter. stream.c explains stamps and runs.
 */
HOT void stream_add_event(struct stream *stream, uint32_t site, uint64_t object, int64_t count,
			  bool is_unshared)
{
	const struct process_slot *slot = agent.process->slot;

	if (unlikely(stream->cuts != atomic_load_explicit(&slot->cuts, memory_order_relaxed)) ||
	    (!(is_unshared && stream->rows < stream->min_run_end) &&
	     unlikely(slot->stamp != stream->stamp)))
		stream_begin_run(stream);
	if (unlikely(count != (int32_t)count))
		count = count < 0 ? INT32_MIN : INT32_MAX;
	stream->chunk->rows[stream->rows++] =
		(struct row){ stream->stamp, object, (int32_t)count, site };
}

HOT void stream_add(struct stream *stream, uint32_t site, uint64_t object, int64_t count)
{
	stream_add_event(stream, site, object, count, false);
}

/* Under --break: asks whether to stop at the row just committed, and does. */
void stream_step(struct stream *stream);

HOT void stream_commit(struct stream *stream)
{
	atomic_store_explicit(&stream->header->rows, stream->rows, memory_order_release);
	if (unlikely(agent.channel->is_stepping))
		stream_step(stream);
}

/* Appends a definition of numbers and then, if TEXT is not NULL, a string. False without room. */
bool stream_define(struct stream *stream, const uint64_t *numbers, size_t count, const char *text);
