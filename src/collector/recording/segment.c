/*
 * The segment holds the channel's header, then the plans and unwind tables, then the chunks. Its
 * pages cost nothing until they are touched, so it is made as large as could ever be needed.
 */
#include "collector/recording/segment.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include "collector/protocol/machine.h"
#include "collector/recording/proc.h"

enum {
	PLAN_ROOM = 512 << 20,
	LEAST_PLAN_ROOM = 16 << 20,
};

static size_t segment_size(const struct segment *segment)
{
	return segment->chunks_offset + (size_t)segment->chunk_count * CHUNK_SIZE;
}

/*
 * The channel costs address space, not memory. Under a limit on that it takes an eighth, half for
 * plans and half for chunks. Where the system allows no segment so large, it shrinks until it fits.
 */
static int segment_create(struct segment *segment)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(RLIMIT_AS, &limit);
	segment->used = roundup(sizeof(struct channel), PAGE);
	for (size_t half = MIN(limit.rlim_cur / 16, (size_t)MAX_CHUNKS * CHUNK_SIZE);; half /= 2) {
		segment->chunks_offset = segment->used + MIN(half / PAGE * PAGE, PLAN_ROOM);
		segment->chunk_count = MAX(half / CHUNK_SIZE / 64 * 64, 64);
		segment->id = shmget(IPC_PRIVATE, segment_size(segment), SHM_NORESERVE | 0600);
		if (segment->id >= 0)
			return 0;
		if (errno != EINVAL && errno != ENOSPC && errno != ENOMEM)
			return fail_errno(
				"this system refuses System V shared memory, through which the agent reports");
		if (half <= LEAST_PLAN_ROOM)
			return fail_errno(
				"cannot create %zu MiB of System V shared memory, which %s must allow",
				(segment_size(segment) >> 20) + 1,
				errno == EINVAL	  ? "kernel.shmmax"
				: errno == ENOSPC ? "kernel.shmall and kernel.shmmni"
						  : "vm.overcommit_memory");
	}
}

int segment_open(struct segment *segment, const char *agent_path)
{
	pthread_mutexattr_t attributes;

	if (strpbrk(agent_path, ": ") || strlen(agent_path) >= sizeof(segment->channel->agent_path))
		return fail(
			"the loader cannot preload %s: install refcnt in a short path without spaces or colons",
			agent_path);
	if (segment_create(segment))
		return -1;

	struct channel *channel = shmat(segment->id, NULL, 0);

	if ((intptr_t)channel == -1)
		warn_errno("cannot attach System V shared memory");
	/* Linux lets a removed segment be attached until its last user has gone. */
	shmctl(segment->id, IPC_RMID, NULL);
	if ((intptr_t)channel == -1)
		return -1;
	/* The helper process of signals.c must not count as one that could still record. */
	madvise(channel, segment_size(segment), MADV_DONTFORK);
	channel->magic = CHANNEL_MAGIC;
	channel->id = segment->id;
	channel->chunk_count = segment->chunk_count;
	channel->chunks_offset = segment->chunks_offset;
	channel->pid_namespace = proc_namespace("/proc/self/ns/pid");
	channel->ipc_namespace = proc_namespace("/proc/self/ns/ipc");
	channel->cpu_features = cpu_features_read();
	/* Type 0 stands for none. With this range empty, none of its counts is immortal. */
	channel->types[0].immortal_min = 1;
	snprintf(channel->variable, sizeof(channel->variable), CHANNEL_VARIABLE "=%d", segment->id);
	snprintf(channel->agent_path, sizeof(channel->agent_path), "%s", agent_path);
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&channel->listener_lock, &attributes);
	pthread_mutex_lock(&channel->listener_lock);
	segment->channel = channel;
	return 0;
}

void segment_close(const struct segment *segment)
{
	pthread_mutex_unlock(&segment->channel->listener_lock);
}

uint64_t segment_publish(struct segment *segment, const byte_vec *bytes)
{
	uint64_t offset = segment->used;

	if (bytes->count > segment->chunks_offset - offset)
		return 0;
	memcpy((char *)segment->channel + offset, bytes->items, bytes->count);
	segment->used += roundup(bytes->count, 64);
	return offset;
}

/*
 * The segment's creator keeps its access, so root can pass ownership to a test that drops
 * privileges.
 */
bool segment_admit(const struct segment *segment, uid_t uid)
{
	struct shmid_ds status;

	if (!uid || uid == geteuid())
		return true;
	if (shmctl(segment->id, IPC_STAT, &status))
		return false;
	status.shm_perm.uid = uid;
	return !shmctl(segment->id, IPC_SET, &status);
}

size_t segment_user_count(const struct segment *segment)
{
	struct shmid_ds status = { .shm_nattch = 1 };

	shmctl(segment->id, IPC_STAT, &status);
	return status.shm_nattch - 1;
}

static int posting_compare(const void *a, const void *b)
{
	return compare(((const struct posting *)a)->ticket, ((const struct posting *)b)->ticket);
}

static void postings_add(const struct segment *segment, uint32_t word, uint64_t bits,
			 posting_vec *postings)
{
	for (; bits; bits &= bits - 1) {
		uint32_t chunk = word * 64 + __builtin_ctzll(bits);

		vec_push(postings, { segment->channel->headers[chunk].ticket, chunk });
	}
}

/*
 * One pass over the bitmap could find a sender's later chunk and miss its earlier one. So this
 * goes on until a pass finds nothing new: by then, whatever was posted earlier has been found too.
 */
posting_vec segment_take_posted(const struct segment *segment)
{
	bitmap_word *posted = segment->channel->posted;
	posting_vec postings = { 0 };
	size_t count;

	do {
		count = postings.count;
		for (uint32_t word = 0; word < segment->chunk_count / 64; word++)
			if (posted[word])
				postings_add(segment, word, atomic_exchange(&posted[word], 0),
					     &postings);
	} while (postings.count > count && postings.count < 2UL * MAX_CHUNKS);
	vec_sort(&postings, posting_compare);
	return postings;
}

posting_vec segment_list_claimed(const struct segment *segment)
{
	posting_vec postings = { 0 };

	for (uint32_t word = 0; word < segment->chunk_count / 64; word++)
		postings_add(segment, word, segment->channel->claimed[word], &postings);
	vec_sort(&postings, posting_compare);
	return postings;
}

struct block segment_read_events(const struct segment *segment, uint32_t chunk,
				 struct chunk_position *position)
{
	const struct chunk_header *header = &segment->channel->headers[chunk];
	const struct events_chunk *events = segment_chunk(segment, chunk);
	const struct chunk_position before = *position;
	uint32_t rows = header->rows;
	/* Read after the rows, so that it covers all that they use. */
	uint32_t definitions_size = header->definitions_size;

	position->rows = MAX(MIN(rows, BLOCK_MAX_ROWS), before.rows);
	position->definitions_size =
		MAX(MIN(definitions_size, BLOCK_MAX_DEFINITIONS), before.definitions_size);
	return (struct block){ events->rows + before.rows,
			       events->definitions + before.definitions_size,
			       position->rows - before.rows,
			       position->definitions_size - before.definitions_size };
}
