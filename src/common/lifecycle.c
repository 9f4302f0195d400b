/* Feeds each process's merged rows to a tracker. */
#include "common/lifecycle.h"

#include "common/merge.h"
#include "common/tracker.h"

struct replay {
	struct lifecycle *lifecycle;
	const struct lifecycle_sink *sink;
	struct frame_reader reader;
	uint64_t bytes_read;
};

/* Announces the checkpoints made from outside before STAMP, and returns the next one's stamp. */
static uint64_t checkpoints_pass(const struct tracker *tracker, size_t *next, uint64_t stamp)
{
	const struct trace_process *process =
		&tracker->lifecycle->trace->processes.items[tracker->process];

	for (; *next < process->checkpoints.count; ++*next) {
		const struct trace_checkpoint *checkpoint = &process->checkpoints.items[*next];

		if (checkpoint->stamp >= stamp)
			return checkpoint->stamp;
		if (tracker->sink->checkpoint)
			tracker->sink->checkpoint(tracker->sink->context, checkpoint->name,
						  tracker->event.stamp);
	}
	return UINT64_MAX;
}

static int rows_replay(struct replay *replay, struct merge *merge, struct tracker *tracker)
{
	const struct lifecycle_sink *sink = replay->sink;
	size_t next_checkpoint = 0, count;
	uint64_t limit = checkpoints_pass(tracker, &next_checkpoint, 0);
	const struct row *rows;
	struct stream *stream;

	while ((count = merge_next(merge, &stream, &rows))) {
		for (; count && rows[count - 1].stamp > limit; rows++, count--) {
			limit = checkpoints_pass(tracker, &next_checkpoint, rows->stamp);
			tracker_feed(tracker, stream, rows, 1);
		}
		tracker_feed(tracker, stream, rows, count);
		if (!merge->bytes_read)
			continue;
		replay->bytes_read += merge->bytes_read;
		merge->bytes_read = 0;
		if (sink->progress && !sink->progress(sink->context, replay->bytes_read))
			return -1;
	}
	checkpoints_pass(tracker, &next_checkpoint, UINT64_MAX);
	return 0;
}

static int process_replay(struct replay *replay, uint32_t process)
{
	const struct lifecycle_sink *sink = replay->sink;
	struct merge merge = { .trace = replay->lifecycle->trace,
			       .process = process,
			       .reader = &replay->reader };
	struct tracker tracker;

	tracker_init(&tracker, replay->lifecycle, sink, process);
	if (sink->process_begin)
		sink->process_begin(sink->context, process);

	int result = rows_replay(replay, &merge, &tracker);

	merge_fini(&merge);
	if (!result) {
		tracker_finish(&tracker);
		if (sink->process_end)
			sink->process_end(sink->context, process);
	}
	tracker_fini(&tracker);
	return result;
}

int lifecycle_replay(struct lifecycle *lifecycle, struct trace *trace,
		     const struct lifecycle_sink *sink)
{
	struct replay replay = { .lifecycle = lifecycle, .sink = sink };
	int result = 0;

	*lifecycle =
		(struct lifecycle){ .trace = trace,
				    .conduct = XCNEWVEC(struct type_conduct, trace->types.count) };
	for (uint32_t process = 1; process < trace->processes.count && !result; process++)
		result = process_replay(&replay, process);
	frame_reader_fini(&replay.reader);
	return result;
}

void lifecycle_fini(struct lifecycle *lifecycle)
{
	vec_for_each(class, &lifecycle->classes)
		free(class->name);
	vec_fini(&lifecycle->classes);
	map_fini(&lifecycle->class_index);
	free(take(lifecycle->conduct));
}
