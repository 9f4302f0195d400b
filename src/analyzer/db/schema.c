#include "analyzer/db/schema.h"

#include "analyzer/db/table.h"
#include "common/base/embed.h"

/* With .incbin. */
EMBED(tables_sql, "schema/tables.sql");
EMBED(schema_views, "schema/views.sql");
EMBED(schema_balances, "schema/balances.sql");
EMBED(schema_settle, "schema/settle.sql");
EMBED(schema_from_version_1, "schema/from_version_1.sql");

int schema_create_tables(struct database *database)
{
	return query_run_sql(database, tables_sql) ?: query_run_sql(database, schema_balances);
}

int schema_create_temporary(sqlite3 *db, const char *script)
{
	sqlite3_str *text = sqlite3_str_new(db);
	char kind[8], name[64];

	for (const char *at = script; (at = strstr(at, "\nCREATE "));) {
		at += strlen("\nCREATE ");

		const char *end = strstr(at, "\nCREATE ") ?: at + strlen(at);

		if (sscanf(at, "%7s IF NOT EXISTS %63s", kind, name) == 2)
			sqlite3_str_appendf(text, "\nDROP %s IF EXISTS temp.%s;", kind, name);
		sqlite3_str_appendf(text, "\nCREATE TEMP %.*s", (int)(end - at), at);
	}

	char *sql = sqlite3_str_finish(text);
	int result = sql_run(db, sql);

	sqlite3_free(sql);
	return result;
}
