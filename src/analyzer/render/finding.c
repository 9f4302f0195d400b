#include "analyzer/render/finding.h"

#include <limits.h>

enum {
	MAX_LISTED = 6,
	MAX_RELEASES = 2,
	MAX_RING_LINKS = 12,
	SHORT_STACK_FRAMES = 4,
	MAX_SOURCE_BYTES = 200,
};

void frame_print(struct output *out, struct stored_frame *frame)
{
	emit(out, CYAN "%s" PLAIN, frame_location(frame));
	if (frame->function)
		emit(out, " in %s", frame->function);
}

static void frame_line_print(struct output *out, struct stored_frame *frame, int indent)
{
	emit(out, "%*s", indent, "");
	frame_print(out, frame);
	emit(out, frame->is_inlined ? DIM " (inlined)" PLAIN "\n" : "\n");
}

void stack_print(struct output *out, struct stacks *stacks, uint32_t stack, int indent, int limit)
{
	for (; stack && limit > 0; stack = stack_parent(stacks, stack), limit--)
		frame_line_print(out, stack_frame(stacks, stack), indent);
}

void frame_print_json(struct output *out, const struct stored_frame *frame)
{
	if (!frame) {
		emit(out, "null");
		return;
	}
	emit(out, "{\"function\": ");
	emit_json_string(out, frame->function);
	emit(out, ", \"file\": ");
	emit_json_string(out, frame->file);
	if (frame->line)
		emit(out, ", \"line\": %d, \"module\": ", frame->line);
	else
		emit(out, ", \"line\": null, \"module\": ");
	emit_json_string(out, frame->module);
	emit(out, ", \"offset\": %ld, \"inlined\": %s}", frame->offset,
	     frame->is_inlined ? "true" : "false");
}

void stack_print_json(struct output *out, const struct stacks *stacks, uint32_t stack)
{
	bool is_first = true;

	emit(out, "[");
	for (; stack; stack = stack_parent(stacks, stack)) {
		emit_separator(out, &is_first, ",\n     ");
		frame_print_json(out, stack_frame(stacks, stack));
	}
	emit(out, "]");
}

char *finding_headline(const struct finding *finding)
{
	const char *fate = finding->is_open ? "still held" : "never released";
	auto_free char *bytes = xasprintf(" (%ld byte%s)", finding->bytes, plural(finding->bytes));
	auto_free char *objects =
		xasprintf("%ld %s%s", finding->objects, finding->type, finding->bytes ? bytes : "");
	int64_t count = finding->references;
	int64_t links = finding->details[DETAIL_RING].count;

	if (!strcmp(finding->kind, "cycle"))
		return xasprintf("%s kept alive by a ring of %ld reference%s", objects, links,
				 plural(links));
	if (finding->is_leak && finding->is_pair)
		return xasprintf("%s %s", objects, fate);
	if (finding->is_leak)
		return xasprintf("%ld reference%s to %s %s", count, plural(count), objects, fate);
	if (!strcmp(finding->kind, "over-release"))
		return xasprintf("%s released %ld time%s too often", objects, count, plural(count));
	if (!strcmp(finding->kind, "use-after-free"))
		return xasprintf("%ld reference%s taken to %s already freed", count, plural(count),
				 objects);
	return xasprintf("%s destroyed under %ld other reference%s", objects, count, plural(count));
}

static void balance_print(struct output *out, const struct finding *finding)
{
	if (!finding->frame) {
		emit(out, "  no probe saw the reference at fault, so no line is blamed\n");
		return;
	}
	if (!finding->is_leak || finding->taken < finding->references || finding->taken < 2)
		return;
	emit(out, "  %ld of %ld references taken here %s %s", finding->references, finding->taken,
	     finding->references == 1 ? "was" : "were", finding->is_open ? "still out" : "lost");
	if (finding->returned)
		emit(out, "; %ld came back", finding->returned);
	emit(out, "\n");
}

