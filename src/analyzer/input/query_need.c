/*
 * Storing every event is most of the cost of a load, and many queries read none. To find out what a
 * query reads, we let SQLite try it on empty databases, one for each level of loading. Each has
 * only the tables that its level fills completely:
 *
 *                                  verdict         sites           events
 *   SELECT * FROM type_totals      runs
 *   SELECT * FROM stack_frames     no such table   runs
 *   SELECT count(*) FROM pairs     no such table   no such table   runs
 *
 * This sees through views, triggers and earlier statements with no parsing of ours. SQLite's
 * authorizer alone would not do: it is never told of a table whose columns appear only in USING or
 * a NATURAL JOIN. It does catch the queries that look at the schema itself.
 */
#include "analyzer/input/query_need.h"

#include "analyzer/db/sandbox.h"
#include "analyzer/db/schema.h"
#include "analyzer/input/working_tables.h"

enum {
	/* On empty tables, only a query that makes up its own rows takes more steps than this. */
	TRIAL_MAX_INSTRUCTIONS = 100000
};

/*
 * The level from which a table has all its rows. Any other table needs the events. A view is listed
 * if it is complete sooner than the tables that it reads: `leaks` looks up only those `objects`
 * that every level stores.
 */
static const struct complete_table {
	enum need level;
	const char *name;
} complete_tables[] = {
	{ NEED_VERDICT, "traces" },
	{ NEED_VERDICT, "processes" },
	{ NEED_VERDICT, "active_processes" },
	{ NEED_VERDICT, "examined_modules" },
	{ NEED_VERDICT, "process_modules" },
	{ NEED_VERDICT, "tracked" },
	{ NEED_VERDICT, "tracked_functions" },
	{ NEED_VERDICT, "probes" },
	{ NEED_VERDICT, "notes" },
	{ NEED_VERDICT, "preset_suppressions" },
	{ NEED_VERDICT, "type_totals" },
	{ NEED_VERDICT, "outstanding" },
	{ NEED_VERDICT, "globals" },
	{ NEED_VERDICT, "causes" },
	{ NEED_VERDICT, "rings" },
	{ NEED_VERDICT, "releases" },
	{ NEED_VERDICT, "excuses" },
	{ NEED_VERDICT, "findings" },
	{ NEED_VERDICT, "finding_causes" },
	{ NEED_VERDICT, "finding_objects" },
	{ NEED_VERDICT, "finding_globals" },
	{ NEED_VERDICT, "finding_releases" },
	{ NEED_VERDICT, "keeps_alive" },
	{ NEED_VERDICT, "leaked" },
	{ NEED_VERDICT, "leaks" },
	{ NEED_VERDICT, "imbalance" },
	{ NEED_VERDICT, "accepted_notes" },
	{ NEED_VERDICT, "chosen_processes" },
	{ NEED_VERDICT, "shown_commands" },
	{ NEED_VERDICT, "shown_types" },
	{ NEED_SITES, "modules" }, /* its column `symbols` depends on which frames are stored */
	{ NEED_SITES, "frames" },
	{ NEED_SITES, "stacks" },
	{ NEED_SITES, "sites" },
	{ NEED_SITES, "owners" },
	{ NEED_SITES, "timeline" },
	{ NEED_SITES, "checkpoints" },
	{ NEED_SITES, "checkpoint_sites" },
	{ NEED_SITES, "hidden_stacks" },
};

static bool is_complete_at(enum need level, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(complete_tables); i++)
		if (!strcmp(complete_tables[i].name, name))
			return need_covers(level, complete_tables[i].level);
	return false;
}

/* A view that LEVEL completes becomes a table, so that it outlives the tables that it reads. */
static void incomplete_tables_drop(struct database *database, enum need level)
{
	string_vec views = { 0 }, tables = { 0 };

	query_strings(database, "SELECT name FROM sqlite_schema WHERE type = 'view'", &views);
	query_strings(database,
		      "SELECT name FROM sqlite_schema WHERE type = 'table' UNION ALL "
		      "SELECT name FROM sqlite_temp_schema WHERE type = 'table'",
		      &tables);
	vec_for_each(view, &views) {
		auto_free char *sql =
			xasprintf("CREATE TEMP TABLE %s AS SELECT * FROM main.%s", *view, *view);

		if (is_complete_at(level, *view))
			query_run_sql(database, sql);
	}
	vec_for_each(table, &tables) {
		auto_free char *sql = concat("DROP TABLE ", *table, NULL);

		if (!is_complete_at(level, *table))
			query_run_sql(database, sql);
	}
	string_vec_fini(&views);
	string_vec_fini(&tables);
}

static int trial_database_make(struct database *database, enum need level)
{
	if (database_open(database, "", "the trial of the query", true))
		return -1;
	schema_create_tables(database);
	query_run_sql(database, schema_views);
	query_run(database, "filter");
	/* SQLite reads its schema table when it first meets these, which is not the query's doing.
	 */
	query_scalar(database, "SELECT 1 FROM json_each(NULL), json_tree(NULL)");
	if (level == NEED_EVENTS)
		return working_tables_store(database);
	incomplete_tables_drop(database, level);
	return database->has_failed ? -1 : 0;
}

/* What SQLite says about the database itself differs between levels, and with what was dropped. */
static int authorize_without_schema(void *context, int action, const char *first,
				    const char *second, const char *schema, const char *trigger)
{
	if (action == SQLITE_PRAGMA ||
	    (action == SQLITE_READ &&
	     !(strcasecmp(first, "sqlite_master") && strcasecmp(first, "sqlite_schema") &&
	       strcasecmp(first, "dbstat") && strncasecmp(first, "pragma_", strlen("pragma_")))))
		return SQLITE_DENY;
	return sandbox_authorize(context, action, first, second, schema, trigger);
}

static int on_too_many_instructions(void *context)
{
	(void)context;
	return true;
}

/*
 * Returns how far SQL gets at LEVEL: its end, or the first statement that SQLite rejects. Returns
 * NULL if that cannot be told. Statements without rows are run, as later ones may use their tables.
 */
static const char *trial_run(const char *sql, enum need level)
{
	struct database database = { 0 };

	if (trial_database_make(&database, level))
		sql = NULL;
	sandbox_enter(database.handle);
	if (level != NEED_EVENTS)
		sqlite3_set_authorizer(database.handle, authorize_without_schema, NULL);
	sqlite3_progress_handler(database.handle, TRIAL_MAX_INSTRUCTIONS, on_too_many_instructions,
				 NULL);
	for (const char *next; sql && *sql; sql = next) {
		sqlite3_stmt *statement;

		if (sqlite3_prepare_v2(database.handle, sql, -1, &statement, &next))
			break;
		if (statement && !sqlite3_column_count(statement) &&
		    sqlite3_step(statement) != SQLITE_DONE)
			next = NULL;
		sqlite3_finalize(statement);
	}
	database_close(&database);
	return sql;
}

enum need query_need(const char *sql)
{
	/* A mistake in the query stops it at every level, and is then reported without delay. */
	const char *furthest = trial_run(sql, NEED_EVENTS);

	if (furthest && trial_run(sql, NEED_VERDICT) == furthest)
		return NEED_VERDICT;
	return furthest && trial_run(sql, NEED_SITES) == furthest ? NEED_SITES : NEED_EVENTS;
}
