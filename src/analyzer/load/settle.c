/* Runs views.sql and settle.sql. */
#include <regex.h>

#include "analyzer/db/embed.h"
#include "analyzer/load/state.h"

/* With .incbin. */
EMBED(schema_views, "schema/views.sql");
EMBED(schema_settle, "schema/settle.sql");

bool database_is_settled(sqlite3 *db)
{
	return !sqlite3_table_column_metadata(db, "main", "findings", NULL, NULL, NULL, NULL, NULL,
					      NULL);
}

/* Runs views.sql in the temporary schema, in place of any earlier run. */
static int temporary_views_create(sqlite3 *db)
{
	static const char create[] = "\nCREATE ";
	sqlite3_str *text = sqlite3_str_new(db);

	for (const char *at = schema_views; (at = strstr(at, create));) {
		at += strlen(create);

		int kind = (int)strcspn(at, " "), name = (int)strcspn(at + kind + 1, " ");
		const char *end = strstr(at, create) ?: at + strlen(at);

		sqlite3_str_appendf(text, "\nDROP %.*s IF EXISTS temp.%.*s; CREATE TEMP %.*s", kind,
				    at, name, at + kind + 1, (int)(end - at), at);
	}

	char *sql = sqlite3_str_finish(text);
	int result = sql_run(db, sql);

	sqlite3_free(sql);
	return result;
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

static int options_store(sqlite3 *db, const struct settle_options *options)
{
	struct table table = { .db = db, .name = "excuses" };
	struct table settlement = { .db = db, .name = "settlement" };

	table_row(&settlement, INTEGER(options_key(options)));
	for (size_t i = 0; i < options->excuse_count; i++)
		table_row(&table, INTEGER(options->excuses[i].cause_id),
			  TEXT(options->excuses[i].rule));
	return table_close(&table) | table_close(&settlement);
}

static void is_skipped(sqlite3_context *context, int count, sqlite3_value **values)
{
	const regex_t *pattern = sqlite3_user_data(context);
	const char *name = (const char *)sqlite3_value_text(values[count - 1]);

	sqlite3_result_int(context, pattern && name && !regexec(pattern, name, 0, NULL, 0));
}

static int statements_run(sqlite3 *db, const struct settle_options *options)
{
	for (const char *sql = schema_settle; *sql;) {
		sqlite3_stmt *statement;

		if (sqlite3_prepare_v2(db, sql, -1, &statement, &sql))
			return sql_fail(db);
		if (!statement)
			break;
		sqlite3_bind_int(statement, sqlite3_bind_parameter_index(statement, ":with_open"),
				 options->with_open);
		sqlite3_bind_int(statement,
				 sqlite3_bind_parameter_index(statement, ":with_bystanders"),
				 options->with_bystanders);

		int result = sqlite3_step(statement) == SQLITE_DONE ? 0 : sql_fail(db);

		sqlite3_finalize(statement);
		if (result)
			return -1;
	}
	return 0;
}

static int settle(sqlite3 *db, const struct settle_options *options, regex_t *pattern)
{
	bool is_settled = database_is_settled(db);

	sqlite3_create_function(db, "is_skipped", 1, SQLITE_UTF8, pattern, is_skipped, NULL, NULL);

	bool has_failed = sql_run(db, "SAVEPOINT settle") ||
			  (is_settled ? temporary_views_create(db) : sql_run(db, schema_views)) ||
			  options_store(db, options) || statements_run(db, options) ||
			  sql_run(db, "RELEASE settle");

	sqlite3_create_function(db, "is_skipped", 1, SQLITE_UTF8, NULL, NULL, NULL, NULL);
	return has_failed ? -1 : 0;
}

int load_settle(sqlite3 *db, const struct settle_options *options)
{
	regex_t pattern;

	if (is_settled_alike(db, options))
		return 0;
	if (!options->skip)
		return settle(db, options, NULL);

	int result = regcomp(&pattern, options->skip, REG_EXTENDED | REG_NOSUB);

	if (result) {
		char why[128];

		regerror(result, &pattern, why, sizeof(why));
		return fail("--skip '%s': %s", options->skip, why);
	}
	result = settle(db, options, &pattern);
	regfree(&pattern);
	return result;
}
