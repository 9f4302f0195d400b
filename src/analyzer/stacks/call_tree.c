/*
 * A report gives each stack with the references that it took and released. Here stacks that start
 * alike are merged, and each node gets the sum of what lies below it:
 *
 *   main > sell > order_new   +3            main  +1
 *   main > sell > order_put   -3     =>       sell  0       order_new +3, order_put -3
 *   main > audit > order_get  +1              audit  +1     order_get +1
 *
 * An inverted tree reads each stack from its other end. The C library's frames above main are left
 * out of both.
 */
#include "analyzer/stacks/call_tree.h"

struct builder {
	struct call_tree *tree;
	struct stacks *stacks;
	struct map children; /* by the parent and the frame's name */
	uint32_t *node_of;   /* by stack id, in a tree that is not inverted */
	u32_vec path;
};

const char *call_node_name(const struct call_node *node)
{
	return node->frame ? frame_name(node->frame) : "(unseen)";
}

static uint32_t child_findnew(struct builder *builder, uint32_t parent, struct stored_frame *frame)
{
	struct call_tree *tree = builder->tree;
	struct call_node node = { .frame = frame,
				  .parent = parent,
				  .depth = tree->nodes.items[parent].depth + 1 };
	uint64_t key = hash_string(call_node_name(&node), parent);

	if (frame && !tree->by_function)
		key = hash_string(frame_location(frame), key);

	struct map_entry *entry = map_findnew(&builder->children, key);

	if (!entry->value) {
		entry->value = tree->nodes.count;
		vec_push(&tree->nodes, node);
	}
	return entry->value;
}

static bool stack_is_startup(const struct builder *builder, uint32_t stack)
{
	return builder->stacks->nodes.items[stack].is_startup;
}

static uint32_t leaf_upright(struct builder *builder, uint32_t stack)
{
	for (; !stack_is_startup(builder, stack) && !builder->node_of[stack];
	     stack = stack_parent(builder->stacks, stack))
		vec_push(&builder->path, stack);

	uint32_t node = builder->node_of[stack];

	while (builder->path.count) {
		stack = builder->path.items[--builder->path.count];
		node = child_findnew(builder, node, stack_frame(builder->stacks, stack));
		builder->node_of[stack] = node;
	}
	return node;
}

static uint32_t leaf_inverted(struct builder *builder, uint32_t stack)
{
	uint32_t node = 0;

	for (int depth = 0;
	     !stack_is_startup(builder, stack) && depth < CALL_TREE_MAX_INVERTED_DEPTH;
	     depth++, stack = stack_parent(builder->stacks, stack))
		node = child_findnew(builder, node, stack_frame(builder->stacks, stack));
	return node;
}

static uint32_t leaf_findnew(struct builder *builder, uint32_t stack)
{
	if (stack_is_startup(builder, stack))
		return child_findnew(builder, 0,
				     stack ? stack_frame(builder->stacks, stack) : NULL);
	return builder->tree->is_inverted ? leaf_inverted(builder, stack)
					  : leaf_upright(builder, stack);
}

static void flow_add(struct call_flow *sum, const struct call_flow *flow)
{
	sum->taken += flow->taken;
	sum->released += flow->released;
	sum->outstanding += flow->outstanding;
	sum->at_fault += flow->at_fault;
}

static int node_compare(const void *left, const void *right)
{
	const struct call_node *a = *(struct call_node *const *)left;
	const struct call_node *b = *(struct call_node *const *)right;

	return compare(a->parent, b->parent) ?: compare(b->flow.at_fault, a->flow.at_fault) ?:
	       compare(b->flow.outstanding, a->flow.outstanding) ?:
	       compare(b->flow.taken - b->flow.released, a->flow.taken - a->flow.released) ?:
	       compare(a, b);
}

static void nodes_link(struct call_tree *tree)
{
	struct call_node *nodes = tree->nodes.items;
	auto_vec VEC(struct call_node *) order = { 0 };

	for (size_t id = tree->nodes.count - 1; id; id--) {
		flow_add(&nodes[nodes[id].parent].flow, &nodes[id].flow);
		vec_push(&order, &nodes[id]);
	}
	vec_sort(&order, node_compare);
	while (order.count) {
		struct call_node *node = order.items[--order.count];

		node->next_sibling = nodes[node->parent].first_child;
		nodes[node->parent].first_child = node - nodes;
	}
}

void call_tree_read(struct call_tree *tree, struct stacks *stacks, struct database *database,
		    const char *report)
{
	auto_free uint32_t *node_of = XCNEWVEC(uint32_t, stacks->nodes.count);
	struct builder builder = { .tree = tree, .stacks = stacks, .node_of = node_of };
	auto_query struct query query = query_open(database, report);

	vec_resize(&tree->nodes, 1);
	while (query_next(&query)) {
		struct call_flow flow = { query_number(&query, "taken"),
					  query_number(&query, "released"),
					  query_number(&query, "outstanding"),
					  query_number(&query, "at_fault") };
		uint32_t leaf = leaf_findnew(
			&builder, stack_checked(stacks, query_number(&query, "stack_id")));

		flow_add(&tree->nodes.items[leaf].flow, &flow);
		tree->nodes.items[leaf].own_outstanding += flow.outstanding;
	}
	map_fini(&builder.children);
	vec_fini(&builder.path);
	nodes_link(tree);
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool descends)
{
	const struct call_node *nodes = tree->nodes.items;

	if (descends && nodes[node].first_child)
		return nodes[node].first_child;
	while (node && !nodes[node].next_sibling)
		node = nodes[node].parent;
	return nodes[node].next_sibling;
}
