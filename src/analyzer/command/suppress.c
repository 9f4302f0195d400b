/* suppress writes a rule for each row of suppress.sql, and for each gap that blocks a verdict. */
#include "analyzer/command/command.h"

static void term_print(struct output *out, enum term_key key, const char *name)
{
	auto_free char *term = name ? term_format(key, name) : NULL;

	if (term)
		emit(out, key == TERM_TYPE ? "%s" : " %s", term);
}

static void rule_print(struct output *out, const struct query *rule)
{
	const char *kind = query_text(rule, "kind"), *owner = query_text(rule, "owner");
	int64_t objects = query_number(rule, "objects");

	emit(out, "\n# %ld object%s at %s\n", objects, plural(objects),
	     query_text(rule, "location"));
	term_print(out, TERM_TYPE, query_text(rule, "type"));
	term_print(out, TERM_OWNER, owner);
	term_print(out, TERM_FUNCTION, query_text(rule, "callee"));
	term_print(out, TERM_MODULE, owner ? NULL : query_text(rule, "module"));
	term_print(out, TERM_KIND, strcmp(kind ?: "leak", "leak") ? kind : NULL);
	emit(out, "\n");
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

	auto_query struct query query = query_open(&input.database, "suppress");

	emit(out, "# Suppressions for refcnt. Add max:N to a rule to allow only N objects.\n");
	while (query_next(&query))
		rule_print(out, &query);
	gaps_print(out, &input);
	return command_finish(&input);
}

const struct command suppress_command = {
	.name = "suppress",
	.operands = "[TRACE]...",
	.summary = "write suppressions for the findings",
	.details = "Prints a suppression file that covers the findings of check. Its rules\n"
		   "name functions, not lines, so they outlast edits. refcnt-suppressions(5)\n"
		   "describes the syntax.",
	.formats = BIT(FORMAT_TEXT),
	.options = COMMON_OPTIONS | FINDING_OPTIONS,
	.run = suppress_run,
};
