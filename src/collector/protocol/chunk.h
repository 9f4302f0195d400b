/*
 * Sending through the channel: for agents, and for refcnt-collect --checkpoint. Every wait ends
 * when refcnt-collect is gone.
 */
#pragma once

#include <time.h>

#include "collector/protocol/channel.h"
#include "collector/protocol/sys.h"

enum {
	PATIENCE_NS = 50000000, /* between looks at whether refcnt-collect is still there */
	/* They are a millisecond apart, and count only while refcnt-collect has no backlog. */
	CLAIM_TRIES = 200,
};

static inline void *chunk_data(struct channel *channel, uint32_t chunk)
{
	return (char *)channel + channel->chunks_offset + (size_t)chunk * CHUNK_SIZE;
}

static inline void channel_ring(struct channel *channel)
{
	channel->doorbell++;
	sys(futex, &channel->doorbell, FUTEX_WAKE, 1);
}

static inline bool channel_has_backlog(struct channel *channel)
{
	for (size_t word = 0; word < MAX_CHUNKS / 64; word++)
		if (channel->posted[word])
			return true;
	return false;
}

/*
 * Returns a free chunk, looking from WORD of the bitmap on. If there is none, it waits for
 * refcnt-collect to catch up rather than lose events. Returns -1 if none will come free.
 */
static inline int chunk_claim_near(struct channel *channel, enum message message, uint32_t process,
				   uint32_t word)
{
	for (int tries = 0; tries < CLAIM_TRIES && channel_has_listener(channel);) {
		int chunk = bitmap_claim(channel->claimed, channel->chunk_count, word);

		if (chunk >= 0) {
			channel->headers[chunk].message = message;
			channel->headers[chunk].ticket = ++channel->last_ticket;
			channel->headers[chunk].process = process;
			return chunk;
		}
		tries += !channel_has_backlog(channel);
		channel_ring(channel);
		sleep_one_ms();
	}
	return -1;
}

static inline int chunk_claim(struct channel *channel, enum message message, uint32_t process)
{
	return chunk_claim_near(channel, message, process, 0);
}

/* Hands the chunk over. refcnt-collect frees it, unless the message is one that gets an answer. */
static inline void chunk_post(struct channel *channel, uint32_t chunk)
{
	bitmap_set(channel->posted, chunk);
	channel_ring(channel);
}

/* Wakes the sender that waits in chunk_ask. */
static inline void chunk_answer(struct channel *channel, uint32_t chunk)
{
	channel->headers[chunk].is_answered = true;
	sys(futex, &channel->headers[chunk].is_answered, FUTEX_WAKE, 1);
}

/* Posts the chunk and waits for its answer. False if refcnt-collect is gone. */
static inline bool chunk_ask(struct channel *channel, uint32_t chunk)
{
	_Atomic uint32_t *is_answered = &channel->headers[chunk].is_answered;

	*is_answered = false;
	chunk_post(channel, chunk);
	while (!*is_answered && channel_has_listener(channel))
		sys(futex, is_answered, FUTEX_WAIT, false,
		    &(struct timespec){ .tv_nsec = PATIENCE_NS });
	return *is_answered;
}
