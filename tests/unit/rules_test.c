#include "analyzer/suppress/rules.h"

#include <fnmatch.h>

#include "unit.h"

static void a_rule_is_its_terms_however_it_is_typed(UNUSED_STATE)
{
	rule_vec rules = { 0 };

	assert_int_equal(
		rules_parse(&rules, "test",
			    "# note\r\n\r\n\tTYPE : a\u00a0Function:\"b c\" max:3 # why\rfile:'#'",
			    false),
		0);
	assert_int_equal(rules.count, 2);
	assert_int_equal(rules.items[0].line, 3);
	assert_int_equal(rules.items[0].bounds[BOUND_OBJECTS].limit, 3);
	assert_int_equal(rules.items[0].terms.count, 2);
	assert_int_equal(rules.items[0].terms.items[1].key, TERM_FUNCTION);
	assert_string_equal(rules.items[0].terms.items[1].glob, "b c");
	assert_string_equal(rules.items[1].terms.items[0].glob, "#");
	rules_fini(&rules);
}

static void a_sanitizer_pattern_is_a_substring(UNUSED_STATE)
{
	static const char *const cases[][2] = {
		{ "leak:foo", "*foo*" },
		{ "leak:^foo*bar$ ", "foo*bar" },
		{ "leak:operator new[]", "*operator new\\[]*" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		rule_vec rules = { 0 };

		assert_int_equal(rules_parse(&rules, "test", cases[i][0], false), 0);
		assert_string_equal(rules.items[0].terms.items[0].glob, cases[i][1]);
		rules_fini(&rules);
	}
}

static void a_mistake_adds_no_rule(UNUSED_STATE)
{
	static const char *const lines[] = {
		"widget",	 "fuction:a",	  "type:",	  "max:3",
		"type:a max:x",	 "type:a max:-1", "type:\"a",	  "kind:leek",
		"type:a leak:b", "leak:",	  "type: # none", "type:a max:1 max:2",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		rule_vec rules = { 0 };

		assert_int_equal(rules_parse(&rules, "test", lines[i], false), -1);
		assert_int_equal(rules.count, 0);
		rules_fini(&rules);
	}
}

static void only_a_rule_that_says_so_covers_an_imbalance(UNUSED_STATE)
{
	rule_vec rules = { 0 };

	rules_parse(&rules, "test", "type:a\nkind:over-*\nkind:cycle", false);
	assert_true(rules.items[0].kinds & kind_bit("cycle"));
	assert_false(rules.items[0].kinds & kind_bit("over-release"));
	assert_true(rules.items[1].kinds & kind_bit("over-release"));
	assert_false(rules.items[1].kinds & kind_bit("leak"));
	assert_false(rules.items[2].kinds & kind_bit("leak"));
	rules_fini(&rules);
}

static void a_written_term_matches_the_name_it_was_made_from(UNUSED_STATE)
{
	static const char alphabet[] = "ab *?[]\\#'\":\t\n\xff";
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		char name[7] = { 0 };
		rule_vec rules = { 0 };

		for (size_t i = random_below(&seed, 6) + 1; i--;)
			name[i] = alphabet[random_below(&seed, strlen(alphabet))];

		auto_free char *term = term_format(TERM_OWNER, name);

		assert_int_equal(rules_parse(&rules, "test", term, false), 0);
		assert_int_equal(rules.items[0].terms.count, 1);
		assert_int_equal(fnmatch(rules.items[0].terms.items[0].glob, name, 0), 0);
		rules_fini(&rules);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_rule_is_its_terms_however_it_is_typed),
		cmocka_unit_test(a_sanitizer_pattern_is_a_substring),
		cmocka_unit_test(a_mistake_adds_no_rule),
		cmocka_unit_test(only_a_rule_that_says_so_covers_an_imbalance),
		cmocka_unit_test(a_written_term_matches_the_name_it_was_made_from),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
