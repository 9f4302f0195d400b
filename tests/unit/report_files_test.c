/* The header of each file in schema/reports/ must list exactly its parameters and columns. */
#include <glob.h>

#include "analyzer/db/report_files.h"
#include "analyzer/db/settle.h"
#include "analyzer/input/combine.h"
#include "unit.h"

/* The names under HEADING, each followed by a space. */
static char *header_list(const char *text, const char *heading)
{
	const char *line = strstr(text, heading);
	char *names = xstrdup("");

	for (line = line ? line + strlen(heading) : ""; !strncmp(line, "--   ", 5);
	     line = strchr(line, '\n') + 1) {
		auto_free char *name = xstrndup(line + 5, strcspn(line + 5, " "));

		names = reconcat(names, names, name, " ", NULL);
	}
	return names;
}

static void name_add(char **names, const char *name)
{
	auto_free char *listed = concat(name, " ", NULL);

	if (*name != ':' || !strstr(*names, listed))
		*names = reconcat(*names, *names, listed, NULL);
}

static void report_check(sqlite3 *db, const struct report_file *file)
{
	auto_free char *listed_parameters = header_list(file->text, "-- Parameters:\n");
	auto_free char *listed_columns = header_list(file->text, "-- Columns:\n");
	auto_free char *parameters = xstrdup(""), *columns = xstrdup("");
	sqlite3_stmt *statement;

	for (const char *sql = file->text; *sql; sqlite3_finalize(statement)) {
		if (sqlite3_prepare_v2(db, sql, -1, &statement, &sql))
			fail_msg("%s.sql: %s", file->name, sqlite3_errmsg(db));
		for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++) {
			const char *name = sqlite3_bind_parameter_name(statement, i);

			if (!strstr(listed_parameters, name))
				fail_msg("%s.sql does not list %s", file->name, name);
			name_add(&parameters, name);
		}
		for (int i = 0; i < sqlite3_column_count(statement); i++)
			name_add(&columns, sqlite3_column_name(statement, i));
		if (statement && !sqlite3_column_count(statement))
			assert_int_equal(sqlite3_step(statement), SQLITE_DONE);
	}
	if (strlen(parameters) != strlen(listed_parameters))
		fail_msg("%s.sql lists %s but takes %s", file->name, listed_parameters, parameters);
	if (strcmp(columns, listed_columns))
		fail_msg("%s.sql lists %s but gives %s", file->name, listed_columns, columns);
}

static void headers_match_their_statements(UNUSED_STATE)
{
	static const char *const preparations[] = { "filter", "choose_objects", "growth_spans",
						    "diff_baseline" };

	for (const struct report_file *file = report_files; file->name; file++) {
		struct database database = { 0 };

		assert_int_equal(database_open(&database, "", "test", true), 0);
		combine_begin(&database);
		assert_int_equal(settle(database.handle, &(struct settle_options){ 0 }), 0);
		for (size_t i = 0; i < ARRAY_SIZE(preparations); i++) {
			if (!strcmp(preparations[i], file->name))
				break;
			assert_int_equal(query_run(&database, preparations[i]), 0);
		}
		report_check(database.handle, file);
		database_close(&database);
	}
}

static void every_file_is_built_in(UNUSED_STATE)
{
	size_t count = 0;
	glob_t files;

	while (report_files[count].name)
		count++;
	assert_int_equal(glob("schema/reports/*.sql", 0, NULL, &files), 0);
	assert_int_equal(count, files.gl_pathc);
	globfree(&files);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(headers_match_their_statements),
		cmocka_unit_test(every_file_is_built_in),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
