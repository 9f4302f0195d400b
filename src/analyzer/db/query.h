/*
 * Runs SQL, above all the files of schema/reports/:
 *
 *   parameter_set_number(database, ":limit", 10);
 *   auto_query struct query query = query_open(database, "summary");
 *   while (query_next(&query))
 *           puts(query_text(&query, "type"));
 *
 * The first error is reported and sets has_failed. Every later query then gives no rows, so a
 * command need not check each call. It looks at has_failed once, before it gives a verdict.
 */
#pragma once

#include <sqlite3.h>

#include "common/base/vec.h"

struct parameter {
	const char *name; /* with its colon */
	char *text;	  /* NULL for a number */
	int64_t number;
};

struct database {
	sqlite3 *handle;
	const char *name; /* for messages */
	bool has_failed;
	VEC(struct parameter) parameters; /* bound to each statement that names them */
};

/* PATH "" is a private temporary database. Call database_close even after a failure. */
int database_open(struct database *database, const char *path, const char *name, bool is_writable);
void database_close(struct database *database);
/* Reports SQLite's last error, unless one was reported already. Returns -1. */
int database_fail(struct database *database);
/* Copies the main schema to the empty file at PATH. Returns SQLite's code, without a message. */
int database_copy(struct database *database, const char *path);

/* A parameter that is never set, or is set to NULL text, is SQL's NULL. */
void parameter_set_text(struct database *database, const char *name, const char *text);
void parameter_set_number(struct database *database, const char *name, int64_t number);
void parameters_bind(const struct database *database, sqlite3_stmt *statement);

struct query {
	struct database *database;
	sqlite3_stmt *statement; /* NULL after a failure */
	int columns; /* to print; a report's last columns are hidden if their names start with _ */
	string_vec names; /* of all columns; asking SQLite for each cell is slow */
};

/* Runs the statements of SQL up to the first that has columns, and returns that one. */
struct query query_open_sql(struct database *database, const char *sql);
/* The same for schema/reports/REPORT.sql. */
struct query query_open(struct database *database, const char *report);
/* Both run statements for their effect, up to the first that would give rows. */
int query_run_sql(struct database *database, const char *sql);
int query_run(struct database *database, const char *report);
/* The first column of the first row, or 0. */
int64_t query_scalar(struct database *database, const char *sql);
/* Appends the first column of every row. */
void query_strings(struct database *database, const char *sql, string_vec *strings);
/* Inserts the rows that are left into TABLE of TARGET, except those whose key is there. */
void query_copy(struct query *rows, struct database *target, const char *table);
void query_close(struct query *query);
#define auto_query __attribute__((cleanup(query_close)))

bool query_next(struct query *query);
/* A column of the current row. The text is NULL for SQL's NULL, and lasts until the next row. */
const char *query_text(const struct query *query, const char *column);
char *query_text_copy(const struct query *query, const char *column);
int64_t query_number(const struct query *query, const char *column);
