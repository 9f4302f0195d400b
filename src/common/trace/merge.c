/*
 * Each thread writes its rows to a stream of its own, so the file has them in no useful order. What
 * restores the order is the stamp: a thread takes the process's next stamp whenever another thread
 * has recorded since its own last row. Rows with the same stamp are a run, and runs are numbered
 * without gaps:
 *
 *	stream 1:  1 1 1     3 3       6
 *	stream 2:        2 2     4   5
 *
 * The merge keeps a cursor into each open frame in a heap, and returns as many rows at once as come
 * before the next cursor's. A frame's header has its first stamp, so the frame stays packed until
 *the merge has reached that stamp. Memory then follows the number of threads, not the length of the
 *run.
 *
 * If stream 2's frame were lost, stamp 3 would follow stamp 1. A put in the missing rows would then
 * look like a leak, so the merge of a process that lost events stops at the first gap.
 */
#include "common/trace/merge.h"

#include <inttypes.h>

/* More threads than the recorder has buffers for: only a damaged file gets here. */
enum {
	MAX_OPEN_FRAMES = 4096
};

static bool cursor_precedes(const struct merge *merge, size_t a, size_t b)
{
	return merge->heap.items[a].next->stamp < merge->heap.items[b].next->stamp;
}

static void cursor_swap(struct merge *merge, size_t a, size_t b)
{
	struct merge_cursor held = merge->heap.items[a];

	merge->heap.items[a] = merge->heap.items[b];
	merge->heap.items[b] = held;
}

/* The child of AT that comes first. It lies past the end if there is none. */
static size_t heap_child(const struct merge *merge, size_t at)
{
	size_t child = at * 2 + 1;

	return child + (child + 1 < merge->heap.count && cursor_precedes(merge, child + 1, child));
}

/* Drops the first cursor if it has run out, and restores the order of the heap. */
static void heap_settle(struct merge *merge)
{
	if (merge->heap.count && merge->heap.items[0].next == merge->heap.items[0].end) {
		free(merge->heap.items[0].rows);
		merge->heap.items[0] = merge->heap.items[--merge->heap.count];
	}
	for (size_t at = 0, child;; at = child) {
		child = heap_child(merge, at);
		if (child >= merge->heap.count || !cursor_precedes(merge, child, at))
			return;
		cursor_swap(merge, at, child);
	}
}

static void heap_add(struct merge *merge, struct merge_cursor cursor)
{
	vec_push(&merge->heap, cursor);
	for (size_t at = merge->heap.count - 1; at && cursor_precedes(merge, at, (at - 1) / 2);
	     at = (at - 1) / 2)
		cursor_swap(merge, at, (at - 1) / 2);
}

static bool frame_open(struct merge *merge, const struct trace_frame *frame)
{
	struct map_entry *entry = map_findnew(&merge->streams, frame->stream);
	struct stream *stream = entry->pointer ?: (entry->pointer = XCNEW(struct stream));
	ssize_t size =
		frame_read(merge->reader, merge->trace->fd, frame->file_offset, frame->packed_size);
	auto_free struct row *rows = NULL;
	struct block block;

	merge->bytes_read += frame->packed_size;
	if (size < 0 || frame->sequence != stream->next_sequence++ ||
	    merge->heap.count >= MAX_OPEN_FRAMES ||
	    !block_unpack(merge->reader->plain, size, &rows, &block) ||
	    !stream_define(stream, merge->trace, merge->process, block.definitions,
			   block.definitions_size))
		return false;
	for (uint32_t i = 0; i < block.row_count; i++)
		if (rows[i].site >= stream->sites.count + SITE_FIRST)
			return false;
	if (block.row_count)
		heap_add(merge, (struct merge_cursor){ stream, take(rows), block.rows,
						       block.rows + block.row_count });
	return true;
}

/* Opens the frames whose rows may come next. Returns the first stamp of the frame after those. */
static uint64_t frames_open(struct merge *merge, struct trace_process *process)
{
	for (; merge->next_frame < process->frames.count; merge->next_frame++) {
		const struct trace_frame *frame = &process->frames.items[merge->next_frame];

		if (merge->heap.count && merge->heap.items[0].next->stamp <= frame->first_stamp)
			return frame->first_stamp;
		if (frame_open(merge, frame))
			continue;
		trace_note(merge->trace, merge->process, true,
			   "the events of process %u are unreadable from the frame at byte %" PRIu64
			   " on",
			   process->pid, frame->file_offset - sizeof(struct frame_header));
		process->is_whole = false;
		merge->has_stopped = true;
		break;
	}
	return UINT64_MAX;
}

size_t merge_next(struct merge *merge, struct stream **stream, const struct row **rows)
{
	struct trace_process *process = &merge->trace->processes.items[merge->process];

	heap_settle(merge);

	uint64_t limit = merge->has_stopped ? 0 : frames_open(merge, process);

	if (merge->has_stopped || !merge->heap.count)
		return 0;

	struct merge_cursor *cursor = &merge->heap.items[0];
	const struct row *row = cursor->next;

	if (merge->heap.count > 1)
		limit = MIN(limit, merge->heap.items[heap_child(merge, 0)].next->stamp);
	/* If the whole frame comes before every other, its rows need not be compared one by one. */
	if (process->is_whole && cursor->end[-1].stamp < limit)
		row = cursor->end - 1;
	/* If nothing was lost, a gap only means that a thread died just after it took a stamp. */
	do {
		merge->has_stopped = !process->is_whole && row->stamp - merge->stamp > 1;
		merge->stamp = row->stamp;
	} while (!merge->has_stopped && ++row < cursor->end &&
		 (row->stamp < limit || row->stamp == merge->stamp));
	*stream = cursor->stream;
	*rows = cursor->next;
	cursor->next = row;
	return row - *rows;
}

void merge_fini(struct merge *merge)
{
	map_for_each(entry, &merge->streams) {
		stream_fini(entry->pointer);
		free(entry->pointer);
	}
	map_fini(&merge->streams);
	vec_for_each(cursor, &merge->heap)
		free(cursor->rows);
	vec_fini(&merge->heap);
}
