/*
 * Turns causes into findings by running views.sql and settle.sql.
 *
 * Which causes count depends on suppressions and options, so a stored database may have to be
 * judged again, and it is read-only. The same tables and views are then made in the temporary
 * schema, where they hide the stored ones. The `settlement` table holds a hash of the options that
 * gave the stored findings, which saves that work when they are the same.
 */
#include "analyzer/db/settle.h"

#include <regex.h>

#include "analyzer/db/schema.h"
#include "analyzer/db/table.h"
#include "common/base/map.h"

bool database_is_settled(sqlite3 *db)
{
	return !sqlite3_table_column_metadata(db, "main", "findings", NULL, NULL, NULL, NULL, NULL,
					      NULL);
}

/* Completes a new database, and only then marks it as one of ours. */
static int stored_views_create(sqlite3 *db)
{
	auto_free char *marks = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d",
					  SCHEMA_APPLICATION_ID, SCHEMA_VERSION);

	return sql_run(db, schema_views) ?: sql_run(db, schema_balances) ?: sql_run(db, marks);
}

static int64_t options_key(const struct settle_options *options)
{
	uint64_t key =
		hash_string(options->skip ?: "", options->with_open * 2 + options->with_bystanders);

	for (size_t i = 0; i < options->excuse_count; i++)
		key = hash_string(options->excuses[i].rule ?: "",
				  key + options->excuses[i].cause_id);
	return (int64_t)key;
}

static bool is_settled_alike(sqlite3 *db, const struct settle_options *options)
{
	sqlite3_stmt *query = NULL;
	bool is_alike = !sqlite3_prepare_v2(db, "SELECT key FROM settlement", -1, &query, NULL) &&
			sqlite3_step(query) == SQLITE_ROW &&
			sqlite3_column_int64(query, 0) == options_key(options);

	sqlite3_finalize(query);
	return is_alike;
}

static int excuses_store(sqlite3 *db, const struct settle_options *options)
{
	struct table table = { .db = db, .name = "excuses" };

	for (size_t i = 0; i < options->excuse_count; i++)
		table_row(&table, INTEGER(options->excuses[i].cause_id),
			  TEXT(options->excuses[i].rule));
	return table_close(&table);
}

static int key_store(sqlite3 *db, const struct settle_options *options)
{
	struct table table = { .db = db, .name = "settlement" };

	table_row(&table, INTEGER(options_key(options)));
	return table_close(&table);
}

/* A JSON array of the functions that the regular expression SKIP matches. NULL after reporting. */
static char *skipped_functions(sqlite3 *db, const char *skip)
{
	static const char sql[] = "SELECT DISTINCT function, json_quote(function) FROM frames "
				  "WHERE function IS NOT NULL";
	sqlite3_stmt *query = NULL;
	regex_t pattern;
	char why[128];
	int code = regcomp(&pattern, skip, REG_EXTENDED | REG_NOSUB);

	if (code) {
		regerror(code, &pattern, why, sizeof(why));
		warn_user("--skip '%s': %s", skip, why);
		return NULL;
	}

	char *array = xstrdup("[null");

	sqlite3_prepare_v2(db, sql, -1, &query, NULL);
	while ((code = sqlite3_step(query)) == SQLITE_ROW)
		if (!regexec(&pattern, (const char *)sqlite3_column_text(query, 0), 0, NULL, 0))
			array = reconcat(array, array, ",", sqlite3_column_text(query, 1), NULL);
	if (code != SQLITE_DONE) {
		sql_fail(db);
		free(take(array));
	}
	sqlite3_finalize(query);
	regfree(&pattern);
	return array ? reconcat(array, array, "]", NULL) : NULL;
}

static int findings_make(sqlite3 *db, const struct settle_options *options, const char *skipped)
{
	for (const char *sql = schema_settle; *sql;) {
		sqlite3_stmt *statement;

		if (sqlite3_prepare_v2(db, sql, -1, &statement, &sql))
			return sql_fail(db);
		if (!statement)
			break;
		sqlite3_bind_int(statement, sqlite3_bind_parameter_index(statement, ":open"),
				 options->with_open);
		sqlite3_bind_int(statement, sqlite3_bind_parameter_index(statement, ":bystanders"),
				 options->with_bystanders);
		sqlite3_bind_text(statement, sqlite3_bind_parameter_index(statement, ":skipped"),
				  skipped, -1, SQLITE_STATIC);

		int result = sqlite3_step(statement) == SQLITE_DONE ? 0 : sql_fail(db);

		sqlite3_finalize(statement);
		if (result)
			return -1;
	}
	return 0;
}

int settle(sqlite3 *db, const struct settle_options *options)
{
	if (is_settled_alike(db, options))
		return 0;

	auto_free char *skipped = options->skip ? skipped_functions(db, options->skip) : NULL;

	if ((options->skip && !skipped) || sql_run(db, "SAVEPOINT settle") ||
	    (database_is_settled(db) ? schema_create_temporary(db, schema_views)
				     : stored_views_create(db)) ||
	    excuses_store(db, options) || findings_make(db, options, skipped) ||
	    key_store(db, options))
		return -1;
	return sql_run(db, "RELEASE settle");
}
