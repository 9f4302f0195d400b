/* Feeds each process's merged rows to a tracker. */
#include "common/lifecycle/lifecycle.h"

#include "common/lifecycle/object_state.h"
#include "common/trace/merge.h"

struct trace_replay {
	struct lifecycle *lifecycle;
	const struct lifecycle_sink *sink;
	struct frame_reader *reader;
	const struct forks *forks; /* by process */
	uint64_t bytes_read;
};

/* The children that a process forked. */
struct forks {
	uint32_t first_child, next_sibling;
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

static int rows_replay(struct trace_replay *replay, struct merge *merge, struct tracker *tracker)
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

static int process_replay(struct trace_replay *replay, uint32_t process, const struct heirs *heirs)
{
	const struct lifecycle_sink *sink = replay->sink;
	struct merge merge = { .trace = replay->lifecycle->trace,
			       .process = process,
			       .reader = replay->reader };
	struct tracker tracker;

	tracker_init(&tracker, replay->lifecycle, sink, process);
	tracker.has_forked = replay->forks[process].first_child;
	if (sink->process_begin)
		sink->process_begin(sink->context, process);

	int result = rows_replay(replay, &merge, &tracker);

	merge_fini(&merge);
	if (!result) {
		tracker_finish(&tracker, heirs);
		if (sink->process_end)
			sink->process_end(sink->context, process);
	}
	tracker_fini(&tracker);
	return result;
}

static void lifecycle_init(struct lifecycle *lifecycle, struct trace *trace)
{
	*lifecycle =
		(struct lifecycle){ .trace = trace,
				    .conduct = XCNEWVEC(struct type_conduct, trace->types.count) };
}

static void on_end_in_heir(void *context, struct object *object, enum fate fate)
{
	struct heirs *heirs = context;

	if (object->flags & OBJECT_INHERITED && fate == FATE_FREED) {
		struct map_entry *entry =
			map_findnew(&heirs->released, object_key(object->address, object->type));

		entry->value = MAX(entry->value, object->first_count);
	}
}

/* Replays, for HEIRS alone, the forked descendants that PROCESS did not wait for. */
static void heirs_study(const struct trace_replay *outer, uint32_t process, struct heirs *heirs)
{
	struct trace *trace = outer->lifecycle->trace;
	const struct trace_process *parent = &trace->processes.items[process];
	const struct lifecycle_sink sink = { .context = heirs, .end = on_end_in_heir };
	auto_vec u32_vec pending = { 0 };
	struct lifecycle lifecycle;
	struct trace_replay replay = { &lifecycle, &sink, outer->reader, outer->forks };

	if (parent->ending != ENDING_EXIT || !parent->frames.count)
		return;
	/* daemon(3) leaves by _exit. Its child is unknown if it has no event before it is killed.
	 */
	bool has_handed_over = parent->exit_flags == EXIT_LEFT_CHILD, has_heir_exited = false;

	lifecycle_init(&lifecycle, trace);
	vec_push(&pending, process);
	while (pending.count) {
		for (uint32_t id = outer->forks[pending.items[--pending.count]].first_child; id;
		     id = outer->forks[id].next_sibling) {
			const struct trace_process *child = &trace->processes.items[id];

			vec_push(&pending, id);
			if (!(parent->exit_flags & EXIT_LEFT_CHILD) && child->has_end &&
			    child->end_order < parent->end_order)
				continue;
			process_replay(&replay, id, &(struct heirs){ 0 });
			has_heir_exited |= child->ending == ENDING_EXIT &&
					   child->exit_flags != EXIT_LEFT_CHILD;
		}
	}
	heirs->is_unfinished = has_handed_over && !has_heir_exited;
	lifecycle_fini(&lifecycle);
}

int lifecycle_replay(struct lifecycle *lifecycle, struct trace *trace,
		     const struct lifecycle_sink *sink)
{
	auto_free struct forks *forks = XCNEWVEC(struct forks, trace->processes.count);
	struct frame_reader reader = { 0 };
	struct trace_replay replay = { lifecycle, sink, &reader, forks };
	int result = 0;

	lifecycle_init(lifecycle, trace);
	for (uint32_t id = 1; id < trace->processes.count; id++) {
		const struct trace_process *process = &trace->processes.items[id];

		if (process->is_forked && process->parent && process->parent < id) {
			forks[id].next_sibling = forks[process->parent].first_child;
			forks[process->parent].first_child = id;
		}
	}
	for (uint32_t process = 1; process < trace->processes.count && !result; process++) {
		struct heirs heirs = { 0 };

		heirs_study(&replay, process, &heirs);
		result = process_replay(&replay, process, &heirs);
		map_fini(&heirs.released);
	}
	frame_reader_fini(&reader);
	return result;
}

void lifecycle_fini(struct lifecycle *lifecycle)
{
	vec_for_each(class, &lifecycle->classes)
		free(class->name);
	vec_fini(&lifecycle->classes);
	map_fini(&lifecycle->class_index);
	map_fini(&lifecycle->last_puts);
	free(take(lifecycle->conduct));
}
