/* The commands that print one SQL report as it is: summary, callers, objects and growth. */
#include "analyzer/command/command.h"

enum {
	TEXT_LIMIT = 100
};

#define TABLE_OPTIONS (COMMON_OPTIONS | BIT(OPTION_LIMIT))

/* The text format stops at a screenful or two, and then says so. */
static enum status table_run(struct input *input, struct output *out, const char *report)
{
	int64_t limit = command_limit(input->options, TEXT_LIMIT);

	parameter_set_number(&input->database, ":limit", limit);
	if (command_print_table(input, out, report) == limit && input->options->limit < 0)
		emit(out, BOLD "note:" PLAIN " stopped at %ld rows; --limit 0 prints all\n", limit);
	return command_finish(input);
}

static enum status summary_run(const struct options *options, struct output *out)
{
	auto_input struct input input = { 0 };

	if (input_open_operands(&input, options, NEED_VERDICT))
		return STATUS_ERROR;
	return table_run(&input, out, "summary");
}

const struct command summary_command = {
	.name = "summary",
	.operands = "[TRACE]...",
	.summary = "per type: objects created, freed and alive, gets and puts",
	.details = "Prints a row per type: objects created, freed, alive and leaked, the\n"
		   "most alive at once, gets, puts, and changes of a count that no probe\n"
		   "saw.",
	.formats = TABLE_FORMATS,
	.options = TABLE_OPTIONS | OBJECT_FILTERS | SUPPRESSION_OPTIONS,
	.run = summary_run,
};

static enum status callers_run(const struct options *options, struct output *out)
{
	static const char *const columns[] = { "outstanding", "taken",	  "released", "bytes",
					       "type",	      "location", "function", "callee" };
	int sort = choice_parse("column", option_value(options, OPTION_SORT) ?: columns[0], columns,
				ARRAY_SIZE(columns));
	auto_input struct input input = { 0 };

	if (sort < 0 || input_open_operands(&input, options, NEED_SITES))
		return STATUS_ERROR;
	parameter_set_text(&input.database, ":sort", columns[sort]);
	return table_run(&input, out, "callers");
}

const struct command callers_command = {
	.name = "callers",
	.operands = "[TRACE]...",
	.summary = "per call site: references taken, released and outstanding",
	.details = "Prints a row per call site, which is the first frame past wrappers. The\n"
		   "columns are outstanding, taken, released, bytes, type, location,\n"
		   "function and callee.",
	.formats = TABLE_FORMATS,
	.options = TABLE_OPTIONS | SITE_FILTERS | BIT(OPTION_SKIP) | BIT(OPTION_SORT),
	.run = callers_run,
};

static enum status objects_run(const struct options *options, struct output *out)
{
	auto_input struct input input = { 0 };

	if (input_open_operands(&input, options, NEED_SITES) || command_choose_finding(&input))
		return STATUS_ERROR;
	return table_run(&input, out, "objects");
}

const struct command objects_command = {
	.name = "objects",
	.operands = "[TRACE]...",
	.summary = "list the objects that were alive at the end",
	.details = "Lists the objects alive at the end, oldest first: leaked, kept on\n"
		   "purpose, or open in a process that was killed, crashed or still runs.",
	.formats = TABLE_FORMATS,
	.options = TABLE_OPTIONS | OBJECT_FILTERS | SUPPRESSION_OPTIONS | BIT(OPTION_SKIP) |
		   BIT(OPTION_OPEN) | BIT(OPTION_FINDING),
	.run = objects_run,
};

static int checkpoint_check(struct database *database, const char *word)
{
	string_vec names = { 0 };
	int result = 0;

	parameter_set_text(database, ":word", word);
	query_strings(database, "SELECT DISTINCT name FROM marks WHERE name <> ''", &names);
	if (word && !query_scalar(database, "SELECT count(*) FROM marks "
					    "WHERE :word IN (name, CAST(position AS TEXT))"))
		result = fail_unknown("checkpoint", word, (const char *const *)names.items,
				      names.count);
	string_vec_fini(&names);
	return result;
}

static int spans_choose(struct input *input, struct output *out)
{
	struct database *database = &input->database;
	const char *from = option_value(input->options, OPTION_FROM);
	const char *to = option_value(input->options, OPTION_TO);
	int count = 0;

	if (!query_scalar(database, "SELECT count(*) FROM checkpoints"))
		return fail("%s has no checkpoint; refcnt-collect(1) says how to make one",
			    database->name);
	parameter_set_text(database, ":from", from);
	parameter_set_text(database, ":to", to);

	auto_query struct query query = query_open(database, "growth_spans");

	if (checkpoint_check(database, from) || checkpoint_check(database, to))
		return -1;
	for (; query_next(&query); count++)
		if (input->options->format == FORMAT_TEXT)
			emit(out, "process %ld (%s), from checkpoint %s to %s\n",
			     query_number(&query, "process"), query_text(&query, "command"),
			     query_text(&query, "from"), query_text(&query, "to"));
	return count ? 0 : fail("no process that is shown has both checkpoints, in that order");
}

static enum status growth_run(const struct options *options, struct output *out)
{
	auto_input struct input input = { 0 };

	if (input_open_operands(&input, options, NEED_SITES) || spans_choose(&input, out))
		return STATUS_ERROR;
	return table_run(&input, out, "growth");
}

const struct command growth_command = {
	.name = "growth",
	.operands = "[TRACE]...",
	.summary = "the call sites whose outstanding references grew between checkpoints",
	.details = "Prints the call sites that had more references outstanding at one\n"
		   "checkpoint than at an earlier one. A leak rises in every interval; a\n"
		   "cache levels off.",
	.formats = TABLE_FORMATS,
	.options =
		TABLE_OPTIONS | SITE_FILTERS | BIT(OPTION_SKIP) | BIT(OPTION_FROM) | BIT(OPTION_TO),
	.run = growth_run,
};
