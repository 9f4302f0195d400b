/* Undoes the transposition of block_pack.c. The caller has decompressed the frame. */
#include "common/base/util.h"
#include "common/trace/block.h"

/* Stands in for each plane that was left out. */
static const uint8_t zeros[BLOCK_MAX_ROWS];

static const int full_widths[COLUMN_TOTAL] = { 8, 8, 8, 4 };

struct column {
	const uint8_t *planes[8];
};

static inline uint64_t cell_at(const struct column *column, size_t row, int width)
{
	uint64_t cell = 0;

#pragma GCC unroll 8
	for (int byte = 0; byte < width; byte++)
		cell |= (uint64_t)column->planes[byte][row] << byte * 8;
	return cell;
}

/* Inlined, so that each call has loops for its widths alone. */
static inline __attribute__((always_inline)) void
rows_decode(const struct block_header *header, const struct column *restrict columns,
	    const int widths[COLUMN_TOTAL], int object_width, struct row *restrict rows)
{
	uint64_t stamp = header->first_stamp, object = header->first_object;

	for (size_t i = 0, count = header->rows; i < count; i++) {
		stamp += cell_at(&columns[COLUMN_STAMP], i, widths[COLUMN_STAMP]);
		object += (uint64_t)unzigzag(cell_at(&columns[COLUMN_OBJECT], i, object_width));
		rows[i] = (struct row){
			stamp, object,
			(int32_t)unzigzag(cell_at(&columns[COLUMN_COUNT], i, widths[COLUMN_COUNT])),
			(uint32_t)cell_at(&columns[COLUMN_SITE], i, widths[COLUMN_SITE])
		};
	}
}

bool block_unpack(const uint8_t *plain, size_t size, struct row **rows, struct block *block)
{
	struct block_header header;
	struct column columns[COLUMN_TOTAL];
	unsigned wide = 0; /* a bit for each column with more planes than usual */

	if (size < sizeof(header))
		return false;
	memcpy(&header, plain, sizeof(header));
	if (header.rows > BLOCK_MAX_ROWS || header.definitions_size > BLOCK_MAX_DEFINITIONS)
		return false;

	size_t at = sizeof(header) + header.definitions_size;

	for (int column = 0; column < COLUMN_TOTAL; column++) {
		wide |= (header.planes[column] >> block_usual_widths[column] != 0) << column;
		for (int byte = 0; byte < 8; byte++) {
			bool is_present = header.planes[column] >> byte & 1;

			columns[column].planes[byte] = is_present ? plain + MIN(at, size) : zeros;
			at += is_present ? header.rows : 0;
		}
	}
	if (at != size)
		return false;
	*rows = XRESIZEVEC(struct row, *rows, header.rows + 1);
	/* Objects are often far apart, so that case gets a loop of its own. */
	if (!wide)
		rows_decode(&header, columns, block_usual_widths, block_usual_widths[COLUMN_OBJECT],
			    *rows);
	else if (wide == 1 << COLUMN_OBJECT)
		rows_decode(&header, columns, block_usual_widths, 8, *rows);
	else
		rows_decode(&header, columns, full_widths, 8, *rows);
	*block = (struct block){ *rows, plain + sizeof(header), header.rows,
				 header.definitions_size };
	return true;
}
