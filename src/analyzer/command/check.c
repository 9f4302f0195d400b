/* leaks, imbalance and check: the commands that give a verdict. */
#include "analyzer/command/command.h"
#include "analyzer/render/verdict.h"
#include "analyzer/render/verdict_text.h"

enum {
	TEXT_LIMIT = 50
};

static void text_print(struct output *out, const struct verdict *verdict)
{
	int64_t hidden = verdict->leak_count + verdict->imbalance_count - verdict->findings.count;

	verdict_print_text(out, verdict);
	if (hidden)
		emit(out, BOLD "note:" PLAIN " %ld more finding%s; --limit 0 prints all\n", hidden,
		     plural(hidden));
	verdict_print_conclusion(out, verdict);
	emit(out, "\n");
}

static enum status verdict_run(const struct options *options, struct output *out)
{
	auto_input struct input input = { 0 };
	auto_verdict struct verdict verdict = {
		.input = &input,
		.of_leaks = options->command != &imbalance_command,
		.of_imbalance = options->command != &leaks_command,
	};

	if (input_open_operands(&input, options, NEED_VERDICT) ||
	    verdict_read(&verdict, command_limit(options, TEXT_LIMIT)))
		return STATUS_ERROR;
	if (options->format == FORMAT_JSON) {
		emit(out, "{");
		verdict_print_members(out, &verdict);
		emit(out, "}\n");
	} else if (options->format == FORMAT_CSV) {
		command_print_table(&input, out, "findings");
		verdict_print_notes(&(struct output){ .file = stderr }, &verdict);
	} else if (!command_print_for_ci(&verdict, out)) {
		text_print(out, &verdict);
	}
	return verdict_status(&verdict);
}

#define VERDICT_COMMAND                                                                            \
	.operands = "[TRACE]...", .formats = VERDICT_FORMATS,                                      \
	.options = COMMON_OPTIONS | FINDING_OPTIONS | BIT(OPTION_STACKS) | BIT(OPTION_ARGUMENTS) | \
		   BIT(OPTION_LIMIT),                                                              \
	.run = verdict_run

#define EXIT_STATUSES \
	"Exits 0 for no findings, 1 for findings, 2 for an error and 3 for no verdict."

const struct command leaks_command = {
	.name = "leaks",
	.summary = "name the lines whose references never came back",
	.details =
		"Prints one finding per leak or cycle, worst first, with its line.\n" EXIT_STATUSES,
	VERDICT_COMMAND,
};

const struct command imbalance_command = {
	.name = "imbalance",
	.summary = "name extra puts, gets after free, and objects freed while held",
	.details = "Prints one finding per over-release, use after free, or object freed\n"
		   "while held.\n" EXIT_STATUSES,
	VERDICT_COMMAND,
};

const struct command check_command = {
	.name = "check",
	.summary = "both leaks and imbalance",
	.details = "Prints the findings of both leaks and imbalance, worst first.\n" EXIT_STATUSES,
	VERDICT_COMMAND,
};
