/*
 * The facts by which a suppression tells what a library keeps from what its user lost. After
 *
 *	zone = g_time_zone_new_utc();
 *
 * the zone has two references, and a variable of GLib's points at it. GLib took the first for that
 * variable, and the second was returned to the program. So being reached says something for the
 * first, and nothing for the second. Presets therefore ask for both facts together.
 */
#include "analyzer/load/state.h"

/* Each is true if it is so for any of a cause's references. */
struct cause_tally {
	bool is_users, is_on_users_object, is_on_unreached_object;
};

int cause_facts_store(struct load *load)
{
	const struct blame *blame = &load->blame;
	struct table table = { .db = load->db, .name = "cause_facts" };
	auto_free struct cause_tally *tallies = XCNEWVEC(struct cause_tally, blame->causes.count);

	vec_for_each(reference, &blame->outstanding) {
		const struct subject *subject = &blame->subjects.items[reference->subject];
		struct cause_tally *tally = &tallies[reference->cause];

		tally->is_users |= reference->is_users;
		tally->is_on_users_object |= subject->is_users;
		tally->is_on_unreached_object |= !subject->is_reached;
	}
	for (uint32_t id = 1; id < blame->causes.count; id++) {
		const struct root_cause *cause = &blame->causes.items[id];
		const char *taker = tallies[id].is_users ? "user" : "library";

		if (cause->kind <= CAUSE_CYCLE)
			table_row(&table, INTEGER(id),
				  TEXT(site_is_seen(model_site(&blame->model, cause->site)) ? taker
											    : NULL),
				  TEXT(tallies[id].is_on_users_object ? "user" : "library"),
				  INTEGER(!tallies[id].is_on_unreached_object));
	}
	return table_close(&table);
}
