/* holders prints the rows of holders.sql, or draws them as a graph for Graphviz. */
#include "analyzer/command/command.h"

enum {
	DRAWN_FINDINGS = 20
};

/* A name is unique only within its finding, so a node's id has both and its label the name. */
static void node_print(struct output *out, int64_t finding, const char *name, const char *kind)
{
	emit(out, "    \"%ld %s\" [label=\"%s\"", finding, name, name);
	if (!strcmp(kind, "line"))
		emit(out, ", fillcolor=\"#fde2e0\", color=\"#c5221f\"");
	else if (!strcmp(kind, "global"))
		emit(out, ", shape=cylinder, fillcolor=\"#fef3d0\"");
	emit(out, "];\n");
}

static void edge_print(struct output *out, const struct query *edge)
{
	int64_t finding = query_number(edge, "finding"), refs = query_number(edge, "refs");
	const char *kind = query_text(edge, "kind"), *member = query_text(edge, "member");

	node_print(out, finding, query_text(edge, "holder"), kind);
	node_print(out, finding, query_text(edge, "object"), "object");
	emit(out, "    \"%ld %s\" -> \"%ld %s\" [label=\"%s", finding, query_text(edge, "holder"),
	     finding, query_text(edge, "object"), strcmp(kind, "line") ? member : "lost");
	if (refs > 1)
		emit(out, " ×%ld", refs);
	emit(out, strcmp(kind, "global") ? "\"];\n" : "\", style=dashed];\n");
}

static void graph_print(struct database *database, struct output *out)
{
	auto_query struct query query = query_open(database, "holders");
	int64_t finding = 0;

	emit(out, "digraph holders {\n  rankdir=LR;\n  fontname=\"sans-serif\";\n"
		  "  node [shape=box, style=\"rounded,filled\", fillcolor=\"#eef2f8\", "
		  "fontname=\"sans-serif\"];\n  edge [fontname=\"sans-serif\", fontsize=11];\n");
	while (query_next(&query)) {
		if (query_number(&query, "finding") != finding) {
			emit(out, finding ? "  }\n" : "");
			finding = query_number(&query, "finding");
			emit(out, "  subgraph cluster_%ld {\n    label=\"finding %ld\";\n", finding,
			     finding);
		}
		edge_print(out, &query);
	}
	emit(out, finding ? "  }\n}\n" : "}\n");
}

static enum status holders_run(const struct options *options, struct output *out)
{
	auto_input struct input input = { 0 };
	bool is_drawn = options->format == FORMAT_DOT;

	if (input_open_operands(&input, options, NEED_VERDICT) || command_choose_finding(&input))
		return STATUS_ERROR;
	parameter_set_number(&input.database, ":limit",
			     is_drawn && options->limit < 0 ? DRAWN_FINDINGS
							    : command_limit(options, -1));
	if (is_drawn)
		graph_print(&input.database, out);
	else
		command_print_table(&input, out, "holders");
	return command_finish(&input);
}

const struct command holders_command = {
	.name = "holders",
	.operands = "[TRACE]...",
	.summary = "who holds whom among the leaked objects",
	.details = "Prints, for each leak or cycle, which line, global or object holds which\n"
		   "object. The dot format is for Graphviz, and draws the 20 worst findings.",
	.formats = TABLE_FORMATS | BIT(FORMAT_DOT),
	.options = COMMON_OPTIONS | FINDING_OPTIONS | BIT(OPTION_FINDING) | BIT(OPTION_LIMIT),
	.run = holders_run,
};
