#include "analyzer/blame/pair/transport.h"

#include "unit.h"

enum {
	SIDE = 4
};

/* The least cost of shipping what is left, by trying every column for the next unit. */
static int64_t least_cost(struct transport *problem, int row) /* NOLINT(misc-no-recursion) */
{
	int64_t least = INT32_MAX;

	while (row < problem->rows && !problem->supply[row])
		row++;
	if (row == problem->rows)
		return 0;
	problem->supply[row]--;
	for (int column = 0; column < problem->columns; column++) {
		if (!problem->capacity[column])
			continue;
		problem->capacity[column]--;

		int64_t cost = problem->costs[transport_cell(problem, row, column)] +
			       least_cost(problem, row);

		least = MIN(least, cost);
		problem->capacity[column]++;
	}
	problem->supply[row]++;
	return least;
}

static void problem_draw(struct transport *problem, uint64_t *seed)
{
	problem->rows = 1 + random_below(seed, SIDE);
	problem->columns = 1 + random_below(seed, SIDE);
	for (int column = 0; column < problem->columns; column++)
		problem->capacity[column] = random_below(seed, 2);
	for (int row = 0; row < problem->rows; row++) {
		problem->supply[row] = random_below(seed, 3);
		problem->capacity[random_below(seed, problem->columns)] += problem->supply[row];
	}
	for (int cell = 0; cell < problem->rows * problem->columns; cell++)
		problem->costs[cell] = random_below(seed, 8) ? (int)random_below(seed, 60) - 30
							     : TRANSPORT_FORBIDDEN;
}

static void agrees_with_exhaustive_search(UNUSED_STATE)
{
	static struct transport problem;
	uint64_t seed = 1;

	for (int trial = 0; trial < 3000; trial++) {
		problem_draw(&problem, &seed);

		int64_t least = least_cost(&problem, 0), cost = 0;

		transport_solve(&problem);
		for (int cell = 0; cell < problem.rows * problem.columns; cell++) {
			assert_true(problem.flows[cell] >= 0);
			cost += problem.flows[cell] * problem.costs[cell];
		}
		for (int row = 0; row < problem.rows; row++)
			assert_int_equal(problem.supply[row], 0);
		for (int column = 0; column < problem.columns; column++)
			assert_true(problem.capacity[column] >= 0);
		assert_int_equal(cost, least);
	}
}

static void keeps_what_finds_no_room(UNUSED_STATE)
{
	static struct transport problem = {
		.rows = 1, .columns = 1, .supply = { 5 }, .capacity = { 3 }
	};

	transport_solve(&problem);
	assert_int_equal(problem.flows[0], 3);
	assert_int_equal(problem.supply[0], 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_exhaustive_search),
		cmocka_unit_test(keeps_what_finds_no_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
