/*
 * ptrace and process_vm_readv are often forbidden, so the agent copies its own memory into a chunk,
 * 64 KiB at a time. Each answer to that chunk is a command, and the agent posts the chunk again
 * with the result. A round trip costs two context switches, so the blocks are cached.
 */
#include "collector/scan/remote.h"

#include <errno.h>
#include <poll.h>

#include "collector/protocol/chunk.h"
#include "collector/protocol/heap_map.h"

enum {
	MAX_CACHED_BLOCKS = (256 << 20) / READ_SIZE,
	ANSWER_TICKS = 100, /* of PATIENCE_NS, for a process that is stopped or cannot be watched */
};

struct remote_block {
	uint64_t address;
	uint32_t readable; /* a bit for each page */
	uint64_t words[];
};

const struct exit_message *remote_ask(struct remote *remote, enum exit_command command,
				      uint64_t address)
{
	struct channel *channel = remote->process->channel;
	struct exit_message *message = remote->process->message;
	uint32_t chunk = remote->process->chunk;
	struct pollfd death = { .fd = remote->process->pidfd, .events = POLLIN };
	uint64_t bit = 1ULL << chunk % 64;

	if (remote->is_gone)
		return NULL;
	message->command = command;
	message->address = address;
	chunk_answer(channel, chunk);
	for (int ticks = 0; !remote->is_gone;) {
		uint32_t rings = channel->doorbell;

		if (atomic_fetch_and(&channel->posted[chunk / 64], ~bit) & bit)
			return message;
		if (sys(futex, &channel->doorbell, FUTEX_WAIT, rings,
			&(struct timespec){ .tv_nsec = PATIENCE_NS }) == -ETIMEDOUT)
			remote->is_gone = ++ticks > ANSWER_TICKS || poll(&death, 1, 0) > 0;
	}
	return NULL;
}

static void cache_drop(struct remote_cache *cache)
{
	map_for_each(entry, &cache->blocks)
		free(entry->pointer);
	map_fini(&cache->blocks);
	cache->last = NULL;
}

/* The agent's answer to COMMAND for ADDRESS. */
static const struct remote_block *block_findnew(struct remote *remote, struct remote_cache *cache,
						enum exit_command command, uint64_t address)
{
	if (cache->last && cache->last->address == address)
		return cache->last;
	if ((cache->last = map_find_pointer(&cache->blocks, address)))
		return cache->last;
	if (cache->blocks.count >= MAX_CACHED_BLOCKS)
		cache_drop(cache);

	const struct exit_message *message = remote_ask(remote, command, address);
	uint32_t readable = message ? message->count : 0;
	struct remote_block *block = xmalloc(sizeof(*block) + (readable ? READ_SIZE : 0));

	*block = (struct remote_block){ address, readable };
	if (readable)
		memcpy(block->words, message->memory, READ_SIZE);
	return cache->last = map_findnew(&cache->blocks, address)->pointer = block;
}

bool remote_word(struct remote *remote, uint64_t address, uint64_t *word)
{
	uint64_t offset = address % READ_SIZE;
	const struct remote_block *block =
		block_findnew(remote, &remote->memory, EXIT_READ, address - offset);

	if (!(block->readable >> offset / PAGE & 1))
		return false;
	*word = block->words[offset / 8];
	return true;
}

uint64_t remote_heap_map_word(struct remote *remote, uint64_t address)
{
	uint64_t offset = address % ((uint64_t)READ_SIZE * HEAP_WORD);
	const struct remote_block *block =
		block_findnew(remote, &remote->heap_map, EXIT_READ_HEAP_MAP, address - offset);

	return block->readable ? block->words[offset / HEAP_WORD / 8] : 0;
}

void remote_fini(struct remote *remote)
{
	cache_drop(&remote->memory);
	cache_drop(&remote->heap_map);
}
