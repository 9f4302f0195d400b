/*
 * The text form indents only where the tree forks, so that a deep chain of calls stays flat:
 *
 *   main
 *   play
 *   ├─ sell
 *   │  audit
 *   └─ 2 balanced branches
 *
 * It is drawn from an explicit stack of lines, since a call tree can be deeper than our own stack.
 */
#include "analyzer/render/tree.h"

#include "analyzer/render/finding.h"

enum {
	MAX_INDENT_LEVELS = 32
};

static bool node_is_balanced(const struct call_node *node)
{
	return !node->flow.outstanding && !node->flow.at_fault;
}

static bool node_nets_nothing(const struct call_node *node)
{
	return node_is_balanced(node) && node->flow.taken == node->flow.released;
}

/* How a node is drawn. An only child continues its parent's column, so that chains stay flat. */
struct branch {
	uint32_t rails; /* bit N: a line passes down level N, to a later sibling */
	uint32_t level;
	bool forks, is_last;
};

static void prefix_print(struct output *out, const struct branch *branch)
{
	uint32_t levels = MIN(branch->level, MAX_INDENT_LEVELS);

	for (uint32_t level = 0; level + branch->forks < levels; level++)
		emit(out, branch->rails >> level & 1 ? "│  " : "   ");
	if (branch->forks)
		emit(out, branch->is_last ? "└─ " : "├─ ");
}

static struct branch branch_below(const struct branch *parent, bool forks, bool is_last)
{
	struct branch branch = { parent->rails, parent->level + forks, forks, is_last };

	if (forks && !is_last && parent->level < MAX_INDENT_LEVELS)
		branch.rails |= 1u << parent->level;
	return branch;
}

static void flow_print(struct output *out, const struct call_flow *flow)
{
	emit(out, flow->at_fault ? RED "%+8ld" PLAIN : "%+8ld", flow->taken - flow->released);
	emit(out, " %9ld %9ld %11ld  ", flow->taken, flow->released, flow->outstanding);
}

/* One line of output: a node, or the sum of those siblings whose gets and puts cancel out. */
struct line {
	uint32_t node;	 /* 0 for the sum of such children */
	uint32_t folded; /* how many they are */
	struct call_flow flow;
	struct branch branch;
};

typedef VEC(struct line) line_vec;

/* PENDING is a stack, so the children go on it in reverse. */
static void children_push(line_vec *pending, const struct call_tree *tree,
			  const struct line *parent, bool unfolds)
{
	const struct call_node *nodes = tree->nodes.items;
	auto_vec line_vec lines = { 0 };
	struct line rest = { 0 };

	for (uint32_t id = nodes[parent->node].first_child; id; id = nodes[id].next_sibling) {
		if (unfolds || !node_nets_nothing(&nodes[id])) {
			vec_push(&lines, (struct line){ .node = id, .flow = nodes[id].flow });
			continue;
		}
		rest.folded++;
		rest.flow.taken += nodes[id].flow.taken;
		rest.flow.released += nodes[id].flow.released;
	}
	if (rest.folded)
		vec_push(&lines, rest);
	for (size_t i = lines.count; i--;) {
		lines.items[i].branch =
			branch_below(&parent->branch, lines.count > 1, i + 1 == lines.count);
		vec_push(pending, lines.items[i]);
	}
}

static void node_print(struct output *out, const struct call_tree *tree,
		       const struct call_node *node, bool is_folded)
{
	if (node->frame)
		frame_print(out, node->frame);
	else
		emit(out, "%s", call_node_name(node));
	if (is_folded && node->first_child)
		emit(out, DIM " ..." PLAIN);
	if (node->flow.at_fault && (tree->is_inverted ? node->depth == 1 : !node->first_child))
		emit(out, "  " RED "<- %ld at fault" PLAIN, node->flow.at_fault);
}

void tree_print_text(struct output *out, const struct call_tree *tree, bool unfolds)
{
	auto_vec line_vec pending = { 0 };

	emit(out, BOLD "     net     taken  released outstanding  %s" PLAIN "\n",
	     tree->is_inverted ? "call, then its callers" : "call, then its callees");
	flow_print(out, &tree->nodes.items[0].flow);
	emit(out, "all\n");
	children_push(&pending, tree, &(struct line){ 0 }, unfolds);
	while (pending.count) {
		struct line line = pending.items[--pending.count];
		const struct call_node *node = &tree->nodes.items[line.node];
		bool is_folded = !unfolds && node_is_balanced(node);

		flow_print(out, &line.flow);
		prefix_print(out, &line.branch);
		if (line.folded)
			emit(out, DIM "%d balanced branch%s" PLAIN, line.folded,
			     line.folded == 1 ? "" : "es");
		else
			node_print(out, tree, node, is_folded);
		emit(out, "\n");
		if (!line.folded && !is_folded)
			children_push(&pending, tree, &line, unfolds);
	}
}

/* A flat list, since parsers limit nesting and stacks can be very deep. */
void tree_print_json(struct output *out, const struct call_tree *tree, bool unfolds)
{
	uint32_t id = 0;

	emit(out, "{\"format\": 1, \"inverted\": %s, \"nodes\": [",
	     tree->is_inverted ? "true" : "false");
	do {
		const struct call_node *node = &tree->nodes.items[id];
		const struct call_flow *flow = &node->flow;

		if (id)
			emit(out, ",\n {\"id\": %d, \"parent\": %d, ", id, node->parent);
		else
			emit(out, "\n {\"id\": 0, \"parent\": null, ");
		emit(out,
		     "\"depth\": %d, \"net\": %ld, \"taken\": %ld, \"released\": %ld, "
		     "\"outstanding\": %ld, \"at_fault\": %ld, \"frame\": ",
		     node->depth, flow->taken - flow->released, flow->taken, flow->released,
		     flow->outstanding, flow->at_fault);
		frame_print_json(out, node->frame);
		emit(out, "}");
		id = call_tree_next(tree, id, unfolds || !id || !node_is_balanced(node));
	} while (id);
	emit(out, "]}\n");
}

void tree_print_folded(struct output *out, const struct call_tree *tree)
{
	auto_vec VEC(const char *) path = { 0 };

	for (uint32_t id = call_tree_next(tree, 0, true); id;) {
		const struct call_node *node = &tree->nodes.items[id];

		path.count = MIN(path.count, node->depth - 1);
		vec_push(&path, call_node_name(node));
		if (node->own_outstanding) {
			vec_for_each(name, &path)
				emit(out, name == path.items ? "%s" : ";%s", *name);
			emit(out, " %ld\n", node->own_outstanding);
		}
		id = call_tree_next(tree, id, node->flow.outstanding);
	}
}
