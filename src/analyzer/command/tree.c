/* tree prints the call tree of one object, of the objects of a finding, or of all that are shown.
 */
#include "analyzer/render/tree.h"

#include "analyzer/command/command.h"

static int finding_open(struct input *input, const struct options *options)
{
	auto_free char *objects = xasprintf("SELECT object_id AS id FROM finding_objects "
					    "WHERE finding_id = %ld AND is_direct = 1",
					    options->finding);
	auto_free char *choice = concat("CREATE TEMP TABLE chosen_objects AS ", objects, NULL);
	struct request request = { options->operands.items, options->operands.count, NEED_VERDICT,
				   .events = &(struct event_selection){ .query = objects } };

	if (input_open(input, options, &request) || command_choose_finding(input))
		return -1;
	return query_run_sql(&input->database, choice);
}

/* As for history, the last operand may be an object. */
static bool operand_is_object(const struct options *options)
{
	const char *last = options->operands.count ? *vec_last(&options->operands) : "";

	return (strchr(last, '#') || !strncmp(last, "0x", 2)) && access(last, F_OK);
}

/* Returns the report that gives the leaves, or NULL after reporting. */
static const char *subject_open(struct input *input, const struct options *options)
{
	size_t count = options->operands.count;
	const char *object = option_value(options, OPTION_OBJECT);

	if (!object && operand_is_object(options))
		object = options->operands.items[--count];
	if (object && options->finding) {
		warn_user("tree takes an object or a finding, not both");
		return NULL;
	}
	if (object)
		return command_open_object(input, options, count, object) ? NULL : "tree_objects";
	if (options->finding)
		return finding_open(input, options) ? NULL : "tree_objects";
	return input_open_operands(input, options, NEED_SITES) ? NULL : "tree_types";
}

static enum status tree_run(const struct options *options, struct output *out)
{
	auto_input struct input input = { 0 };
	auto_call_tree struct call_tree tree = {
		.is_inverted = option_is_set(options, OPTION_INVERT),
		.by_function = options->format == FORMAT_FOLDED,
	};
	bool unfolds = option_is_set(options, OPTION_BALANCED);
	const char *report = subject_open(&input, options);

	if (!report)
		return STATUS_ERROR;
	call_tree_read(&tree, input_stacks(&input), &input.database, report);
	if (input.database.has_failed)
		return STATUS_ERROR;
	if (options->format == FORMAT_FOLDED)
		tree_print_folded(out, &tree);
	else if (options->format == FORMAT_JSON)
		tree_print_json(out, &tree, unfolds);
	else
		tree_print_text(out, &tree, unfolds);
	return command_finish(&input);
}

const struct command tree_command = {
	.name = "tree",
	.operands = "[TRACE]...",
	.summary = "a call tree of net references, for an object, a finding or a type",
	.details = "Prints a call tree of the references taken and released: on one object,\n"
		   "on the objects of a finding, or on all those shown. Balanced branches\n"
		   "are folded.",
	.formats = BIT(FORMAT_TEXT) | BIT(FORMAT_JSON) | BIT(FORMAT_FOLDED),
	.options = COMMON_OPTIONS | FINDING_OPTIONS | BIT(OPTION_OBJECT) | BIT(OPTION_FINDING) |
		   BIT(OPTION_INVERT) | BIT(OPTION_BALANCED),
	.run = tree_run,
};
