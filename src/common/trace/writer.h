/*
 * Writes a trace file. There is one writer, and it holds a lock on the file that tells readers and
 * other runs that the trace is live. An earlier trace stays as it is until trace_writer_start, so
 * a command that fails to start destroys nothing.
 *
 * A failed write is reported once, and later ones are dropped: the traced program must run on.
 */
#pragma once

#include "common/trace/block.h"
#include "common/trace/fields.h"

struct trace_writer {
	const char *path;
	int fd;	     /* -1: nothing is written */
	bool is_new; /* the file did not exist, so it is removed if the trace never starts */
	bool has_started, has_failed;
	uint64_t start_ns;	/* CLOCK_MONOTONIC at time 0 of the trace */
	uint32_t record_frames; /* how many have been written */
	byte_vec records;	/* finished, and not yet written */
	byte_vec record;	/* the fields of the one that is being put together */
	ZSTD_CCtx *zstd;
	struct block_packer *packer;
	uint8_t *packed;
	/* Sees each record as it is finished, if set. */
	void (*observe)(void *context, const uint8_t *record, size_t size);
	void *context;
};

/* PATH must outlive the writer, and may be NULL for no file. Returns 0, or -1 after reporting. */
int trace_writer_open(struct trace_writer *writer, const char *path);
/* Replaces what the file held. Until then, records only gather in memory. */
void trace_writer_start(struct trace_writer *writer);
/* Writes the records that have gathered. */
void trace_writer_flush(struct trace_writer *writer);
void trace_writer_close(struct trace_writer *writer);
/* The time since trace_writer_open. */
uint64_t trace_writer_time_ns(const struct trace_writer *writer);

/*
 * A record is put together field by field, and gets its kind last:
 *
 *	record_begin(writer, process, stamp);
 *	record_string(writer, name);
 *	record_finish(writer, RECORD_CHECKPOINT);
 */
#define record_begin(writer, ...)                                 \
	record_numbers(writer, (const uint64_t[]){ __VA_ARGS__ }, \
		       sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))
void record_numbers(struct trace_writer *writer, const uint64_t *numbers, size_t count);
void record_string(struct trace_writer *writer, const char *string);
void record_finish(struct trace_writer *writer, enum record kind);
/* For a record of numbers alone. */
#define record_write(writer, kind, ...) \
	(record_begin(writer, __VA_ARGS__), record_finish(writer, kind))

/* Each writes a frame of events. HEADER needs its process, stream, sequence and first stamp. */
void trace_writer_events(struct trace_writer *writer, struct frame_header header,
			 const struct block *block);
/* PACKED is from block_pack. */
void trace_writer_packed_events(struct trace_writer *writer, struct frame_header header,
				const uint8_t *packed, size_t size);
