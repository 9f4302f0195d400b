/* info prints what was recorded: the reports info_*.sql, the stacks of crashes, and the notes. */
#include <limits.h>

#include "analyzer/command/command.h"
#include "analyzer/render/coverage.h"
#include "analyzer/render/finding.h"
#include "analyzer/render/verdict.h"
#include "analyzer/render/verdict_text.h"

static const struct {
	const char *title, *report;
} sections[] = {
	{ "processes", "info_processes" },
	{ "types", "info_types" },
	{ "modules", "info_modules" },
	{ "probes", "info_probes" },
};

static void traces_print(struct input *input, struct output *out)
{
	auto_query struct query query = query_open(&input->database, "info_traces");

	while (query_next(&query)) {
		for (int i = 0; i < query.columns; i++) {
			const char *value = (const char *)sqlite3_column_text(query.statement, i);

			if (value)
				emit(out, BOLD "%-10s" PLAIN " %s\n",
				     sqlite3_column_name(query.statement, i), value);
		}
		emit(out, "\n");
	}
}

static void crash_print_text(struct output *out, struct stacks *stacks, const struct query *process,
			     uint32_t stack)
{
	int64_t signal = -query_number(process, "status");

	emit(out, RED "crash:" PLAIN " process %ld", query_number(process, "process"));
	if (signal > 0)
		emit(out, " got SIG%s", sigabbrev_np((int)signal) ?: "NAL");
	emit(out, " at address 0x%lx\n", query_number(process, "_crash_address"));
	stack_print(out, stacks, stack, 4, INT_MAX);
	emit(out, "\n");
}

static void crashes_print(struct input *input, struct output *out)
{
	auto_query struct query query = query_open(&input->database, "info_processes");
	bool is_first = true;

	while (query_next(&query)) {
		if (!query_number(&query, "_crash_stack_id"))
			continue;

		struct stacks *stacks = input_stacks(input);
		uint32_t stack = stack_checked(stacks, query_number(&query, "_crash_stack_id"));

		if (out->syntax == SYNTAX_TERMINAL) {
			crash_print_text(out, stacks, &query, stack);
			continue;
		}
		emit_separator(out, &is_first, ",");
		emit(out, "\n {\"process\": %ld, \"address\": \"0x%lx\", \"stack\": ",
		     query_number(&query, "process"), query_number(&query, "_crash_address"));
		stack_print_json(out, stacks, stack);
		emit(out, "}");
	}
}

static void text_print(struct input *input, struct output *out, const struct verdict *verdict)
{
	size_t count = ARRAY_SIZE(sections) - !option_is_set(input->options, OPTION_PROBES);

	traces_print(input, out);
	for (size_t i = 0; i < count; i++) {
		command_print_table(input, out, sections[i].report);
		emit(out, "\n");
	}
	crashes_print(input, out);
	vec_for_each(note, &verdict->notes)
		note_print(out, note);
	coverage_print_text(out, &verdict->coverage, false);
	if (verdict->obstacle)
		emit(out, YELLOW "no clean verdict is possible:" PLAIN " %s\n", verdict->obstacle);
	else
		emit(out, GREEN "no record is missing" PLAIN "\n");
}

static void member_print(struct input *input, struct output *out, const char *key,
			 const char *report)
{
	emit(out, ",\"%s\": ", key);
	command_print_table(input, out, report);
}

static void json_print(struct input *input, struct output *out, const struct verdict *verdict)
{
	verdict_print_header(out, verdict);
	emit(out, "\n");
	member_print(input, out, "traces", "info_traces");
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		member_print(input, out, sections[i].title, sections[i].report);
	emit(out, ",\"crashes\": [");
	crashes_print(input, out);
	emit(out, "]");
}

static enum status info_run(const struct options *options, struct output *out)
{
	auto_input struct input input = { 0 };
	auto_verdict struct verdict verdict = { .input = &input };

	if (input_open_operands(&input, options, NEED_VERDICT) || verdict_read(&verdict, 0))
		return STATUS_ERROR;
	if (options->format == FORMAT_JSON) {
		emit(out, "{");
		json_print(&input, out, &verdict);
		emit(out, "}\n");
	} else {
		text_print(&input, out, &verdict);
	}
	return input.database.has_failed ? STATUS_ERROR : STATUS_CLEAN;
}

const struct command info_command = {
	.name = "info",
	.operands = "[TRACE]...",
	.summary = "what was recorded, what is missing, and where a process crashed",
	.details = "Prints the processes, tracked types, modules and probes of a trace, the\n"
		   "stack of any crash, and whether anything is missing.",
	.formats = BIT(FORMAT_TEXT) | BIT(FORMAT_JSON),
	.options = COMMON_OPTIONS | BIT(OPTION_PROBES) | BIT(OPTION_BYSTANDERS),
	.run = info_run,
};
