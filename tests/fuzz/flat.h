/*
 * A trace without its checksums and compression, so that a fuzzer's changes reach the parsers and
 * the lifecycle logic. It is a series of these headers, each followed by `size` bytes.
 */
#pragma once

#include "common/trace/format.h"

enum flat_kind {
	FLAT_RECORDS,
	FLAT_ROWS,  /* `definitions_size` bytes of definitions, then struct flat_row */
	FLAT_BLOCK, /* an event frame's contents, as they are */
	FLAT_KINDS,
};

struct flat_frame {
	uint8_t kind, process, stream, sequence;
	uint16_t size, definitions_size;
};

struct __attribute__((packed)) flat_row {
	uint64_t object;
	uint8_t stamp_step, site;
	int8_t count;
};
