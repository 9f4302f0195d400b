/*
 * The contents of an event frame: a stream's new definitions, then its rows, transposed so that
 * each byte of each field is a plane that zstd codes on its own. Planes of zeros are left out.
 */
#pragma once

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "common/trace/format.h"

enum block_column {
	COLUMN_STAMP,  /* less the previous stamp */
	COLUMN_OBJECT, /* less the previous object, zigzagged */
	COLUMN_COUNT,  /* zigzagged */
	COLUMN_SITE,
	COLUMN_TOTAL,
};

/* Few blocks have more planes than these. Packing and unpacking have fast loops for that many. */
static const int block_usual_widths[COLUMN_TOTAL] = { 1, 3, 1, 2 };

struct block_header {
	uint32_t rows, definitions_size;
	uint64_t first_stamp, first_object;
	uint8_t planes[8]; /* by column: bit N is set if byte N has a plane */
};

enum {
	BLOCK_MAX_PLAIN = sizeof(struct block_header) + BLOCK_MAX_DEFINITIONS +
			  BLOCK_MAX_ROWS * sizeof(struct row),
	BLOCK_MAX_PACKED = BLOCK_MAX_PLAIN + 8192,
};

struct block {
	const struct row *rows;
	const uint8_t *definitions;
	uint32_t row_count, definitions_size;
};

/* Sized so that the agent can map one and never allocate. It needs no set-up beyond zeroing. */
struct block_packer {
	ZSTD_CCtx *zstd;
	uint8_t planes[COLUMN_TOTAL][8][BLOCK_MAX_ROWS + 64]; /* staggered across cache sets */
	uint64_t workspace[(1 << 20) / 8];
};

/* Writes a checksummed zstd frame of at most BLOCK_MAX_PACKED bytes. Returns its size, or 0. */
size_t block_pack(struct block_packer *packer, const struct block *block, uint8_t *packed);

/*
 * Decodes a frame's contents. BLOCK points into PLAIN and to *ROWS, which is reallocated.
 * Returns false if they are no block.
 */
bool block_unpack(const uint8_t *plain, size_t size, struct row **rows, struct block *block);
