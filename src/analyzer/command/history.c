/*
 * history reads two queries that are in the same order, one of objects and one of their events. It
 * advances them in step, so that a history of millions of events is never in memory.
 */
#include <limits.h>

#include "analyzer/command/command.h"
#include "analyzer/render/finding.h"
#include "analyzer/render/table.h"

enum {
	CHAIN_FRAMES = 8,
	STACK_INDENT = 37,
};

struct history_view {
	struct input *input;
	struct query objects, events;
	bool has_event; /* the events' cursor is on a row */
};

static bool history_has_event(const struct history_view *history)
{
	return history->has_event &&
	       query_number(&history->events, "_id") == query_number(&history->objects, "_id");
}

static uint32_t event_stack(struct history_view *history, const char *column)
{
	return stack_checked(input_stacks(history->input), query_number(&history->events, column));
}

/* Prints "order_get < audit < main". It starts at the function that OWNER called. */
static void chain_print(struct output *out, struct stacks *stacks, uint32_t stack, uint32_t owner)
{
	int count = 0;

	while (owner && stack_parent(stacks, stack) > owner)
		stack = stack_parent(stacks, stack);
	for (; !stacks->nodes.items[stack].is_startup; stack = stack_parent(stacks, stack)) {
		if (count++ == CHAIN_FRAMES) {
			emit(out, " < ...");
			break;
		}
		if (count == 1)
			emit(out, "%*s" DIM, STACK_INDENT, "");
		emit(out, "%s%s", count > 1 ? " < " : "", frame_name(stack_frame(stacks, stack)));
	}
	if (count)
		emit(out, PLAIN "\n");
}

static void event_print(struct output *out, struct history_view *history, bool shows_thread)
{
	const struct query *event = &history->events;
	struct stacks *stacks = input_stacks(history->input);
	uint32_t owner = event_stack(history, "_owner_stack_id");
	const char *op = query_text(event, "op") ?: "";
	const char *remark = query_text(event, "remark");
	bool is_unseen = !strcmp(op, "unseen") || !strcmp(op, "found");

	emit(out, "%7ld  %-6s %+4ld %6ld %7s  %s", query_number(event, "event"), op,
	     query_number(event, "delta"), query_number(event, "count"),
	     query_text(event, "pair") ?: "-", is_unseen && owner ? "noticed at " : "");
	if (owner)
		frame_print(out, stack_frame(stacks, owner));
	else
		emit(out, "at exit");
	if (shows_thread)
		emit(out, ", thread %ld", query_number(event, "thread"));
	if (remark)
		emit(out, query_number(event, "_is_at_fault") ? "  " RED "<- %s" PLAIN : "  <- %s",
		     remark);
	emit(out, "\n");
	if (option_is_set(history->input->options, OPTION_STACKS))
		stack_print(out, stacks, event_stack(history, "_stack_id"), STACK_INDENT, INT_MAX);
	else
		chain_print(out, stacks, event_stack(history, "_stack_id"), owner);
}

static void break_print(struct output *out, const struct query *object, int64_t event)
{
	const char *options = query_text(object, "_options") ?: "";
	auto_free char *place = xasprintf("%s:%ld", query_text(object, "_run_name") ?: "", event);
	auto_free char *quoted = shell_quote(place);

	emit(out, DIM "to stop there in a debugger:" PLAIN " refcnt-collect %s%s--break %s -- %s\n",
	     options, *options ? " " : "", quoted, query_text(object, "_run"));
}

static void object_print_text(struct output *out, struct history_view *history)
{
	const struct query *object = &history->objects;
	bool shows_thread = query_number(object, "_threads") > 1;
	int64_t suspect = 0;

	emit(out, BOLD "%s" PLAIN " at %s: %s, count %ld, in process %ld (%s)\n",
	     query_text(object, "object"), query_text(object, "address"),
	     query_text(object, "fate"), query_number(object, "count"),
	     query_number(object, "process"), query_text(object, "command"));
	emit(out, BOLD "  event  op    delta  count    pair  where" PLAIN "\n");
	for (; history_has_event(history); history->has_event = query_next(&history->events)) {
		event_print(out, history, shows_thread);
		if (!suspect && query_number(&history->events, "_is_at_fault"))
			suspect = query_number(&history->events, "event");
	}
	if (suspect)
		break_print(out, object, suspect);
}

static void object_print_json(struct output *out, struct history_view *history)
{
	bool is_first = true;

	emit(out, "\n {");
	table_print_members(out, &history->objects);
	emit(out, ", \"events\": [");
	for (; history_has_event(history); history->has_event = query_next(&history->events)) {
		emit_separator(out, &is_first, ",");
		emit(out, "\n  {");
		table_print_members(out, &history->events);
		emit(out, ",\n   \"stack\": ");
		stack_print_json(out, input_stacks(history->input),
				 event_stack(history, "_stack_id"));
		emit(out, "}");
	}
	emit(out, "]}");
}

static void history_print(struct input *input, struct output *out)
{
	bool is_json = input->options->format == FORMAT_JSON;
	bool is_first = true;
	struct history_view history = { input, query_open(&input->database, "history_objects"),
					query_open(&input->database, "history"), false };

	history.has_event = query_next(&history.events);
	if (is_json)
		emit(out, "{\"format\": 1, \"objects\": [");
	while ((is_first || history.has_event) && query_next(&history.objects)) {
		emit_separator(out, &is_first, is_json ? "," : "\n");
		if (is_json)
			object_print_json(out, &history);
		else
			object_print_text(out, &history);
	}
	if (is_json)
		emit(out, "]}\n");
	query_close(&history.objects);
	query_close(&history.events);
}

static enum status history_run(const struct options *options, struct output *out)
{
	auto_input struct input input = { 0 };
	size_t count = options->operands.count;

	if (!count || file_kind_of(*vec_last(&options->operands)) != FILE_OTHER) {
		warn_user("history needs an OBJECT, such as thread#2; "
			  "refcnt-analyze objects lists some");
		return STATUS_ERROR;
	}
	if (command_open_object(&input, options, count - 1, *vec_last(&options->operands)))
		return STATUS_ERROR;
	parameter_set_number(&input.database, ":unpaired", option_is_set(options, OPTION_UNPAIRED));
	parameter_set_number(&input.database, ":limit", command_limit(options, -1));
	if (options->format == FORMAT_CSV)
		command_print_table(&input, out, "history");
	else
		history_print(&input, out);
	return command_finish(&input);
}

const struct command history_command = {
	.name = "history",
	.operands = "[TRACE]... OBJECT",
	.summary = "every get and put of one object",
	.details = "Prints every change of an object's count, with its stack and the event\n"
		   "it pairs with. OBJECT is TYPE#SERIAL, TYPE#SERIAL@PROCESS or an address.",
	.formats = TABLE_FORMATS,
	.options = COMMON_OPTIONS | BIT(OPTION_STACKS) | BIT(OPTION_UNPAIRED) | BIT(OPTION_LIMIT) |
		   BIT(OPTION_SKIP),
	.run = history_run,
};
