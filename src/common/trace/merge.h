/* Merges the streams of a process into the order in which their rows were recorded. */
#pragma once

#include "common/trace/frame.h"
#include "common/trace/stream.h"

struct merge_cursor {
	struct stream *stream;
	struct row *rows;
	const struct row *next, *end;
};

struct merge {
	struct trace *trace;
	uint32_t process;
	struct frame_reader *reader;
	struct map streams;
	VEC(struct merge_cursor) heap; /* by the next stamp */
	size_t next_frame;
	uint64_t stamp; /* the last one returned */
	uint64_t bytes_read;
	bool has_stopped;
};

/* Returns how many ROWS of STREAM come next, or 0 at the end. They last until the next call. */
size_t merge_next(struct merge *merge, struct stream **stream, const struct row **rows);
void merge_fini(struct merge *merge);
