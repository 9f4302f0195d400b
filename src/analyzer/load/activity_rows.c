/*
 * Tells the events that the user's code caused from those that libraries cause among themselves.
 *
 * An event is the user's if their code called the library that made it:
 *
 *   g_hash_table_new < main                  the user's
 *   g_hash_table_new < g_object_new < main   the user's: both libraries are tracked
 *   g_hash_table_new < QCoreApplication < main   Qt's, which says nothing about main's own objects
 *
 * Memory and descriptors are acquired on the user's behalf at any depth, so for those any frame of
 * the user's will do.
 */
#include "analyzer/load/state.h"

enum module_role {
	IS_OTHER,
	IS_TRACKED,
	IS_USERS,
};

/* In a trace without code of the user's, the programs stand in for it. */
static void roles_list(const struct trace *trace, byte_vec *roles)
{
	unsigned users = MODULE_PROGRAM;

	vec_resize(roles, trace->modules.count);
	vec_for_each(probe, &trace->probes)
		if (probe->type)
			roles->items[probe->module] = IS_TRACKED;
	vec_for_each(module, &trace->modules)
		if (module->flags & MODULE_OWN)
			users = MODULE_OWN;
	for (size_t id = 1; id < trace->modules.count; id++)
		if (trace->modules.items[id].flags & users)
			roles->items[id] = IS_USERS;
}

static bool is_users(const struct trace *trace, const byte_vec *roles, const struct site *site)
{
	bool is_pair = trace->types.items[site->tracked].flags & TYPE_PAIR;

	for (uint32_t at = site->stack; at; at = trace->stacks.items[at].parent) {
		enum module_role role = roles->items[trace->stacks.items[at].module];

		if (role == IS_USERS || (role == IS_OTHER && !is_pair))
			return role == IS_USERS;
	}
	return false;
}

int activity_rows_store(struct load *load)
{
	struct table table = { .db = load->db, .name = "active_processes" };
	auto_vec byte_vec is_active = { 0 };
	auto_vec byte_vec roles = { 0 };
	const struct trace_input *input = NULL;

	vec_resize(&is_active, load->process_events.count);
	vec_for_each(site, &load->blame.model.sites.list) {
		if (!site->input || !site->events || site->is_refuted ||
		    is_active.items[site->process])
			continue;
		if (site->input != input) {
			input = site->input;
			roles.count = 0;
			roles_list(input->trace, &roles);
		}
		is_active.items[site->process] = is_users(input->trace, &roles, site);
		if (is_active.items[site->process])
			table_row(&table, INTEGER(site->process));
	}
	return table_close(&table);
}