static void list_print(struct output *out, const char *title, const struct detail_list *list,
		       bool with_amounts)
{
	if (!list->count)
		return;
	emit(out, "  %s: ", title);
	for (size_t i = 0; i < MIN(list->count, MAX_LISTED); i++) {
		emit(out, "%s", i ? ", " : "");
		if (with_amounts)
			emit(out, "%ld ", list->items[i].amount);
		emit(out, "%s", list->items[i].name);
	}
	if (list->count > MAX_LISTED)
		emit(out, " and %zu more", list->count - MAX_LISTED);
	emit(out, "\n");
}

static void frames_print(struct output *out, const char *title, const struct detail_list *list,
			 size_t limit)
{
	for (size_t i = 0; i < MIN(list->count, limit) && list->items[i].frame; i++) {
		emit(out, "  %s ", title);
		frame_print(out, list->items[i].frame);
		emit(out, "\n");
	}
}

static void ring_print(struct output *out, const struct detail_list *ring)
{
	for (size_t i = 0; i < MIN(ring->count, MAX_RING_LINKS); i++) {
		const struct detail *link = &ring->items[i];

		emit(out, "  %-5s " BOLD "%s" PLAIN "%s%s -> %s", i ? "" : "ring:", link->name,
		     link->text ? "." : "", link->text, ring->items[(i + 1) % ring->count].name);
		if (link->frame) {
			emit(out, ", taken at ");
			frame_print(out, link->frame);
		}
		emit(out, "\n");
	}
	if (ring->count > MAX_RING_LINKS)
		emit(out, "        and %zu more links\n", ring->count - MAX_RING_LINKS);
}

static void commands_print(struct output *out, const struct detail_list *commands)
{
	for (size_t i = 0; i < MIN(commands->count, MAX_LISTED); i++)
		emit(out, "  %-8s %s\n", i ? "" : "seen in:", commands->items[i].name);
	if (commands->count > MAX_LISTED)
		emit(out, "           and %zu more\n", commands->count - MAX_LISTED);
}

/* A short stack has only the user's own frames, if there are any. */
static void callers_print(struct output *out, const struct verdict *verdict, const char *title,
			  uint32_t stack)
{
	struct stacks *stacks = input_stacks(verdict->input);
	bool is_whole = option_is_set(verdict->input->options, OPTION_STACKS);
	bool has_own = false;
	int room = is_whole ? INT_MAX : SHORT_STACK_FRAMES;

	for (uint32_t at = stack; at && !has_own && !is_whole; at = stack_parent(stacks, at))
		has_own = stack_frame(stacks, at)->is_own && stack_frame(stacks, at)->line;
	for (; stack && room; stack = stack_parent(stacks, stack)) {
		struct stored_frame *frame = stack_frame(stacks, stack);

		if (!is_whole && stacks->nodes.items[stack].is_startup)
			break;
		if (has_own && !(frame->is_own && frame->line))
			continue;
		if (title)
			emit(out, "  %s:\n", take(title));
		frame_line_print(out, frame, 4);
		room--;
	}
}

static void loss_print(struct output *out, const struct verdict *verdict,
		       const struct finding *finding)
{
	const struct detail *loss = finding_detail(finding, DETAIL_LOST);

	if (loss->name)
		emit(out, "  left in %s\n", loss->name);
	if (!loss->stack)
		return;
	emit(out, "  lost near ");
	frame_print(out, stack_frame(input_stacks(verdict->input), loss->stack));
	emit(out, "\n");
}

void finding_print_evidence(struct output *out, const struct verdict *verdict,
			    const struct finding *finding)
{
	balance_print(out, finding);
	loss_print(out, verdict, finding);
	frames_print(out, "the same bug shows at", &finding->details[DETAIL_ALSO], MAX_LISTED);
	frames_print(out, "normally released at", &finding->details[DETAIL_RELEASE], MAX_RELEASES);
	ring_print(out, &finding->details[DETAIL_RING]);
	list_print(out, finding->details[DETAIL_RING].count ? "also keeps alive" : "keeps alive",
		   &finding->details[DETAIL_KEPT], true);
	list_print(out, "still held by global", &finding->details[DETAIL_GLOBAL], false);
	callers_print(out, verdict, "the object died at",
		      finding_detail(finding, DETAIL_DEATH)->stack);
	callers_print(out, verdict, "the fault showed at",
		      finding_detail(finding, DETAIL_FAULT)->stack);
	if (verdict->commands > 1 || verdict->input->paths.count > 1)
		commands_print(out, &finding->details[DETAIL_COMMAND]);
	if (finding->frame)
		emit(out, "  confidence: %s\n", finding->confidence);
	frames_print(out, "the runner-up is", &finding->details[DETAIL_RUNNER_UP], 1);
}

