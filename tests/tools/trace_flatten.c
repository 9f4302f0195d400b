/* Writes a sound trace from standard input in the form of tests/fuzz/flat.h, as a fuzzer's seed. */
#include "../fuzz/flat.h"
#include "common/trace/frame.h"

enum {
	SEED_ROWS = 300 /* of each frame */
};

static void frame_write(const struct frame_header *header, enum flat_kind kind, const void *first,
			size_t first_size, const void *second, size_t second_size)
{
	struct flat_frame flat = {
		.kind = kind,
		.process = header->process,
		.stream = header->stream,
		.sequence = header->sequence,
		.size = first_size + second_size,
		.definitions_size = first_size,
	};

	fwrite(&flat, sizeof(flat), 1, stdout);
	fwrite(first, 1, first_size, stdout);
	fwrite(second, 1, second_size, stdout);
}

static void rows_write(const struct frame_header *header, const struct block *block)
{
	struct flat_row rows[SEED_ROWS];
	size_t count = MIN(block->row_count, SEED_ROWS);

	for (size_t i = 0; i < count; i++) {
		const struct row *row = &block->rows[i];

		rows[i] = (struct flat_row){ row->object, row->stamp - (i ? row[-1].stamp : 0),
					     row->site, (int8_t)row->count };
	}
	frame_write(header, FLAT_ROWS, block->definitions, block->definitions_size, rows,
		    count * sizeof(*rows));
}

int main(void)
{
	struct frame_reader reader = { 0 };
	auto_free struct row *rows = NULL;
	struct frame_header header;
	struct block block;
	ssize_t size = 0;

	for (off_t at = 0; size >= 0 && pread(0, &header, sizeof(header), at) == sizeof(header);
	     at += sizeof(header) + header.packed_size) {
		size = frame_read(&reader, 0, at + sizeof(header), header.packed_size);
		if (size >= 0 && header.kind == FRAME_RECORDS)
			frame_write(&header, FLAT_RECORDS, reader.plain, size, "", 0);
		else if (size >= 0 && block_unpack(reader.plain, size, &rows, &block))
			rows_write(&header, &block);
	}
	frame_reader_fini(&reader);
	return size < 0;
}
