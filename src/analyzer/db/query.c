#include "analyzer/db/query.h"

#include <assert.h>

#include "analyzer/cli/progress.h"
#include "analyzer/db/report_files.h"

/* A file that is being written is a draft, which a failure discards, so it needs no journal. */
#define DRAFT_PRAGMAS "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"

int database_fail(struct database *database)
{
	progress_clear();
	if (!database->has_failed)
		warn_user("%s: %s", database->name, sqlite3_errmsg(database->handle));
	database->has_failed = true;
	return -1;
}

int database_open(struct database *database, const char *path, const char *name, bool is_writable)
{
	/* SQLite gives a meaning to ":memory:" and to names that start with "file:". */
	auto_free char *literal = concat(*path && *path != '/' ? "./" : "", path, NULL);
	int flags = is_writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;

	database->name = name;
	if (sqlite3_open_v2(literal, &database->handle, flags | SQLITE_OPEN_NOMUTEX, NULL) ||
	    sqlite3_exec(database->handle,
			 "PRAGMA trusted_schema = OFF; PRAGMA secure_delete = OFF;"
			 "PRAGMA cache_size = -8192",
			 NULL, NULL, NULL) ||
	    (is_writable && sqlite3_exec(database->handle, DRAFT_PRAGMAS, NULL, NULL, NULL)))
		return database_fail(database);
	return 0;
}

void database_close(struct database *database)
{
	sqlite3_close(database->handle);
	vec_for_each(parameter, &database->parameters)
		free(parameter->text);
	vec_fini(&database->parameters);
	*database = (struct database){ 0 };
}

int database_copy(struct database *database, const char *path)
{
	sqlite3 *copy;
	int code = sqlite3_open_v2(path, &copy, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)
			   ?: sqlite3_exec(copy, DRAFT_PRAGMAS, NULL, NULL, NULL);
	sqlite3_backup *backup =
		code ? NULL : sqlite3_backup_init(copy, "main", database->handle, "main");

	if (backup) {
		code = sqlite3_backup_step(backup, -1);
		sqlite3_backup_finish(backup);
	}
	code = code == SQLITE_DONE ? SQLITE_OK : code ?: SQLITE_ERROR;
	sqlite3_close(copy);
	return code;
}

static void parameter_remove(struct database *database, const char *name)
{
	vec_for_each(parameter, &database->parameters) {
		if (strcmp(parameter->name, name))
			continue;
		free(parameter->text);
		*parameter = database->parameters.items[--database->parameters.count];
		return;
	}
}

void parameter_set_text(struct database *database, const char *name, const char *text)
{
	parameter_remove(database, name);
	if (text)
		vec_push(&database->parameters, (struct parameter){ name, xstrdup(text), 0 });
}

void parameter_set_number(struct database *database, const char *name, int64_t number)
{
	parameter_remove(database, name);
	vec_push(&database->parameters, (struct parameter){ name, NULL, number });
}

void parameters_bind(const struct database *database, sqlite3_stmt *statement)
{
	vec_for_each(parameter, &database->parameters) {
		int index = sqlite3_bind_parameter_index(statement, parameter->name);

		if (index && parameter->text)
			sqlite3_bind_text(statement, index, parameter->text, -1, SQLITE_TRANSIENT);
		else if (index)
			sqlite3_bind_int64(statement, index, parameter->number);
	}
}

struct query query_open_sql(struct database *database, const char *sql)
{
	struct query query = { .database = database };

	while (*sql && !database->has_failed) {
		if (sqlite3_prepare_v2(database->handle, sql, -1, &query.statement, &sql))
			database_fail(database);
		parameters_bind(database, query.statement);
		query.columns = sqlite3_column_count(query.statement);
		if (query.columns)
			break;
		query_next(&query);
		query_close(&query);
	}
	for (int i = 0; i < query.columns; i++)
		vec_push(&query.names, xstrdup(sqlite3_column_name(query.statement, i)));
	return query;
}

struct query query_open(struct database *database, const char *report)
{
	struct query query = query_open_sql(database, report_text(report));

	while (query.columns && *query.names.items[query.columns - 1] == '_')
		query.columns--;
	return query;
}

int query_run_sql(struct database *database, const char *sql)
{
	struct query query = query_open_sql(database, sql);

	query_close(&query);
	return database->has_failed ? -1 : 0;
}

int query_run(struct database *database, const char *report)
{
	return query_run_sql(database, report_text(report));
}

int64_t query_scalar(struct database *database, const char *sql)
{
	auto_query struct query query = query_open_sql(database, sql);

	return query_next(&query) ? sqlite3_column_int64(query.statement, 0) : 0;
}

void query_strings(struct database *database, const char *sql, string_vec *strings)
{
	auto_query struct query query = query_open_sql(database, sql);

	while (query_next(&query))
		vec_push(strings, xstrdup((char *)sqlite3_column_text(query.statement, 0) ?: ""));
}

void query_copy(struct query *rows, struct database *target, const char *table)
{
	auto_free char *sql = xasprintf("INSERT OR IGNORE INTO %s VALUES (?", table);
	auto_query struct query insert = { .database = target };

	for (int i = 1; i < rows->columns; i++)
		sql = reconcat(sql, sql, ", ?", NULL);
	sql = reconcat(sql, sql, ")", NULL);
	if (rows->statement && sqlite3_prepare_v2(target->handle, sql, -1, &insert.statement, NULL))
		database_fail(target);
	while (!target->has_failed && query_next(rows)) {
		for (int i = 0; i < rows->columns; i++)
			sqlite3_bind_value(insert.statement, i + 1,
					   sqlite3_column_value(rows->statement, i));
		query_next(&insert);
		sqlite3_reset(insert.statement);
	}
}

void query_close(struct query *query)
{
	sqlite3_finalize(take(query->statement));
	string_vec_fini(&query->names);
}

bool query_next(struct query *query)
{
	if (!query->statement || query->database->has_failed)
		return false;

	int code = sqlite3_step(query->statement);

	if (code != SQLITE_ROW && code != SQLITE_DONE)
		database_fail(query->database);
	return code == SQLITE_ROW;
}

static int column_find(const struct query *query, const char *column)
{
	vec_for_each(name, &query->names)
		if (**name == *column && !strcmp(*name, column))
			return (int)(name - query->names.items);
	assert(!"the report has this column");
	return 0;
}

const char *query_text(const struct query *query, const char *column)
{
	return (const char *)sqlite3_column_text(query->statement, column_find(query, column));
}

char *query_text_copy(const struct query *query, const char *column)
{
	const char *text = query_text(query, column);

	return text ? xstrdup(text) : NULL;
}

int64_t query_number(const struct query *query, const char *column)
{
	return sqlite3_column_int64(query->statement, column_find(query, column));
}
