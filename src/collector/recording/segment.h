/*
 * refcnt-collect's end of the channel: the shared memory segment that holds it. A traced program
 * can overwrite any of that memory, so the sizes and offsets that matter are kept here as well.
 */
#pragma once

#include "collector/protocol/channel.h"
#include "common/base/vec.h"

struct segment {
	struct channel *channel;
	int id;
	uint32_t chunk_count;
	uint64_t chunks_offset;
	uint64_t used; /* bytes; the next plan goes here */
};

/* A chunk, and which use of it is meant. */
struct posting {
	uint64_t ticket;
	uint32_t chunk;
};

typedef VEC(struct posting) posting_vec;

/* How far an events chunk has been read. */
struct chunk_position {
	uint32_t rows, definitions_size;
};

/* Returns 0, or -1 after reporting. The memory stays mapped until this process ends. */
int segment_open(struct segment *segment, const char *agent_path);
/* Tells the agents that nobody listens any more, which ends their waits. */
void segment_close(const struct segment *segment);

static inline void *segment_chunk(const struct segment *segment, uint32_t chunk)
{
	return (char *)segment->channel + segment->chunks_offset + (size_t)chunk * CHUNK_SIZE;
}

/*
 * Copies BYTES to where every agent can read them. Returns their offset, or 0 if there is no room.
 */
uint64_t segment_publish(struct segment *segment, const byte_vec *bytes);
/* Lets processes of the user UID attach. False if the system forbids that. */
bool segment_admit(const struct segment *segment, uid_t uid);
/* How many other processes have it attached. */
size_t segment_user_count(const struct segment *segment);

/* Both return chunks in the order in which they were claimed. The caller frees the list. */
posting_vec segment_take_posted(const struct segment *segment);
posting_vec segment_list_claimed(const struct segment *segment);
/* What has been committed to an events chunk beyond POSITION, which moves past it. */
struct block segment_read_events(const struct segment *segment, uint32_t chunk,
				 struct chunk_position *position);
