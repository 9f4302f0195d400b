/*
 * A thread compresses its chunk itself when that is full, so the usual frame goes to the file as it
 * is. Rows are also saved from chunks that are still open, twice a second and when their process
 * dies. Those are compressed here, and so is the rest of such a chunk when it is posted.
 */
#include "collector/recording/events.h"

enum {
	MAX_STREAMS = 1 << 20
};

struct event_saver {
	const struct segment *segment;
	struct trace_writer *writer;
	struct stepper *stepper;
	struct chunk_position saved[MAX_CHUNKS]; /* how much of each open chunk is in the trace */
};

struct event_saver *event_saver_new(const struct segment *segment, struct trace_writer *writer,
				    struct stepper *stepper)
{
	struct event_saver *saver = XCNEW(struct event_saver);

	saver->segment = segment;
	saver->writer = writer;
	saver->stepper = stepper;
	return saver;
}

void event_saver_free(struct event_saver *saver)
{
	free(saver);
}

static void chunk_save(struct event_saver *saver, struct run_process *process, uint32_t chunk,
		       bool is_finished)
{
	const struct chunk_header *header = &saver->segment->channel->headers[chunk];
	const struct events_chunk *events = segment_chunk(saver->segment, chunk);
	uint32_t stream = header->stream % MAX_STREAMS, packed_size = header->packed_size;
	struct block block = segment_read_events(saver->segment, chunk, &saver->saved[chunk]);
	bool is_whole = block.rows == events->rows && block.definitions == events->definitions;

	if (is_finished)
		saver->saved[chunk] = (struct chunk_position){ 0 };
	if (is_finished && saver->stepper && saver->segment->channel->is_stepping)
		stepper_follow(saver->stepper, process, chunk);
	if (!block.row_count && !block.definitions_size)
		return;
	vec_resize(&process->streams, MAX(process->streams.count, stream + 1));

	struct stream_position *position = &process->streams.items[stream];
	struct frame_header frame = { .process = process->id,
				      .stream = stream,
				      .sequence = position->sequence++,
				      .first_stamp = block.row_count ? block.rows[0].stamp
								     : position->last_stamp };

	position->last_stamp = frame.first_stamp;
	process->frames++;
	if (is_finished && is_whole && packed_size && packed_size <= BLOCK_MAX_PACKED)
		trace_writer_packed_events(saver->writer, frame, events->packed, packed_size);
	else
		trace_writer_events(saver->writer, frame, &block);
}

void events_save_open(struct event_saver *saver, struct run_process *process, uint32_t chunk)
{
	chunk_save(saver, process, chunk, false);
}

void events_save_finished(struct event_saver *saver, struct run_process *process, uint32_t chunk)
{
	chunk_save(saver, process, chunk, true);
}
