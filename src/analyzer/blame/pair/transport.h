/* The transportation problem: ship every row's supply to the columns at the least total cost. */
#pragma once

#include "common/base/vec.h"

enum {
	TRANSPORT_MAX = 160,	       /* rows, and columns */
	TRANSPORT_FORBIDDEN = 1 << 22, /* a cost that is paid only if there is no other way */
};

/* Large: allocate one and reuse it. */
struct transport {
	int rows, columns;
	int64_t supply[TRANSPORT_MAX], capacity[TRANSPORT_MAX];
	int32_t costs[TRANSPORT_MAX * TRANSPORT_MAX];
	int64_t flows[TRANSPORT_MAX * TRANSPORT_MAX];
};

static inline int transport_cell(const struct transport *transport, int row, int column)
{
	return row * transport->columns + column;
}

/* Fills `flows`, and uses up `supply` and `capacity`. What finds no room stays in `supply`. */
void transport_solve(struct transport *transport);
