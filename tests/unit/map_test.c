#include "common/base/map.h"

#include "unit.h"

enum {
	KEYS = 512
};

/* Keys that share their low or their high bits, as addresses and packed ids do. */
static uint64_t key_for(size_t index)
{
	return index % 2 ? index << 4 : (uint64_t)index << 48;
}

static void assert_same(const struct map *map, const uint64_t *model)
{
	size_t present = 0, visited = 0;

	for (size_t i = 0; i < KEYS; i++) {
		assert_int_equal(map_find(map, key_for(i)), model[i]);
		present += model[i] != 0;
	}
	map_for_each(entry, map)
		visited++;
	assert_int_equal(map->count, present);
	assert_int_equal(visited, present);
}

static void behaves_like_an_array(UNUSED_STATE)
{
	for (uint64_t seed = 1; seed <= 20; seed++) {
		auto_map struct map map = { 0 };
		uint64_t model[KEYS] = { 0 }, random = seed;

		for (uint64_t step = 1; step <= 5000; step++) {
			size_t index = random_below(&random, KEYS);

			model[index] = random_below(&random, 21) < seed ? step : 0;
			if (model[index])
				map_findnew(&map, key_for(index))->value = step;
			else
				map_remove(&map, key_for(index));
			if (step % 50 == 0)
				assert_same(&map, model);
		}
	}
}

static void an_empty_map_has_nothing(UNUSED_STATE)
{
	struct map map = { 0 };

	map_remove(&map, 7);
	assert_int_equal(map_find(&map, 0), 0);
	assert_null(map_find_pointer(&map, 7));
	assert_int_equal(map.count, 0);
}

static void churn_does_not_grow_it(UNUSED_STATE)
{
	auto_map struct map map = { 0 };

	for (uint64_t key = 0; key < 100000; key++) {
		map_findnew(&map, key)->value = 1;
		map_remove(&map, key - 8);
	}
	assert_int_equal(map.count, 8);
	assert_in_range(map.capacity, 8, 32);
}

static void short_names_with_close_seeds_have_distinct_keys(UNUSED_STATE)
{
	auto_map struct map map = { 0 };
	char name[8];

	for (int number = 0; number < 200; number++) {
		snprintf(name, sizeof(name), "%d", number);
		for (uint64_t seed = 0; seed < 200; seed++)
			map_findnew(&map, hash_string(name, seed))->value = 1;
	}
	assert_int_equal(map.count, 200 * 200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(behaves_like_an_array),
		cmocka_unit_test(an_empty_map_has_nothing),
		cmocka_unit_test(churn_does_not_grow_it),
		cmocka_unit_test(short_names_with_close_seeds_have_distinct_keys),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
