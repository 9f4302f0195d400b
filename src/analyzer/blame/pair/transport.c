/*
 * Successive shortest paths. Each column has a price, which falls as rows compete for it and keeps
 * reduced costs non-negative, so that a path is found with Dijkstra's method. Most paths are a
 * single step, to a column that still has room.
 */
#include "analyzer/blame/pair/transport.h"

struct path_search {
	int32_t prices[TRANSPORT_MAX], distances[TRANSPORT_MAX];
	int via_row[TRANSPORT_MAX];    /* by column */
	int via_column[TRANSPORT_MAX]; /* by row; -1 if not reached */
	bool is_final[TRANSPORT_MAX];
};

static void row_relax(const struct transport *transport, struct path_search *search, int row,
		      int32_t base)
{
	const int32_t *costs = &transport->costs[transport_cell(transport, row, 0)];

	for (int column = 0; column < transport->columns; column++) {
		int32_t distance = base + costs[column] - search->prices[column];

		if (distance < search->distances[column] && !search->is_final[column]) {
			search->distances[column] = distance;
			search->via_row[column] = row;
		}
	}
}

/* Among equals, one with room, since that ends the search. -1 if none is left. */
static int column_nearest(const struct transport *transport, const struct path_search *search)
{
	int nearest = -1;
	int64_t least = INT64_MAX;

	for (int column = 0; column < transport->columns; column++) {
		int64_t rank =
			2 * (int64_t)search->distances[column] + !transport->capacity[column];

		if (rank < least && !search->is_final[column]) {
			least = rank;
			nearest = column;
		}
	}
	return nearest;
}

/* Returns the column with room at the end of the cheapest path from START, or -1. */
static int path_find(const struct transport *transport, struct path_search *search, int start)
{
	int column;

	for (column = 0; column < transport->columns; column++) {
		search->distances[column] = INT32_MAX;
		search->is_final[column] = false;
	}
	memset(search->via_column, -1, transport->rows * sizeof(int));
	row_relax(transport, search, start, 0);
	while ((column = column_nearest(transport, search)) >= 0 && !transport->capacity[column]) {
		search->is_final[column] = true;
		for (int row = 0; row < start; row++) {
			int cell = transport_cell(transport, row, column);

			if (!transport->flows[cell] || search->via_column[row] >= 0)
				continue;
			search->via_column[row] = column;
			row_relax(transport, search, row,
				  search->distances[column] + search->prices[column] -
					  transport->costs[cell]);
		}
	}
	return column;
}

static void path_ship(struct transport *transport, const struct path_search *search, int start,
		      int end)
{
	int64_t amount = MIN(transport->supply[start], transport->capacity[end]);

	for (int row = search->via_row[end]; row != start;) {
		int column = search->via_column[row];

		amount = MIN(amount, transport->flows[transport_cell(transport, row, column)]);
		row = search->via_row[column];
	}
	transport->supply[start] -= amount;
	transport->capacity[end] -= amount;
	for (int column = end;;) {
		int row = search->via_row[column];

		transport->flows[transport_cell(transport, row, column)] += amount;
		if (row == start)
			return;
		column = search->via_column[row];
		transport->flows[transport_cell(transport, row, column)] -= amount;
	}
}

void transport_solve(struct transport *transport)
{
	struct path_search search;

	memset(search.prices, 0, transport->columns * sizeof(int32_t));
	memset(transport->flows, 0, sizeof(int64_t) * transport->rows * transport->columns);
	for (int row = 0; row < transport->rows; row++) {
		while (transport->supply[row]) {
			int end = path_find(transport, &search, row);

			if (end < 0)
				return;
			for (int column = 0; column < transport->columns; column++)
				if (search.is_final[column])
					search.prices[column] +=
						search.distances[column] - search.distances[end];
			path_ship(transport, &search, row, end);
		}
	}
}
