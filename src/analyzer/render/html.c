/*
 * The page is the files of page/, built in with .incbin, around one JSON object that page.js draws.
 * Every list in that object has a limit, so the page stays small however large the trace is.
 */
#include "analyzer/render/html.h"

#include "analyzer/render/finding.h"
#include "analyzer/render/table.h"
#include "analyzer/render/verdict_text.h"
#include "analyzer/stacks/call_tree.h"
#include "common/base/embed.h"
#include "common/binary/sources.h"
#include "common/binary/store.h"

EMBED(page_html, "src/analyzer/render/page/page.html");
EMBED(page_css, "src/analyzer/render/page/page.css");
EMBED(charts_js, "src/analyzer/render/page/charts.js");
EMBED(page_js, "src/analyzer/render/page/page.js");

enum {
	CONTEXT_LINES = 4,
	MAX_LINE_BYTES = 240,
	MAX_STACK_FRAMES = 64,
	MAX_FLAME_DEPTH = 96,
	MAX_FLAME_NODES = 20000,
	MAX_TYPES = 500,
};

/* The saved sources of the module that was last asked for. Most findings lie in the same one. */
struct saved_sources {
	const char *build_id;
	byte_vec archive;
};

static void lines_read(struct saved_sources *sources, const struct stored_frame *frame,
		       uint32_t first, string_vec *lines)
{
	size_t size = 0;

	if (!frame->build_id || !frame->path)
		return;
	if (strcmp(sources->build_id ?: "", frame->build_id) != 0) {
		sources->build_id = frame->build_id;
		sources->archive.count = 0;
		store_read_sources(frame->build_id, &sources->archive);
	}

	const char *text = sources_find(&sources->archive, frame->path, &size);

	for (size_t at = 0, number = 1; at < size && number <= frame->line + CONTEXT_LINES;
	     number++) {
		const char *end = memchr(text + at, '\n', size - at) ?: text + size;
		size_t length = end - (text + at);

		if (number >= first) {
			vec_push(lines, xstrndup(text + at, MIN(length, MAX_LINE_BYTES)));
			(*vec_last(lines))[strcspn(*vec_last(lines), "\r")] = '\0';
		}
		at += length + 1;
	}
}

/* The lines around FRAME's if its file was saved, and otherwise the one line that the database has.
 */
static void source_print(struct output *out, struct saved_sources *sources,
			 const struct stored_frame *frame)
{
	uint32_t first = MAX(frame->line, CONTEXT_LINES + 1) - CONTEXT_LINES;
	string_vec lines = { 0 };

	lines_read(sources, frame, first, &lines);
	if (frame->line - first >= lines.count) {
		string_vec_fini(&lines);
		vec_push(&lines, xstrndup(frame->source, MAX_LINE_BYTES));
		first = frame->line;
	}
	emit(out, "\"line\": %d, \"firstLine\": %d, \"source\": [", frame->line, first);
	vec_for_each(line, &lines)
		emit(out, "%s\"%s\"", line == lines.items ? "" : ", ", *line);
	emit(out, "], ");
	string_vec_fini(&lines);
}

static void finding_print_data(struct output *out, const struct verdict *verdict,
			       const struct finding *finding, struct saved_sources *sources)
{
	auto_free char *headline = finding_headline(finding);
	auto_free char *command = finding_next_command(verdict, finding);
	struct capture evidence, stack;

	finding_print_evidence(capture_open(&evidence), verdict, finding);
	stack_print(capture_open(&stack), input_stacks(verdict->input), finding->stack, 0,
		    MAX_STACK_FRAMES);
	emit(out, "\n{\"id\": %ld, \"kind\": \"%s\", \"headline\": \"%s\", \"example\": \"%s\", ",
	     finding->id, finding->kind, headline, finding_detail(finding, DETAIL_EXAMPLE)->name);
	if (finding->frame)
		emit(out, "\"location\": \"%s\", \"function\": \"%s\", ",
		     frame_location(finding->frame), finding->frame->function);
	if (finding->frame && finding->frame->source)
		source_print(out, sources, finding->frame);
	emit(out, "\"evidence\": \"%s\", \"stack\": \"%s\", \"command\": \"%s\"}",
	     capture_close(&evidence), capture_close(&stack), command);
	free(evidence.text);
	free(stack.text);
}

