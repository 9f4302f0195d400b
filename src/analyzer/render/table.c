#include "analyzer/render/table.h"

#include <math.h>

#include "common/base/vec.h"

enum {
	ROWS_MEASURED = 1000, /* column widths come from this many; later rows stream */
	MAX_PADDED_WIDTH = 80,
};

static bool cell_is_number(const struct query *query, int column)
{
	int type = sqlite3_column_type(query->statement, column);

	return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

/* malloc'd. A blob is spelled in hex, and NULL is empty. */
static char *cell_format(const struct query *query, int column)
{
	if (sqlite3_column_type(query->statement, column) != SQLITE_BLOB)
		return xstrdup((const char *)sqlite3_column_text(query->statement, column) ?: "");

	const uint8_t *bytes = sqlite3_column_blob(query->statement, column);
	size_t size = sqlite3_column_bytes(query->statement, column);
	char *text = xcalloc(2 * size + 1, 1);

	for (size_t i = 0; i < size; i++)
		sprintf(text + 2 * i, "%02x", bytes[i]);
	return text;
}

static void json_print_cell(struct output *out, const struct query *query, int column)
{
	int type = sqlite3_column_type(query->statement, column);
	auto_free char *text = cell_format(query, column);

	if (type == SQLITE_NULL ||
	    (type == SQLITE_FLOAT && !isfinite(sqlite3_column_double(query->statement, column))))
		emit(out, "null");
	else if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
		emit(out, "%s", text);
	else
		emit_json_string(out, text);
}

void table_print_members(struct output *out, const struct query *query)
{
	for (int i = 0; i < query->columns; i++) {
		emit(out, "%s\"%s\": ", i ? ", " : "", sqlite3_column_name(query->statement, i));
		json_print_cell(out, query, i);
	}
}

static int64_t json_print(struct output *out, struct query *query)
{
	int64_t rows = 0;

	emit(out, "[");
	for (; query_next(query); rows++) {
		emit(out, rows ? ",\n {" : "\n {");
		table_print_members(out, query);
		emit(out, "}");
	}
	emit(out, "]");
	return rows;
}

/* An apostrophe keeps a spreadsheet from taking text for a formula. */
static void csv_print_text(struct output *out, const char *text)
{
	char first = text[strspn(text, " \n")];

	if (first && strchr("=+-@", first))
		emit(out, "\"'%s\"", text);
	else if (strpbrk(text, ",;\"\n "))
		emit(out, "\"%s\"", text);
	else
		emit(out, "%s", text);
}

static int64_t csv_print(struct output *out, struct query *query)
{
	int columns = query->columns;
	int64_t rows = 0;

	for (int i = 0; i < columns; i++) {
		csv_print_text(out, sqlite3_column_name(query->statement, i));
		emit(out, i + 1 < columns ? "," : "\n");
	}
	for (; query_next(query); rows++) {
		for (int i = 0; i < columns; i++) {
			bool is_number = cell_is_number(query, i);
			auto_free char *text = cell_format(query, i);

			if (is_number)
				emit(out, "%s", text);
			else
				csv_print_text(out, text);
			emit(out, i + 1 < columns ? "," : "\n");
		}
	}
	return rows;
}

struct layout {
	int columns;
	struct layout_column {
		int width;
		bool is_number;
	} * column;
	string_vec cells; /* rows not yet printed */
};

static void layout_add(struct layout *layout, int i, char *cell, bool measures)
{
	if (measures)
		layout->column[i].width =
			MAX(layout->column[i].width, MIN(text_width(cell), MAX_PADDED_WIDTH));
	vec_push(&layout->cells, cell);
}

static void layout_print_row(struct output *out, const struct layout *layout, char **cells)
{
	int count = layout->columns;

	while (count && !*cells[count - 1])
		count--;
	for (int i = 0; i < count; i++) {
		const struct layout_column *column = &layout->column[i];
		int left_width = i + 1 < count ? -column->width : 0;

		emit(out, "%s%*s", i ? "  " : "", column->is_number ? column->width : left_width,
		     cells[i]);
	}
}

static void layout_flush(struct output *out, struct layout *layout, bool has_header)
{
	for (size_t at = 0; at < layout->cells.count; at += layout->columns) {
		if (has_header && !at)
			emit(out, BOLD);
		layout_print_row(out, layout, layout->cells.items + at);
		emit(out, has_header && !at ? PLAIN "\n" : "\n");
	}
	string_vec_fini(&layout->cells);
}

static int64_t text_print(struct output *out, struct query *query)
{
	int columns = query->columns;
	auto_free struct layout_column *column = XCNEWVEC(struct layout_column, columns);
	struct layout layout = { .columns = columns, .column = column };
	int64_t rows = 0;

	for (int i = 0; i < columns; i++)
		layout_add(&layout, i, xstrdup(sqlite3_column_name(query->statement, i)), true);
	for (; query_next(query); rows++) {
		if (rows && rows % ROWS_MEASURED == 0)
			layout_flush(out, &layout, rows == ROWS_MEASURED);
		for (int i = 0; i < columns; i++) {
			column[i].is_number |= rows < ROWS_MEASURED && cell_is_number(query, i);
			layout_add(&layout, i, cell_format(query, i), rows < ROWS_MEASURED);
		}
	}
	if (query->database->has_failed)
		string_vec_fini(&layout.cells);
	layout_flush(out, &layout, rows <= ROWS_MEASURED);
	return rows;
}

int64_t table_print(struct output *out, struct query *query)
{
	if (out->syntax == SYNTAX_TERMINAL)
		return text_print(out, query);
	return out->syntax == SYNTAX_CSV ? csv_print(out, query) : json_print(out, query);
}
