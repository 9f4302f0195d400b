/* report loads what the HTML page shows, with the events of the objects that it charts. */
#include "analyzer/command/command.h"
#include "analyzer/render/html.h"

#define EXAMPLES_SQL                              \
	"SELECT c.example_id FROM findings AS f " \
	"JOIN causes AS c ON c.id = f.cause_id WHERE f.id <= %d"

enum {
	DEFAULT_FINDINGS = 200
};

static enum status report_run(const struct options *options, struct output *out)
{
	auto_input struct input input = { 0 };
	auto_verdict struct verdict verdict = { &input, .of_leaks = true, .of_imbalance = true };
	auto_free char *examples = xasprintf(EXAMPLES_SQL, HTML_CHARTED_FINDINGS);
	struct request request = { options->operands.items, options->operands.count, NEED_SITES,
				   .events = &(struct event_selection){ .query = examples } };

	if (input_open(&input, options, &request) ||
	    verdict_read(&verdict, options->limit < 0 ? DEFAULT_FINDINGS : options->limit))
		return STATUS_ERROR;
	html_print(out, &verdict);
	return command_finish(&input);
}

const struct command report_command = {
	.name = "report",
	.operands = "[-o FILE.html] [TRACE]...",
	.summary = "write one self-contained HTML page, with charts",
	.details = "Writes a page with the 200 worst findings and their source, each one's\n"
		   "holders and count over time, a flame graph of outstanding references,\n"
		   "and live objects over time.",
	.formats = BIT(FORMAT_HTML),
	.options = COMMON_OPTIONS | FINDING_OPTIONS | BIT(OPTION_LIMIT) | BIT(OPTION_ARGUMENTS),
	.run = report_run,
};
