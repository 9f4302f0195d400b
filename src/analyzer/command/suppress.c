/*
 * suppress writes a rule for each row of suppress.sql, and for each gap that blocks a verdict.
 *
 * A rule may match more than the row that it was made from, so its bounds are not taken from there.
 * The rules are first matched without bounds, and each then gets the most that it met in a process.
 */
#include "analyzer/command/command.h"
#include "analyzer/suppress/match.h"

/* The rule for a ROW of suppress.sql, without bounds. malloc'd. */
static char *rule_format(const struct query *row)
{
	static const struct {
		enum term_key key;
		const char *column;
	} terms[] = { { TERM_OWNER, "owner" },	 { TERM_CALLEE, "callee" },
		      { TERM_FROM, "caller" },	 { TERM_FUNCTION, "function" },
		      { TERM_MODULE, "module" }, { TERM_KIND, "kind" } };
	char *text = term_format(TERM_TYPE, query_text(row, "type") ?: "");

	for (size_t i = 0; i < ARRAY_SIZE(terms); i++) {
		const char *name = query_text(row, terms[i].column);

		if (!name || !*name || (terms[i].key == TERM_KIND && !strcmp(name, "leak")))
			continue;

		auto_free char *term = term_format(terms[i].key, name);

		text = reconcat(text, text, " ", term, NULL);
	}
	return text;
}

static void rule_print(struct output *out, const struct rule *rule)
{
	int64_t objects = rule->bounds[BOUND_OBJECTS].peak;

	if (!rule->objects)
		return; /* earlier rules cover it */
	emit(out, "\n# %ld object%s at %s\n%s max:%ld max-refs:%ld\n", rule->objects,
	     plural(rule->objects), rule->origin, rule->text, objects,
	     rule->bounds[BOUND_REFERENCES].peak);
}

static int rules_print(struct output *out, struct database *database)
{
	auto_query struct query query = query_open(database, "suppress");
	auto_vec excuse_vec excuses = { 0 };
	rule_vec rules = { 0 };
	int result = 0;

	while (!result && query_next(&query)) {
		auto_free char *text = rule_format(&query);

		result = rules_parse(&rules, query_text(&query, "location") ?: "an unknown place",
				     text, false);
	}
	rules_match(&rules, database, &excuses);
	vec_for_each(rule, &rules)
		rule_print(out, rule);
	rules_fini(&rules);
	return result;
}

static void gaps_print(struct output *out, struct input *input)
{
	struct coverage coverage = { 0 };

	coverage_read(&coverage, input);
	vec_for_each(gap, &coverage.gaps) {
		auto_free char *rule = gap_rule(gap);

		if (gap->is_barring)
			emit(out, "\n# Not checked: %s\n%s\n", gap->text, rule);
	}
	coverage_fini(&coverage);
}

static enum status suppress_run(const struct options *options, struct output *out)
{
	auto_input struct input input = { 0 };

	if (input_open_operands(&input, options, NEED_VERDICT))
		return STATUS_ERROR;

	emit(out,
	     "# Suppressions for refcnt. A rule fails once a process exceeds its max or max-refs.\n");
	if (rules_print(out, &input.database))
		return STATUS_ERROR;
	gaps_print(out, &input);
	return command_finish(&input);
}

const struct command suppress_command = {
	.name = "suppress",
	.operands = "[TRACE]...",
	.summary = "write suppressions for the findings",
	.details = "Prints a suppression file that covers the findings of check. Its rules\n"
		   "name functions, not lines, so they outlast edits, and allow no more\n"
		   "than was found. refcnt-suppressions(5) describes the syntax.",
	.formats = BIT(FORMAT_TEXT),
	.options = COMMON_OPTIONS | FINDING_OPTIONS,
	.run = suppress_run,
};