char *finding_next_command(const struct verdict *verdict, const struct finding *finding)
{
	const struct input *input = verdict->input;
	const struct detail *origin = finding_detail(finding, DETAIL_ORIGIN);
	auto_vec string_vec words = { 0 };
	bool has_dash = false;

	vec_for_each(directory, &input->options->values[OPTION_DEBUG_DIR]) {
		vec_push(&words, "--debug-dir");
		vec_push(&words, *directory);
	}
	vec_for_each(path, &input->paths)
		has_dash |= **path == '-';
	if (has_dash)
		vec_push(&words, "--");
	/* Among many traces, one is enough. */
	if (input->paths.count > 1 && !input->has_stored && origin->name) {
		vec_push(&words, input->paths.items[origin->amount - 1]);
		vec_push(&words, origin->name);
	} else {
		vec_append(&words, input->paths.items, input->paths.count);
		vec_push(&words, finding_detail(finding, DETAIL_EXAMPLE)->name ?: "");
	}

	char *command = xstrdup("refcnt-analyze history");

	vec_for_each(word, &words) {
		auto_free char *quoted = shell_quote(*word);

		command = reconcat(command, command, " ", quoted, NULL);
	}
	return command;
}

static void source_print(struct output *out, const struct stored_frame *frame)
{
	auto_free char *line = xstrndup(frame->source, MAX_SOURCE_BYTES);

	for (char *tab = line; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	emit(out, DIM "%7d |" PLAIN " " BOLD "%s" PLAIN "%s\n", frame->line, line,
	     strlen(frame->source) > MAX_SOURCE_BYTES ? "..." : "");
}

static void blamed_stack_print(struct output *out, const struct verdict *verdict,
			       const struct finding *finding)
{
	if (!finding->frame)
		callers_print(out, verdict, "the object was first seen at", finding->stack);
	else if (option_is_set(verdict->input->options, OPTION_STACKS))
		callers_print(out, verdict, "stack", finding->stack);
	else
		callers_print(out, verdict, "called from",
			      stack_parent(input_stacks(verdict->input), finding->owner));
}

void finding_print(struct output *out, const struct verdict *verdict, const struct finding *finding)
{
	auto_free char *headline = finding_headline(finding);
	auto_free char *command = finding_next_command(verdict, finding);
	struct stored_frame *frame = finding->frame;

	if (frame)
		emit(out, BOLD "%s:" PLAIN " ", frame_location(frame));
	emit(out, RED "%s:" PLAIN " " BOLD "%s" PLAIN, finding->kind, headline);
	if (frame && frame->function)
		emit(out, ", in %s", frame->function);
	emit(out, DIM " [finding %ld]" PLAIN "\n", finding->id);
	if (frame && frame->source)
		source_print(out, frame);
	else if (frame && finding->callee)
		emit(out, "  at its call of %s\n", finding->callee);
	if (finding->change && finding->old_references)
		emit(out, YELLOW "  %s:" PLAIN " it was %ld\n", finding->change,
		     finding->old_references);
	else if (finding->change)
		emit(out, YELLOW "  %s" PLAIN "\n", finding->change);
	/* An imbalance has more stacks among its evidence, so its own comes first. */
	if (!finding->is_leak)
		blamed_stack_print(out, verdict, finding);
	finding_print_evidence(out, verdict, finding);
	if (finding->is_leak)
		blamed_stack_print(out, verdict, finding);
	emit(out, DIM "  see:" PLAIN " %s\n", command);
}
