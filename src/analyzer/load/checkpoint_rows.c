/* The tables `checkpoints` and `checkpoint_sites`. Equal histories are matched once. */
#include "analyzer/blame/events/graph.h"
#include "analyzer/load/state.h"

enum {
	PROGRESS_HISTORIES = 4096
};

/* Fills LEFT with an arc from each history to each site at which it has references left. */
static int histories_match(struct load *load, struct graph *left)
{
	struct blame *blame = &load->blame;
	const history_vec *histories = &load->snapshot_histories;

	if (histories->count)
		blame_study(blame);
	for (uint32_t i = 0; i < histories->count; i++) {
		match_load(&blame->match, histories->items[i]);
		match_solve(&blame->match);
		vec_for_each(leftover, &blame->match.leftovers) {
			uint32_t site = blame->match.events.items[leftover->event].site;

			if (leftover->refs > 0 && !model_site(&blame->model, site)->is_refuted)
				vec_push(&left->arcs, { i, site, leftover->refs });
		}
		if (i % PROGRESS_HISTORIES == 0 &&
		    !load_progress(load, "pairing", i, histories->count))
			return -1;
	}
	graph_index(left);
	return 0;
}

int checkpoint_rows_store(struct load *load)
{
	struct table checkpoints = { .db = load->db, .name = "checkpoints" };
	struct table sites = { .db = load->db, .name = "checkpoint_sites" };
	struct graph left = { .vertices = { 0, load->snapshot_histories.count } };
	int result = histories_match(load, &left);

	for (size_t i = 0; i < load->checkpoints.count && !result; i++) {
		const struct checkpoint *checkpoint = &load->checkpoints.items[i];
		auto_map struct map totals = { 0 };

		table_row(&checkpoints, INTEGER(i + 1), INTEGER(checkpoint->process),
			  TEXT(checkpoint->name), INTEGER(checkpoint->stamp));
		vec_for_each(snapshot, &checkpoint->snapshots)
			for (const struct arc *arc = graph_first(&left, snapshot->history);
			     arc < graph_end(&left, snapshot->history); arc++)
				map_findnew(&totals, arc->to)->value +=
					(uint64_t)arc->label * snapshot->objects;
		map_for_each(total, &totals)
			table_row(&sites, INTEGER(i + 1), INTEGER(site_rows_want(load, total->key)),
				  INTEGER(total->value));
	}
	graph_fini(&left);
	return result | table_close(&checkpoints) | table_close(&sites);
}
