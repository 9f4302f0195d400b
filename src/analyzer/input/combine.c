/*
 * Each database numbers its rows from 1, so the ids of a part are shifted past those that the whole
 * has already. If the whole has 3 processes and 40 objects, the part's objects are copied by:
 *
 *   SELECT id + 40, process_id + 3, type, ... FROM objects
 *
 * A column's name tells which table's ids it holds. So a new table needs no change here, as long
 * as its columns follow the names below.
 */
#include "analyzer/input/combine.h"

#include <fnmatch.h>

#include "analyzer/cli/progress.h"
#include "analyzer/db/schema.h"

static const struct {
	const char *column; /* a glob */
	const char *table;  /* NULL for the column's own */
} id_columns[] = {
	{ "id", NULL },
	{ "parent_id", NULL },
	{ "trace_id", "traces" },
	{ "process_id", "processes" },
	{ "module_id", "modules" },
	{ "tracked_id", "tracked" },
	{ "frame_id", "frames" },
	{ "*stack_id", "stacks" },
	{ "*site_id", "sites" },
	{ "object_id", "objects" },
	{ "holder_id", "objects" },
	{ "example_id", "objects" },
	{ "cause_id", "causes" },
	{ "checkpoint_id", "checkpoints" },
};

void combine_begin(struct database *whole)
{
	schema_create_tables(whole);
	query_run_sql(whole, "BEGIN");
}

/* The last id in WHOLE of the rows that COLUMN refers to; 0 if it holds no ids. */
static int64_t column_shift(struct database *whole, const char *table, const char *column)
{
	for (size_t i = 0; i < ARRAY_SIZE(id_columns); i++) {
		if (fnmatch(id_columns[i].column, column, 0))
			continue;

		auto_free char *sql =
			xasprintf("SELECT max(id) FROM %s", id_columns[i].table ?: table);

		return query_scalar(whole, sql);
	}
	return 0;
}

static char *shifted_select(struct database *whole, const char *table)
{
	string_vec columns = { 0 };
	char *list = xstrdup("SELECT");

	parameter_set_text(whole, ":table", table);
	query_strings(whole, "SELECT name FROM pragma_table_info(:table) ORDER BY cid", &columns);
	vec_for_each(column, &columns) {
		int64_t shift = column_shift(whole, table, *column);
		auto_free char *addend = xasprintf(" + %ld", shift);

		list = reconcat(list, list, column == columns.items ? " [" : ", [", *column, "]",
				shift ? addend : "", NULL);
	}
	string_vec_fini(&columns);
	return reconcat(list, list, " FROM ", table, NULL);
}

int combine_add(struct database *whole, struct database *part, bool with_events)
{
	string_vec tables = { 0 }, selects = { 0 };

	query_strings(whole, "SELECT name FROM sqlite_schema WHERE type = 'table'", &tables);
	vec_for_each(table, &tables)
		vec_push(&selects, shifted_select(whole, *table));
	/* Only now, since copying a table changes the shifts of those that refer to it. */
	for (size_t i = 0; i < selects.count; i++) {
		auto_query struct query rows = query_open_sql(part, selects.items[i]);

		progress_show("combining", 0, 0);
		if (with_events || strcmp(tables.items[i], "events") != 0)
			query_copy(&rows, whole, tables.items[i]);
	}
	string_vec_fini(&tables);
	string_vec_fini(&selects);
	return whole->has_failed || part->has_failed ? -1 : 0;
}

int combine_end(struct database *whole)
{
	query_run(whole, "combine");
	query_run_sql(whole, "COMMIT");
	return whole->has_failed ? -1 : 0;
}
