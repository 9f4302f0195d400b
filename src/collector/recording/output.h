/*
 * The trace file. refcnt-collect is its only writer, and holds a lock on it that tells other runs
 * and readers so. An earlier trace stays as it is until the command has really started.
 */
#pragma once

#include <time.h>

#include "common/trace/block.h"
#include "common/trace/fields.h"

struct output {
	char *path;
	int fd; /* -1: nothing is written */
	bool is_new, has_started, has_failed;
	uint64_t start_ns;
	uint32_t record_frames;
	byte_vec records, record; /* those not yet written; the one being put together */
	ZSTD_CCtx *zstd;
	struct block_packer *packer;
	uint8_t *packed;
	/* Sees each record as it is finished, if set. */
	void (*observe)(void *context, const uint8_t *record, size_t size);
	void *context;
};

uint64_t clock_ns(clockid_t clock);

/* PATTERN may have %p, %e, %t, %h and %%. Returns the path malloc'd, or NULL after reporting. */
char *output_path(const char *pattern, const char *program);
/* Takes PATH, which may be NULL for no file. */
int output_open(struct output *output, char *path);
/* Replaces what the file held. */
void output_start(struct output *output);
void output_close(struct output *output);

/* A record is begun with its leading numbers, continued in output->record, and then finished. */
#define record_begin(output, ...)                                 \
	record_numbers(output, (const uint64_t[]){ __VA_ARGS__ }, \
		       sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))
void record_numbers(struct output *output, const uint64_t *numbers, size_t count);
void record_string(struct output *output, const char *string);
void record_finish(struct output *output, enum record kind);
/* For a record of numbers alone. */
#define record_write(output, kind, ...) \
	(record_begin(output, __VA_ARGS__), record_finish(output, kind))

void output_flush(struct output *output);
/* HEADER needs its process, stream, sequence and first stamp. */
void output_packed_events(struct output *output, struct frame_header header, const uint8_t *packed,
			  size_t size);
void output_events(struct output *output, struct frame_header header, const struct block *block);
