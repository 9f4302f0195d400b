/*
 * The contents of frames, sealed so that they pass every checksum, from the reader to the verdict.
 */
#include "analyzer/db/settle.h"
#include "analyzer/load/load.h"
#include "common/trace/fields.h"
#include "common/trace/frame.h"
#include "flat.h"
#include "fuzz.h"
#include "replay.h"

enum {
	LOAD_ONE_IN = 8 /* a load takes far longer than a replay */
};

static uint8_t packed[BLOCK_MAX_PACKED];

static size_t rows_pack(const struct flat_frame *flat, struct fields contents, uint64_t *stamp)
{
	static struct block_packer packer;
	static struct row rows[BLOCK_MAX_ROWS];
	struct fields definitions = field_slice(&contents, flat->definitions_size);
	struct block block = { rows, definitions.at, 0,
			       MIN(definitions.end - definitions.at, BLOCK_MAX_DEFINITIONS) };
	uint64_t next = 0;
	struct flat_row row;

	for (; contents.at + sizeof(row) <= contents.end; contents.at += sizeof(row)) {
		memcpy(&row, contents.at, sizeof(row));
		rows[block.row_count++] =
			(struct row){ next += row.stamp_step, row.object, row.count, row.site };
	}
	*stamp = block.row_count ? rows[0].stamp : 0;
	return block_pack(&packer, &block, packed);
}

static void frame_append(byte_vec *file, const struct flat_frame *flat, struct fields contents)
{
	enum flat_kind kind = flat->kind % FLAT_KINDS;
	struct frame_header header = {
		.kind = kind == FLAT_RECORDS ? FRAME_RECORDS : FRAME_EVENTS,
		.process = flat->process,
		.stream = flat->stream,
		.sequence = flat->sequence,
	};

	header.packed_size = kind == FLAT_ROWS ? rows_pack(flat, contents, &header.first_stamp)
					       : ZSTD_compress(packed, sizeof(packed), contents.at,
							       contents.end - contents.at, 1);
	frame_seal(&header);
	vec_append(file, &header, sizeof(header));
	vec_append(file, packed, header.packed_size);
}

static void load_everything(const char *path)
{
	sqlite3 *db;

	sqlite3_open(":memory:", &db);

	struct load *load =
		load_new(db, &path, 1, &(struct load_options){ .detail = DETAIL_SITES });

	if (load && !settle(db, &(struct settle_options){ .with_open = true }))
		load_events(load, &(struct event_selection){ 0 });
	load_free(load);
	sqlite3_close(db);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fields input = fields_of(data, size);
	auto_vec byte_vec file = { 0 };
	struct flat_frame flat;

	while (input.at + sizeof(flat) <= input.end) {
		memcpy(&flat, field_slice(&input, sizeof(flat)).at, sizeof(flat));
		frame_append(&file, &flat,
			     field_slice(&input, MIN(flat.size, input.end - input.at)));
	}

	const char *path = fuzz_file(file.items, file.count);

	if (replay_checked(path) && hash_bytes(data, size, 0) % LOAD_ONE_IN == 0)
		load_everything(path);
	return 0;
}
