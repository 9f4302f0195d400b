#include "collector/remote.h"

#include <errno.h>
#include <poll.h>

#include "collector/chunk.h"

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
	struct channel *channel = remote->run->channel;
	struct exit_message *message = run_chunk(remote->run, remote->chunk);
	struct pollfd death = { .fd = remote->process->pidfd, .events = POLLIN };
	uint64_t bit = 1ULL << remote->chunk % 64;

	if (remote->is_gone)
		return NULL;
	message->command = command;
	message->address = address;
	channel_answer(remote->run, remote->chunk);
	for (int ticks = 0; !remote->is_gone;) {
		uint32_t rings = channel->doorbell;

		if (atomic_fetch_and(&channel->posted[remote->chunk / 64], ~bit) & bit)
			return message;
		if (sys(futex, &channel->doorbell, FUTEX_WAIT, rings,
			&(struct timespec){ .tv_nsec = PATIENCE_NS }) == -ETIMEDOUT)
			remote->is_gone = ++ticks > ANSWER_TICKS || poll(&death, 1, 0) > 0;
	}
	return NULL;
}

static void blocks_drop(struct remote *remote)
{
	map_for_each(entry, &remote->blocks)
		free(entry->pointer);
	map_fini(&remote->blocks);
	remote->last = NULL;
}

static struct remote_block *block_findnew(struct remote *remote, uint64_t address)
{
	struct remote_block *block = map_find_pointer(&remote->blocks, address);

	if (block)
		return block;
	if (remote->blocks.count >= MAX_CACHED_BLOCKS)
		blocks_drop(remote);

	const struct exit_message *message = remote_ask(remote, EXIT_READ, address);
	uint32_t readable = message ? message->count : 0;

	block = xmalloc(sizeof(*block) + (readable ? READ_SIZE : 0));
	*block = (struct remote_block){ address, readable };
	if (readable)
		memcpy(block->words, message->memory, READ_SIZE);
	return map_findnew(&remote->blocks, address)->pointer = block;
}

bool remote_word(struct remote *remote, uint64_t address, uint64_t *word)
{
	uint64_t offset = address % READ_SIZE;

	if (!remote->last || remote->last->address != address - offset)
		remote->last = block_findnew(remote, address - offset);
	if (!(remote->last->readable >> offset / PAGE & 1))
		return false;
	*word = remote->last->words[offset / 8];
	return true;
}

void remote_fini(struct remote *remote)
{
	((struct exit_message *)run_chunk(remote->run, remote->chunk))->command = EXIT_DONE;
	blocks_drop(remote);
}
