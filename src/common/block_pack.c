/* Built into the agent too: it calls nothing but zstd, on memory that the caller gives it. */
#include "common/block.h"

static ZSTD_CCtx *packer_start(struct block_packer *packer)
{
	/* Matches are rare in planes and entropy coding does the work, so the search is kept small.
	 */
	static const struct {
		ZSTD_cParameter name;
		int value;
	} parameters[] = {
		{ ZSTD_c_compressionLevel, 1 },
		{ ZSTD_c_checksumFlag, 1 },
		{ ZSTD_c_windowLog, 16 },
		{ ZSTD_c_hashLog, 10 },
		{ ZSTD_c_minMatch, 7 },
		{ ZSTD_c_targetLength, 16 },
		{ ZSTD_c_literalCompressionMode, ZSTD_ps_enable },
	};

	if (!packer->zstd) {
		packer->zstd = ZSTD_initStaticCCtx(packer->workspace, sizeof(packer->workspace));
		for (size_t i = 0; i < sizeof(parameters) / sizeof(*parameters); i++)
			ZSTD_CCtx_setParameter(packer->zstd, parameters[i].name,
					       parameters[i].value);
	}
	ZSTD_CCtx_reset(packer->zstd, ZSTD_reset_session_only);
	return packer->zstd;
}

static void columns_fill(struct block_packer *packer, const struct block *block,
			 struct block_header *header)
{
	uint64_t stamp = header->first_stamp, object = header->first_object;
	uint64_t used[COLUMN_TOTAL] = { 0 };

	for (uint32_t i = 0; i < block->row_count; i++) {
		const struct row *row = &block->rows[i];

		used[COLUMN_STAMP] |= packer->columns[COLUMN_STAMP][i] = row->stamp - stamp;
		used[COLUMN_OBJECT] |= packer->columns[COLUMN_OBJECT][i] =
			zigzag((int64_t)(row->object - object));
		used[COLUMN_COUNT] |= packer->columns[COLUMN_COUNT][i] = zigzag(row->count);
		used[COLUMN_SITE] |= packer->columns[COLUMN_SITE][i] = row->site;
		stamp = row->stamp;
		object = row->object;
	}
	for (int column = 0; column < COLUMN_TOTAL; column++)
		for (int byte = 0; byte < 8; byte++)
			header->planes[column] |= !!(used[column] >> byte * 8 & 0xff) << byte;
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
	ZSTD_CCtx *zstd = packer_start(packer);
	ZSTD_outBuffer out = { packed, BLOCK_MAX_PACKED, 0 };
	struct block_header header = { .rows = block->row_count,
				       .definitions_size = block->definitions_size };

	if (block->row_count) {
		header.first_stamp = block->rows[0].stamp;
		header.first_object = block->rows[0].object;
	}
	columns_fill(packer, block, &header);

	bool good = feed(zstd, &out, &header, sizeof(header), ZSTD_e_continue) &&
		    feed(zstd, &out, block->definitions, block->definitions_size, ZSTD_e_flush);

	for (int plane = 0; plane < COLUMN_TOTAL * 8; plane++) {
		const uint8_t *bytes = (const uint8_t *)packer->columns[plane / 8] + plane % 8;

		if (!(header.planes[plane / 8] >> plane % 8 & 1))
			continue;
#pragma GCC unroll 8
		for (size_t i = 0; i < block->row_count; i++)
			packer->plane[i] = bytes[i * 8];
		good = good && feed(zstd, &out, packer->plane, block->row_count, ZSTD_e_flush);
	}
	return good && feed(zstd, &out, packer->plane, 0, ZSTD_e_end) ? out.pos : 0;
}
