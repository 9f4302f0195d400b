/* Inserts rows many at a time, which SQLite does about three times as fast as one by one. */
#pragma once

#include <sqlite3.h>

#include "common/base/vec.h"

struct cell {
	enum {
		CELL_NULL,
		CELL_INTEGER,
		CELL_REAL,
		CELL_TEXT,
	} kind;
	union {
		int64_t integer;
		double real;
		const char *text; /* must last until the table is closed */
	};
};

#define INTEGER(value) ((struct cell){ CELL_INTEGER, .integer = (int64_t)(value) })
#define REAL(value) ((struct cell){ CELL_REAL, .real = (value) })
#define TEXT(value) ((struct cell){ CELL_TEXT, .text = (value) })

static inline struct cell cell_if(bool is_known, int64_t value)
{
	return (struct cell){ is_known ? CELL_INTEGER : CELL_NULL, .integer = value };
}

/* 0 is NULL. */
static inline struct cell cell_id(uint64_t id)
{
	return cell_if(id, (int64_t)id);
}

/* Set the first two members and zero the rest. A row whose key is there already is left out. */
struct table {
	sqlite3 *db;
	const char *name;
	VEC(struct cell) cells;
	size_t columns, pending; /* cells */
	sqlite3_stmt *insert;	 /* of a full batch */
	string_vec owned;
	bool has_failed;
};

/* CELLS are all the columns, in order. A failure shows when the table is closed. */
void table_add(struct table *table, const struct cell *cells, size_t count);
#define table_row(table, ...)                                 \
	do {                                                  \
		const struct cell cells_[] = { __VA_ARGS__ }; \
		table_add(table, cells_, ARRAY_SIZE(cells_)); \
	} while (0)

/* Keeps the malloc'd TEXT until the table is closed. */
static inline const char *table_own(struct table *table, char *text)
{
	vec_push(&table->owned, text);
	return text;
}

/* Writes what is pending. Returns 0, or -1 after reporting. */
int table_close(struct table *table);

/* Reports the last error of DB, unless that was an interruption, and returns -1. */
int sql_fail(sqlite3 *db);
/* Runs statements without parameters. Returns 0, or -1 after reporting. */
int sql_run(sqlite3 *db, const char *sql);
