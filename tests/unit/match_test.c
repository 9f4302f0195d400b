/* Random histories, from a few events to many more than fit, must keep the books of a pairing. */
#include "analyzer/blame/pair/match.h"

#include "unit.h"

struct bench {
	struct model model;
	struct match match;
	uint32_t sites; /* the odd ones are gets */
	uint64_t seed;
};

/* Sites come resolved, with a role each and no stack. */
static void bench_init(struct bench *bench, uint32_t sites)
{
	static const struct route unknown;
	struct model *model = &bench->model;

	*bench = (struct bench){ .match.model = model, .sites = sites, .seed = sites };
	model_init(model);
	sites_findnew_type(&model->sites, "t", "t");
	vec_resize(&model->views, 1);
	for (uint32_t id = 1; id <= sites; id++) {
		vec_push(&model->sites.list,
			 { .type = 1, .op = id % 2 ? OP_GET : OP_PUT, .delta = id % 2 ? 1 : -1 });
		vec_push(&model->views,
			 { .role = model->roles.count, .profile = id, .route = &unknown });
		vec_push(&model->roles, { .site = id });
	}
}

static void bench_fini(struct bench *bench)
{
	match_fini(&bench->match);
	model_fini(&bench->model);
}

static struct object_history *history_draw(struct bench *bench, size_t events, int64_t *count)
{
	struct object_history *history = history_new(1);

	for (*count = 0; events--;) {
		bool is_put = *count && random_below(&bench->seed, 2);

		history = history_append(
			history, 1 + 2 * random_below(&bench->seed, bench->sites / 2) + is_put);
		*count += is_put ? -1 : 1;
	}
	return history;
}

static void books_check(struct bench *bench, size_t events)
{
	struct match *match = &bench->match;
	int64_t count, paired = 0, left = 0;
	struct object_history *history = history_draw(bench, events, &count);

	assert_int_equal(match_load(match, history), count);
	match_solve(match);
	vec_for_each(pairing, &match->pairings) {
		assert_true(pairing->refs > 0);
		assert_true(match->events.items[pairing->get].seq <
			    match->events.items[pairing->put].seq);
		assert_int_equal(match->events.items[pairing->get].site % 2, 1);
		assert_int_equal(match->events.items[pairing->put].site % 2, 0);
		paired += pairing->refs;
	}
	vec_for_each(leftover, &match->leftovers) {
		assert_true(leftover->refs > 0);
		left += leftover->refs;
	}
	assert_int_equal(left, count);
	assert_int_equal(2 * paired + left, events);
	history_free(history);
}

static void every_put_gets_an_earlier_get(UNUSED_STATE)
{
	static const uint32_t sites[] = { 2, 10, 100, 1000 };
	static const size_t events[] = { 1, 7, 60, 70, 500, HISTORY_MAX_ENTRIES + 1, 20000 };

	for (size_t i = 0; i < ARRAY_SIZE(sites); i++) {
		struct bench bench;

		bench_init(&bench, sites[i]);
		for (size_t j = 0; j < 5 * ARRAY_SIZE(events); j++)
			books_check(&bench, events[j % ARRAY_SIZE(events)]);
		bench_fini(&bench);
	}
}

/* One holder in the middle of a long history never puts. */
static void holders_pair_exactly(UNUSED_STATE)
{
	struct object_history *history = history_new(1);
	struct bench bench;

	bench_init(&bench, 10);
	for (uint64_t holder = 1; holder <= 6000; holder++) {
		history = history_append(history, holder == 777 ? 5 : 1 + holder % 5 * 2);
		history_claim(history, holder, true);
	}
	for (uint64_t holder = 1; holder <= 6000; holder++) {
		if (holder == 777)
			continue;
		history = history_append(history, 2);
		assert_int_equal(history_claim(history, holder, false), holder);
	}
	assert_int_equal(match_load(&bench.match, history), 1);
	match_solve(&bench.match);
	assert_int_equal(bench.match.leftovers.count, 1);
	assert_int_equal(bench.match.events.items[bench.match.leftovers.items[0].event].site, 5);
	history_free(history);
	bench_fini(&bench);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_put_gets_an_earlier_get),
		cmocka_unit_test(holders_pair_exactly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
