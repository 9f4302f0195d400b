/* A directed graph on a span of ids, built once and then only read. */
#pragma once

#include "common/base/vec.h"

/* Ids from `first` up to, but not including, `end`. */
struct span {
	uint32_t first, end;
};

struct arc {
	uint32_t from, to;
	uint32_t label;
};

struct graph {
	struct span vertices;
	VEC(struct arc) arcs; /* push them, then call graph_index */
	u32_vec starts;
};

/* Sorts the arcs by `from`, keeping their order otherwise. */
void graph_index(struct graph *graph);
void graph_fini(struct graph *graph);

/*
 * Gives each vertex without a mark that a marked one in QUEUE leads to the nearest one's mark.
 * MARKS begins at the first vertex. Leaves QUEUE empty.
 */
void graph_spread(const struct graph *graph, u32_vec *queue, uint32_t *marks);

static inline const struct arc *graph_first(const struct graph *graph, uint32_t vertex)
{
	return graph->arcs.items + graph->starts.items[vertex - graph->vertices.first];
}

static inline const struct arc *graph_end(const struct graph *graph, uint32_t vertex)
{
	return graph_first(graph, vertex + 1);
}
