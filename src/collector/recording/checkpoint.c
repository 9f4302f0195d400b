/*
 * The trace's first record has the id of the channel. A second refcnt-collect attaches by that, and
 * sends a message as an agent would. It is answered once the file has every event before the mark.
 */
#include "collector/recording/checkpoint.h"

#include <sys/shm.h>

#include "collector/protocol/chunk.h"
#include "common/trace/trace.h"

int checkpoint_request(const char *path, const char *name)
{
	struct trace *trace = trace_open(path);

	if (!trace)
		return -1;

	bool is_live = trace->is_live;
	struct channel *channel = is_live ? shmat((int)trace->channel, NULL, 0) : NULL;

	trace_close(trace);
	if (!is_live)
		return fail("%s is not being recorded, so it can take no checkpoint", path);
	if ((intptr_t)channel == -1)
		return fail_errno("cannot reach the refcnt-collect that is writing %s", path);

	int chunk =
		channel->magic == CHANNEL_MAGIC ? chunk_claim(channel, MESSAGE_CHECKPOINT, 0) : -1;

	if (chunk < 0)
		return fail("the refcnt-collect that is writing %s does not answer", path);

	struct checkpoint_message *message = chunk_data(channel, chunk);

	snprintf(message->name, sizeof(message->name), "%s", name);

	bool is_answered = chunk_ask(channel, chunk);

	channel_release(channel, chunk);
	return is_answered ? 0 : fail("the run that was writing %s has just ended", path);
}

void checkpoint_record(struct channel *channel, struct trace_writer *writer,
		       const run_process_vec *living, const struct checkpoint_message *message)
{
	auto_free char *name = xstrndup(message->name, TRACE_MAX_NAME);

	vec_for_each(process, living) {
		channel->slots[(*process)->slot].cuts++;
		record_begin(writer, (*process)->id, channel->slots[(*process)->slot].stamp);
		record_string(writer, name);
		record_finish(writer, RECORD_CHECKPOINT);
	}
}
