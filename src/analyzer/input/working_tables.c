/*
 * Reports share temporary tables: callers.sql, for one, reads the `shown_sites` that filter.sql
 * makes. So that `sqlite3 trace.db <callers.sql` works without that step, a stored database keeps
 * a copy of each such table, as it is without parameters or with the filters that `load` was given.
 * SQLite looks in the temporary schema first, so running filter.sql again hides the copies.
 */
#include "analyzer/input/working_tables.h"

/* SQLite keeps the text of a temporary view without the word TEMP. */
static const char copies_sql[] =
	"SELECT iif(type = 'view', sql,"
	"  printf('CREATE TABLE main.%s AS SELECT * FROM temp.%s', name, name)) "
	"FROM temp.sqlite_schema WHERE type IN ('table', 'view')";

/* filter.sql has run already, and its tables stay. A command makes the others when it needs them.
 */
static const char *const preparations[] = { "choose_objects", "growth_spans", "diff_baseline" };

static void statements_run(struct database *database, const char *generator_sql)
{
	string_vec statements = { 0 };

	query_strings(database, generator_sql, &statements);
	vec_for_each(statement, &statements)
		query_run_sql(database, *statement);
	string_vec_fini(&statements);
}

int working_tables_store(struct database *database)
{
	auto_free char *drops_sql =
		xasprintf("SELECT printf('DROP %%s temp.%%s', type, name) FROM temp.sqlite_schema "
			  "WHERE type IN ('table', 'view') AND rowid > %ld",
			  query_scalar(database, "SELECT max(rowid) FROM temp.sqlite_schema"));

	for (size_t i = 0; i < ARRAY_SIZE(preparations); i++)
		query_run(database, preparations[i]);
	statements_run(database, copies_sql);
	statements_run(database, drops_sql);
	return database->has_failed ? -1 : 0;
}
