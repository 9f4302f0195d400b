#include "analyzer/render/emit.h"

#include <locale.h>
#include <sqlite3.h>

#include "unit.h"

static char *escaped(enum syntax syntax, const char *text)
{
	struct capture capture;

	capture_open(&capture)->syntax = syntax;
	emit(&capture.out, "%s", text);
	return capture_close(&capture);
}

static void assert_escaped(enum syntax syntax, const char *text, const char *expected)
{
	auto_free char *actual = escaped(syntax, text);

	assert_string_equal(actual, expected);
}

static void each_syntax_escapes_its_own_markup(UNUSED_STATE)
{
	assert_escaped(SYNTAX_TERMINAL, "a\033[2J\n\"é", "a\\x1b[2J\\x0a\"é");
	assert_escaped(SYNTAX_JSON, "\"\\\n\033<", "\\\"\\\\\\n\\u001b<");
	assert_escaped(SYNTAX_SCRIPT, "</script>", "\\u003c/script>");
	assert_escaped(SYNTAX_XML, "<a b=\"&\">\001", "&lt;a b=&quot;&amp;&quot;&gt;\\x01");
	assert_escaped(SYNTAX_CSV, "a\"b", "a\"\"b");
	assert_escaped(SYNTAX_DOT, "\\N\"\n", "\\\\N\\\"\\\\x0a");
	assert_escaped(SYNTAX_FOLDED, "a;b\n", "a:b\\x0a");
}

static void bytes_that_are_no_text_are_spelled_out(UNUSED_STATE)
{
	assert_escaped(SYNTAX_TERMINAL, "\xff\xc3", "\\xff\\xc3");
	assert_escaped(SYNTAX_JSON, "\xed\xa0\x80", "\\\\xed\\\\xa0\\\\x80");
	assert_escaped(SYNTAX_XML, "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80");
	assert_escaped(SYNTAX_TERMINAL, "\xc2\x9b", "\\xc2\\x9b");
}

static void columns_are_padded_by_what_shows(UNUSED_STATE)
{
	struct capture capture;

	emit(capture_open(&capture), BOLD "%-6s|%*s|%+4ld|%d%%" PLAIN, "é字", 5, "\t", 7L, -1);

	auto_free char *text = capture_close(&capture);

	assert_string_equal(text, "é字   | \\x09|  +7|-1%");
}

static void words_are_quoted_for_a_shell(UNUSED_STATE)
{
	static const char *const cases[][2] = {
		{ "thread#2@1", "thread#2@1" },
		{ "#2", "'#2'" },
		{ "", "''" },
		{ "it's $(x)", "'it'\\''s $(x)'" },
		{ "a\n'", "$'a\\x0a\\x27'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		auto_free char *quoted = shell_quote(cases[i][0]);

		assert_string_equal(quoted, cases[i][1]);
	}
}

static void any_bytes_make_a_json_string_of_valid_text(UNUSED_STATE)
{
	sqlite3 *db;
	sqlite3_stmt *check;
	uint64_t seed = 1;

	assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
	sqlite3_prepare_v2(db, "SELECT json_valid('\"' || ? || '\"')", -1, &check, NULL);
	for (int round = 0; round < 20000; round++) {
		char bytes[9] = { 0 };

		for (size_t i = 0; i + 1 < sizeof(bytes); i++)
			bytes[i] = (char)random_below(&seed, 256);

		auto_free char *text = escaped(round % 2 ? SYNTAX_JSON : SYNTAX_SCRIPT, bytes);

		assert_int_not_equal(mbstowcs(NULL, text, 0), (size_t)-1);
		sqlite3_bind_text(check, 1, text, -1, SQLITE_TRANSIENT);
		assert_int_equal(sqlite3_step(check), SQLITE_ROW);
		assert_true(sqlite3_column_int(check, 0));
		sqlite3_reset(check);
	}
	sqlite3_finalize(check);
	sqlite3_close(db);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_syntax_escapes_its_own_markup),
		cmocka_unit_test(bytes_that_are_no_text_are_spelled_out),
		cmocka_unit_test(columns_are_padded_by_what_shows),
		cmocka_unit_test(words_are_quoted_for_a_shell),
		cmocka_unit_test(any_bytes_make_a_json_string_of_valid_text),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
