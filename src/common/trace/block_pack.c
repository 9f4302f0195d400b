/*
 * Rows compress poorly as they are, and well by column. Each field is first made small, by taking
 * its difference from the row before where that helps. Byte N of a field, from every row, is then a
 * plane:
 *
 *	stamp	object	count	site		stamp, byte 0	00 00 01
 *	7	0x1000	2	5		object, byte 0	00 80 7f	(0, +64, -64)
 *	7	0x1040	2	5		count, byte 0	04 04 02
 *	8	0x1000	1	6		site, byte 0	05 05 06
 *
 * Signed values are zigzagged: 0, -1, 1, -2 become 0, 1, 2, 3. The other planes are all zeros here,
 * and are left out. zstd is flushed after each plane, so that each gets an entropy table of its
 * own.
 *
 * This file is built into the agent too, so it calls nothing but zstd, and allocates nothing.
 */
#include "common/trace/block.h"

static ZSTD_CCtx *packer_start(struct block_packer *packer, const struct block *block)
{
	/*
	 * Matches are rare in planes and entropy coding does the work, so the search is kept small.
	 */
	static const struct {
		ZSTD_cParameter name;
		int value;
	} parameters[] = {
		{ ZSTD_c_compressionLevel, 1 }, { ZSTD_c_checksumFlag, 1 },
		{ ZSTD_c_windowLog, 16 },	{ ZSTD_c_hashLog, 10 },
		{ ZSTD_c_minMatch, 7 },		{ ZSTD_c_literalCompressionMode, ZSTD_ps_enable },
	};

	if (!packer->zstd) {
		packer->zstd = ZSTD_initStaticCCtx(packer->workspace, sizeof(packer->workspace));
		for (size_t i = 0; i < sizeof(parameters) / sizeof(*parameters); i++)
			ZSTD_CCtx_setParameter(packer->zstd, parameters[i].name,
					       parameters[i].value);
	}
	ZSTD_CCtx_reset(packer->zstd, ZSTD_reset_session_only);
	/* The stride of that search. Definitions do repeat. */
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_targetLength,
			       block->definitions_size > block->row_count / 8 ? 16 : 128);
	return packer->zstd;
}

static inline uint64_t cell_of(const struct row *row, const struct row *previous,
			       enum block_column column)
{
	switch (column) {
	case COLUMN_STAMP:
		return row->stamp - previous->stamp;
	case COLUMN_OBJECT:
		return zigzag((int64_t)(row->object - previous->object));
	case COLUMN_COUNT:
		return zigzag(row->count);
	default:
		return row->site;
	}
}

/* Finds which planes there are, and on the same pass fills the usual ones. */
static void planes_choose(struct block_packer *packer, const struct block *block,
			  struct block_header *header)
{
	const struct row *rows = block->rows;
	struct row previous = { header->first_stamp, header->first_object };
	uint64_t used[COLUMN_TOTAL] = { 0 };

	for (size_t i = 0, end = block->row_count; i < end; i++) {
		const struct row row = rows[i];

#pragma GCC unroll 4
		for (int column = 0; column < COLUMN_TOTAL; column++) {
			uint64_t cell = cell_of(&row, &previous, column);

			used[column] |= cell;
#pragma GCC unroll 4
			for (int byte = 0; byte < block_usual_widths[column]; byte++)
				packer->planes[column][byte][i] = (uint8_t)(cell >> byte * 8);
		}
		previous = row;
	}
	for (int column = 0; column < COLUMN_TOTAL; column++)
		for (int byte = 0; byte < 8; byte++)
			header->planes[column] |= !!(used[column] >> byte * 8 & 0xff) << byte;
}

static inline __attribute__((always_inline)) void
planes_fill_rest(struct block_packer *packer, const struct block *block, enum block_column column)
{
	const struct row *rows = block->rows, *previous = rows;

	for (size_t i = 0, end = block->row_count; i < end; previous = &rows[i++]) {
		uint64_t cell = cell_of(&rows[i], previous, column);

#pragma GCC unroll 8
		for (int byte = block_usual_widths[column]; byte < 8; byte++)
			packer->planes[column][byte][i] = (uint8_t)(cell >> byte * 8);
	}
}

static bool feed(ZSTD_CCtx *zstd, ZSTD_outBuffer *out, const void *bytes, size_t size,
		 ZSTD_EndDirective directive)
{
	ZSTD_inBuffer in = { bytes, size, 0 };
	size_t left = ZSTD_compressStream2(zstd, out, &in, directive);

	return !ZSTD_isError(left) && in.pos == size && (directive == ZSTD_e_continue || !left);
}

size_t block_pack(struct block_packer *packer, const struct block *block, uint8_t *packed)
{
	ZSTD_CCtx *zstd = packer_start(packer, block);
	ZSTD_outBuffer out = { packed, BLOCK_MAX_PACKED, 0 };
	struct block_header header = { .rows = block->row_count,
				       .definitions_size = block->definitions_size };

	if (block->row_count) {
		header.first_stamp = block->rows[0].stamp;
		header.first_object = block->rows[0].object;
	}
	planes_choose(packer, block, &header);

	bool good = feed(zstd, &out, &header, sizeof(header), ZSTD_e_continue) &&
		    feed(zstd, &out, block->definitions, block->definitions_size, ZSTD_e_flush);

	for (int column = 0; column < COLUMN_TOTAL; column++) {
		unsigned planes = header.planes[column];

		/* Objects are often far apart, so that column gets a loop of its own. */
		if (planes >> block_usual_widths[column] && column == COLUMN_OBJECT)
			planes_fill_rest(packer, block, COLUMN_OBJECT);
		else if (planes >> block_usual_widths[column])
			planes_fill_rest(packer, block, column);
		for (; planes && good; planes &= planes - 1)
			good = feed(zstd, &out, packer->planes[column][__builtin_ctz(planes)],
				    block->row_count, ZSTD_e_flush);
	}
	return good && feed(zstd, &out, packer->planes, 0, ZSTD_e_end) ? out.pos : 0;
}
