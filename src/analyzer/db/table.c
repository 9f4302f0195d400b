#include "analyzer/db/table.h"

enum {
	BATCH_ROWS = 64
};

int sql_fail(sqlite3 *db)
{
	if (sqlite3_errcode(db) == SQLITE_INTERRUPT)
		return -1;
	return fail("cannot fill the database: %s", sqlite3_errmsg(db));
}

int sql_run(sqlite3 *db, const char *sql)
{
	return sqlite3_exec(db, sql, NULL, NULL, NULL) ? sql_fail(db) : 0;
}

static sqlite3_stmt *insert_prepare(const struct table *table)
{
	sqlite3_str *text = sqlite3_str_new(table->db);
	sqlite3_stmt *insert = NULL;

	sqlite3_str_appendf(text, "INSERT OR IGNORE INTO %s VALUES (?", table->name);
	for (size_t i = 1; i < table->pending; i++)
		sqlite3_str_appendall(text, i % table->columns ? ",?" : "),(?");
	sqlite3_str_appendall(text, ")");

	char *sql = sqlite3_str_finish(text);

	sqlite3_prepare_v2(table->db, sql, -1, &insert, NULL);
	sqlite3_free(sql);
	return insert;
}

static inline void cell_bind(const struct cell *cell, sqlite3_stmt *insert, int index)
{
	if (cell->kind == CELL_INTEGER)
		sqlite3_bind_int64(insert, index, cell->integer);
	else if (cell->kind == CELL_TEXT)
		sqlite3_bind_text(insert, index, cell->text, -1, SQLITE_STATIC);
	else if (cell->kind == CELL_REAL)
		sqlite3_bind_double(insert, index, cell->real);
	else
		sqlite3_bind_null(insert, index);
}

static void table_flush(struct table *table)
{
	if (table->pending && !table->has_failed) {
		if (!table->insert && (table->insert = insert_prepare(table)))
			for (size_t i = 0; i < table->pending; i++)
				cell_bind(&table->cells.items[i], table->insert, (int)i + 1);
		if (!table->insert || sqlite3_step(table->insert) != SQLITE_DONE)
			table->has_failed = sql_fail(table->db);
		sqlite3_reset(table->insert);
	}
	table->pending = 0;
}

/*
 * One INSERT takes a batch of rows and is then used again. `cells` remembers what is bound to it,
 * so a cell that equals the one in the same place of the last batch need not be bound again.
 */
void table_add(struct table *table, const struct cell *cells, size_t count)
{
	table->columns = count;
	if (table->pending == table->cells.count)
		vec_append(&table->cells, cells, count);
	for (size_t i = 0, at = table->pending; table->insert && i < count; i++, at++) {
		struct cell *bound = &table->cells.items[at];

		if (cells[i].kind != bound->kind || cells[i].integer != bound->integer) {
			*bound = cells[i];
			cell_bind(bound, table->insert, (int)at + 1);
		}
	}
	table->pending += count;
	if (table->pending == count * BATCH_ROWS)
		table_flush(table);
}

int table_close(struct table *table)
{
	sqlite3_finalize(take(table->insert));
	table_flush(table);
	sqlite3_finalize(take(table->insert));
	vec_fini(&table->cells);
	string_vec_fini(&table->owned);
	return table->has_failed ? -1 : 0;
}
