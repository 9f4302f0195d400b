#include "analyzer/blame/events/graph.h"

void graph_index(struct graph *graph)
{
	uint32_t first = graph->vertices.first, count = graph->vertices.end - first;
	struct arc *sorted = XNEWVEC(struct arc, graph->arcs.count + 1);

	vec_resize(&graph->starts, count + 2);
	vec_for_each(arc, &graph->arcs)
		graph->starts.items[arc->from - first + 2]++;
	for (uint32_t i = 2; i < count + 2; i++)
		graph->starts.items[i] += graph->starts.items[i - 1];
	vec_for_each(arc, &graph->arcs)
		sorted[graph->starts.items[arc->from - first + 1]++] = *arc;
	free(graph->arcs.items);
	graph->arcs.items = sorted;
	graph->arcs.capacity = graph->arcs.count;
}

void graph_fini(struct graph *graph)
{
	vec_fini(&graph->arcs);
	vec_fini(&graph->starts);
}

void graph_spread(const struct graph *graph, u32_vec *queue, uint32_t *marks)
{
	uint32_t first = graph->vertices.first;

	for (size_t i = 0; i < queue->count; i++) {
		uint32_t from = queue->items[i];

		for (const struct arc *arc = graph_first(graph, from); arc < graph_end(graph, from);
		     arc++) {
			if (!marks[arc->to - first]) {
				marks[arc->to - first] = marks[from - first];
				vec_push(queue, arc->to);
			}
		}
	}
	queue->count = 0;
}
