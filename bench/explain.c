/*
 * Prints what fit_weights.py learns from, as lines of JSON: for each faulty object of a trace, the
 * features of the best explanation that blames each of its lines; and those of each cause's doubt.
 */
#include "analyzer/blame/holders/loss.h"
#include "analyzer/load/state.h"

enum {
	MAX_OBJECTS_PER_CAUSE = 3,
	MAX_LINES = 24,
	NO_LINE =
		UINT32_MAX, /* as the line to blame: none, if pointers can account for everything */
};

static void line_print(const struct model *model, uint32_t site)
{
	const struct source_frame *source = model_owner(model, site)->source;

	printf("\"%s:%u\"", lbasename(source->file ?: ""), source->line);
}

static void amounts_print(const float *amounts)
{
	printf("\"features\": [");
	for (int i = 0; i < FEATURE_COUNT; i++)
		printf("%s%g", i ? ", " : "", amounts[i]);
	printf("]");
}

static void explanation_print(struct blame *blame, uint32_t subject, uint32_t place)
{
	struct match *match = &blame->match;
	float amounts[FEATURE_COUNT] = { 0 };
	const char *separator = "";

	match->forced_place = place;
	match->amounts = amounts;
	blame_match(blame, subject);
	match->forced_place = 0;
	match->amounts = NULL;
	printf("{\"lines\": [");
	vec_for_each(leftover, &match->leftovers) {
		if (leftover->holder < 0 && (leftover->refs < 0) == (match->excess > 0)) {
			printf("%s", separator);
			line_print(&blame->model, match->events.items[leftover->event].site);
			separator = ", ";
		}
	}
	printf("], ");
	amounts_print(amounts);
	printf("}");
}

/* The first explanation is the one that the present weights choose. */
static void subject_print(struct blame *blame, uint32_t subject)
{
	auto_vec u64_vec places = { 0 };

	blame_match(blame, subject);
	keys_add(&places, NO_LINE);
	vec_for_each(event, &blame->match.events)
		if (places.count < MAX_LINES &&
		    site_takes(model_site(&blame->model, event->site)) == !blame->match.excess)
			keys_add(&places, model_owner(&blame->model, event->site)->place);
	printf("{\"explanations\": [");
	explanation_print(blame, subject, 0);
	vec_for_each(place, &places) {
		printf(", ");
		explanation_print(blame, subject, *place);
	}
	printf("]}\n");
}

static void cause_print(const struct blame *blame, const struct root_cause *cause)
{
	float amounts[FEATURE_COUNT] = { 0 };

	score_doubt(&(struct score){ .amounts = amounts }, blame, cause);
	printf("{\"cause\": ");
	line_print(&blame->model, cause->site);
	printf(", \"references\": %lu, ", cause->refs);
	amounts_print(amounts);
	printf("}\n");
}

int main(int argc, const char **argv)
{
	auto_map struct map shown = { 0 }; /* by cause */
	sqlite3 *db;

	if (argc != 2)
		return fail("usage: explain TRACE");
	if (sqlite3_open(":memory:", &db))
		return fail("cannot open a database");

	struct load *load = load_new(db, argv + 1, 1, &(struct load_options){ 0 });

	if (!load)
		return 1;

	struct blame *blame = &load->blame;

	for (uint32_t id = 1; id < blame->subjects.count; id++) {
		uint32_t cause = blame->subjects.items[id].cause;

		if (cause && model_is_requested(&blame->model, blame->causes.items[cause].site) &&
		    map_findnew(&shown, cause)->value++ < MAX_OBJECTS_PER_CAUSE)
			subject_print(blame, id);
	}
	for (uint32_t id = 1; id < blame->causes.count; id++)
		cause_print(blame, &blame->causes.items[id]);
	load_free(load);
	return sqlite3_close(db);
}
