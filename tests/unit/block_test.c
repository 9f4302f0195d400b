#include "common/trace/block.h"
#include "common/trace/fields.h"

#include "unit.h"

static struct block_packer packer;
static struct row rows[BLOCK_MAX_ROWS];
static uint8_t definitions[BLOCK_MAX_DEFINITIONS];
static uint8_t packed[BLOCK_MAX_PACKED], plain[BLOCK_MAX_PLAIN + 1];

/* MASKS choose which bytes of the rows' fields vary, and so which planes there are. */
static struct block block_random(uint64_t *random, uint32_t row_count, uint32_t definitions_size,
				 const uint64_t masks[COLUMN_TOTAL])
{
	uint64_t stamp = random_next(random), object = random_next(random);

	for (uint32_t i = 0; i < row_count; i++)
		rows[i] = (struct row){
			.stamp = stamp += 1 + (random_next(random) & masks[COLUMN_STAMP]),
			.object = object ^ (random_next(random) & masks[COLUMN_OBJECT]),
			.count = (int32_t)(random_next(random) & masks[COLUMN_COUNT]),
			.site = random_next(random) & masks[COLUMN_SITE],
		};
	for (uint32_t i = 0; i < definitions_size; i++)
		definitions[i] = random_next(random);
	return (struct block){ rows, definitions, row_count, definitions_size };
}

static size_t pack_to_plain(const struct block *block)
{
	size_t packed_size = block_pack(&packer, block, packed);
	size_t size = ZSTD_decompress(plain, sizeof(plain), packed, packed_size);

	assert_in_range(packed_size, 1, BLOCK_MAX_PACKED);
	assert_false(ZSTD_isError(size));
	return size;
}

static void assert_round_trip(const struct block *block)
{
	auto_free struct row *unpacked_rows = NULL;
	struct block unpacked;

	assert_true(block_unpack(plain, pack_to_plain(block), &unpacked_rows, &unpacked));
	assert_int_equal(unpacked.row_count, block->row_count);
	assert_int_equal(unpacked.definitions_size, block->definitions_size);
	assert_memory_equal(unpacked.rows, block->rows, block->row_count * sizeof(struct row));
	assert_memory_equal(unpacked.definitions, block->definitions, block->definitions_size);
}

static void any_block_comes_back_as_it_was(UNUSED_STATE)
{
	for (uint64_t seed = 0; seed < 300; seed++) {
		uint64_t random = seed, masks[COLUMN_TOTAL] = { 0 };

		for (int plane = 0; plane < COLUMN_TOTAL * 8; plane++)
			if (!random_below(&random, 3))
				masks[plane / 8] |= UINT64_C(0xff) << plane % 8 * 8;

		uint32_t row_count = seed < 10 ? seed : random_below(&random, BLOCK_MAX_ROWS);
		struct block block = block_random(&random, row_count, seed % 3 * seed, masks);

		assert_round_trip(&block);
	}
}

static void a_full_block_of_noise_fits(UNUSED_STATE)
{
	const uint64_t masks[COLUMN_TOTAL] = { UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX };
	uint64_t random = 1;
	struct block block = block_random(&random, BLOCK_MAX_ROWS, BLOCK_MAX_DEFINITIONS, masks);

	assert_round_trip(&block);
}

static void contents_of_another_size_are_no_block(UNUSED_STATE)
{
	const uint64_t masks[COLUMN_TOTAL] = { 1, 0xff0, 7, 15 };
	uint64_t random = 1;
	struct block block = block_random(&random, 100, 10, masks);
	auto_free struct row *unpacked_rows = NULL;
	size_t size = pack_to_plain(&block);

	for (size_t tried = 0; tried <= size + 1; tried++)
		assert_int_equal(block_unpack(plain, tried, &unpacked_rows, &block), tried == size);
}

static void numbers_come_back_and_cut_ones_are_bad(UNUSED_STATE)
{
	uint64_t random = 1;

	for (int round = 0; round < 2000; round++) {
		int64_t value = (int64_t)random_next(&random) >> round % 64;
		auto_vec byte_vec bytes = { 0 };

		field_write_number(&bytes, zigzag(value));

		struct fields whole = fields_of(bytes.items, bytes.count);
		struct fields cut = fields_of(bytes.items, bytes.count - 1);

		assert_int_equal(unzigzag(field_number(&whole)), value);
		assert_false(whole.is_bad || fields_left(&whole));
		assert_int_equal(field_number(&cut), 0);
		assert_true(cut.is_bad);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_block_comes_back_as_it_was),
		cmocka_unit_test(a_full_block_of_noise_fits),
		cmocka_unit_test(contents_of_another_size_are_no_block),
		cmocka_unit_test(numbers_come_back_and_cut_ones_are_bad),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
