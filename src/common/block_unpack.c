#include "common/block.h"
#include "common/util.h"

/* Few enough that their columns stay in the first-level cache. */
enum {
	BATCH = 256
};

static void column_gather(uint64_t *restrict values, const uint8_t *restrict planes, unsigned mask,
			  size_t plane_size, size_t count)
{
	memset(values, 0, count * sizeof(*values));
	for (; mask; mask &= mask - 1, planes += plane_size) {
		uint8_t *bytes = (uint8_t *)values + __builtin_ctz(mask);

#pragma GCC unroll 8
		for (size_t i = 0; i < count; i++)
			bytes[i * 8] = planes[i];
	}
}

static void rows_decode(const struct block_header *header, const uint8_t *const *planes,
			struct row *rows)
{
	uint64_t stamp = header->first_stamp, object = header->first_object;
	uint64_t columns[COLUMN_TOTAL][BATCH];

	for (size_t start = 0; start < header->rows; start += BATCH) {
		size_t count = MIN(BATCH, header->rows - start);

		for (int column = 0; column < COLUMN_TOTAL; column++)
			column_gather(columns[column], planes[column] + start,
				      header->planes[column], header->rows, count);
		for (size_t i = 0; i < count; i++) {
			stamp += columns[COLUMN_STAMP][i];
			object += (uint64_t)unzigzag(columns[COLUMN_OBJECT][i]);
			rows[start + i] = (struct row){ stamp, object,
							(int32_t)unzigzag(columns[COLUMN_COUNT][i]),
							(uint32_t)columns[COLUMN_SITE][i] };
		}
	}
}

bool block_unpack(const uint8_t *plain, size_t size, struct row **rows, struct block *block)
{
	struct block_header header;
	const uint8_t *planes[COLUMN_TOTAL];

	if (size < sizeof(header))
		return false;
	memcpy(&header, plain, sizeof(header));
	if (header.rows > BLOCK_MAX_ROWS || header.definitions_size > BLOCK_MAX_DEFINITIONS)
		return false;

	size_t at = sizeof(header) + header.definitions_size;

	for (int column = 0; column < COLUMN_TOTAL; column++) {
		planes[column] = plain + MIN(at, size);
		at += (size_t)__builtin_popcount(header.planes[column]) * header.rows;
	}
	if (at != size)
		return false;
	*rows = XRESIZEVEC(struct row, *rows, header.rows + 1);
	rows_decode(&header, planes, *rows);
	*block = (struct block){ *rows, plain + sizeof(header), header.rows,
				 header.definitions_size };
	return true;
}
