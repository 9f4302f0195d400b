/* Sealing and checking the header of a trace frame, and unpacking what follows it. */
#pragma once

#include "common/base/map.h"
#include "common/trace/block.h"

static inline uint64_t frame_checksum(const struct frame_header *header)
{
	return hash_bytes(header, offsetof(struct frame_header, checksum), 0);
}

/* Fills in the fields that are the same in every frame, and the checksum. */
static inline void frame_seal(struct frame_header *header)
{
	header->skippable = FRAME_SKIPPABLE;
	header->skip_size = sizeof(*header) - offsetof(struct frame_header, magic);
	header->magic = FRAME_MAGIC;
	header->version = TRACE_VERSION;
	header->checksum = frame_checksum(header);
}

struct frame_reader {
	ZSTD_DCtx *zstd;
	uint8_t *packed, *plain;
};

/* Unpacks a frame into reader->plain. Returns the size, or -1 if it is unreadable or damaged. */
ssize_t frame_read(struct frame_reader *reader, int fd, uint64_t file_offset, uint32_t packed_size);
void frame_reader_fini(struct frame_reader *reader);