static bool flame_shows(const struct call_node *node, int64_t least)
{
	return node->flow.outstanding >= least && node->depth <= MAX_FLAME_DEPTH;
}

/* The fewest references that a frame must have, so that not too many frames are drawn. */
static int64_t flame_threshold(const struct call_tree *tree)
{
	for (int64_t least = 1;; least *= 2) {
		size_t count = 0;

		vec_for_each(node, &tree->nodes)
			count += flame_shows(node, least);
		if (count <= MAX_FLAME_NODES)
			return least;
	}
}

/* Depth first: [depth, name, outstanding, at fault]. */
static void flame_print(struct output *out, struct input *input)
{
	auto_call_tree struct call_tree tree = { .by_function = true };

	call_tree_read(&tree, input_stacks(input), &input->database, "page_outstanding");

	int64_t least = flame_threshold(&tree);
	const struct call_flow *all = &tree.nodes.items[0].flow;

	emit(out, ",\n\"flame\": [[0,\"all\",%ld,%ld]", all->outstanding, all->at_fault);
	for (uint32_t id = call_tree_next(&tree, 0, true); id;) {
		const struct call_node *node = &tree.nodes.items[id];

		if (flame_shows(node, least))
			emit(out, ",\n[%d,\"%s\",%ld,%ld]", node->depth, call_node_name(node),
			     node->flow.outstanding, node->flow.at_fault);
		id = call_tree_next(&tree, id, flame_shows(node, least));
	}
	emit(out, "]");
}

static void rows_print(struct output *out, struct database *database, const char *report,
		       int64_t limit)
{
	parameter_set_number(database, ":limit", limit);

	auto_query struct query query = query_open(database, report);

	emit(out, ",\n\"%s\": ", report);
	table_print(out, &query);
}

static void data_print(struct output *out, const struct verdict *verdict)
{
	struct database *database = &verdict->input->database;
	struct saved_sources sources = { 0 };
	struct capture conclusion, notes;

	verdict_print_conclusion(capture_open(&conclusion), verdict);
	verdict_print_notes(capture_open(&notes), verdict);
	emit(out,
	     "{\"version\": \"" REFCNT_VERSION "\", \"status\": %d, \"total\": %ld, "
	     "\"conclusion\": \"%s\", \"notes\": \"%s\",\n\"findings\": [",
	     verdict_status(verdict), verdict->leak_count + verdict->imbalance_count,
	     capture_close(&conclusion), capture_close(&notes));
	free(conclusion.text);
	free(notes.text);
	vec_for_each(finding, &verdict->findings) {
		emit(out, "%s", finding == verdict->findings.items ? "" : ",");
		finding_print_data(out, verdict, finding, &sources);
	}
	vec_fini(&sources.archive);
	emit(out, "]");
	rows_print(out, database, "info_traces", -1);
	rows_print(out, database, "summary", MAX_TYPES);
	rows_print(out, database, "holders", HTML_CHARTED_FINDINGS);
	rows_print(out, database, "page_counts", HTML_CHARTED_FINDINGS);
	rows_print(out, database, "page_timeline", -1);
	flame_print(out, verdict->input);
	emit(out, "}");
}

void html_print(struct output *out, const struct verdict *verdict)
{
	struct output data = { .file = out->file, .syntax = SYNTAX_SCRIPT };

	fprintf(out->file, "%s<style>\n%s</style>\n", page_html, page_css);
	fputs("<script id=\"data\" type=\"application/json\">\n", out->file);
	data_print(&data, verdict);
	fprintf(out->file, "\n</script>\n<script>\n%s%s</script>\n", charts_js, page_js);
}
