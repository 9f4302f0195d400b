/*
 * A stream is all that one thread needs in order to record: its chunk, its unwinder, and the ids it
 * has given to stacks. Only its thread touches it. It passes to another when that one has ended.
 * A signal handler that interrupts a probe records into a second stream, chained to the first.
 */
#pragma once

#include "collector/agent/unwind.h"

enum {
	MAX_CALLS = 1024, /* of constructors that are in progress */
	PACKER_STACK = 64 << 10,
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
	uint32_t cuts;	    /* the process's, when the run began */
	uint32_t run_start; /* its first row */
	uint32_t short_runs; /* in a row, ended by other threads */
	/* Up to this row, events on unshared objects go on in the run regardless. */
	uint32_t burst_end;
	bool is_racing; /* in these short runs, another thread was seen inside a probe */
	struct id_table site_ids, node_ids;
	uint64_t claimed_count; /* a call has been recorded that the next write here carries out */
	int32_t claimed_delta;
	/* Its first count has just been stored, so its constructor need not speak. */
	uint64_t newborn;

	uint32_t serial, unloads; /* agent.serial and agent.unloads, as last seen */
	uint32_t number, nodes, sites, turns;
	_Atomic uint32_t thread; /* 0 for a handler's stream, or while it changes hands */
	uint32_t announced_thread;
	void *_Atomic owner; /* the address of the thread's own pointer to it */
	struct stream *next, *for_handler;
	struct unwinder unwinder;

	uint64_t next_holder; /* of the next reference taken to an object of next_held_type */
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

struct stream *stream_acquire_slowly(uint64_t sp);

/* Returns the stream to record into, marked busy, or NULL if the process is not recording. */
HOT struct stream *stream_acquire(uint64_t sp)
{
	struct stream *stream = thread_stream;

	if (unlikely(!stream || stream->busy_at ||
		     stream->epoch !=
			     atomic_load_explicit(&agent.process->epoch, memory_order_relaxed)))
		return stream_acquire_slowly(sp);
	stream->busy_at = sp;
	atomic_signal_fence(memory_order_seq_cst);
	return stream;
}

HOT void stream_release(struct stream *stream)
{
	atomic_signal_fence(memory_order_seq_cst);
	stream->busy_at = 0;
}

/* Posts the chunk, if there is one, and claims another. False if there is none to be had. */
bool stream_turn(struct stream *stream);

void stream_begin_run(struct stream *stream);

/*
 * Adds a row, which counts only from the next stream_commit. There must be room.
 *
 * A run goes on until another thread begins one, which gives the exact order of happening. Threads
 * that record at the same moment would then pass one cache line to and fro at every event, so they
 * go on in bursts instead, for as long as each event IS_UNSHARED and its order matters to no other.
 */
HOT void stream_add_event(struct stream *stream, uint32_t site, uint64_t object, int64_t count,
			  bool is_unshared)
{
	const struct process_slot *slot = agent.process->slot;

	if (unlikely(stream->cuts != atomic_load_explicit(&slot->cuts, memory_order_relaxed)) ||
	    (!(is_unshared && stream->rows < stream->burst_end) &&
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

void stream_step(struct stream *stream);

HOT void stream_commit(struct stream *stream)
{
	atomic_store_explicit(&stream->header->rows, stream->rows, memory_order_release);
	if (unlikely(agent.channel->is_stepping))
		stream_step(stream);
}

/* Appends a definition of numbers and then, if TEXT is not NULL, a string. False without room. */
bool stream_define(struct stream *stream, const uint64_t *numbers, size_t count, const char *text);
