/* Stacks merged into a tree of the references that passed through each call. */
#pragma once

#include "analyzer/stacks/stacks.h"
#include "common/base/map.h"

enum {
	CALL_TREE_MAX_INVERTED_DEPTH = 256
};

struct call_flow {
	int64_t taken, released, outstanding, at_fault;
};

struct call_node {
	struct stored_frame *frame; /* NULL for the root, and for what no probe saw */
	struct call_flow flow;	    /* its own and its descendants' */
	int64_t own_outstanding;
	uint32_t parent, first_child, next_sibling; /* siblings are worst first; 0 for none */
	uint32_t depth;
};

/* Node 0 is the root. A parent comes before its children. */
struct call_tree {
	bool is_inverted; /* the root's children are the innermost frames */
	bool by_function; /* the lines of a function are one node */
	VEC(struct call_node) nodes;
};

/* Fills TREE, whose flags are set, from a report with the columns of tree_types.sql. */
void call_tree_read(struct call_tree *tree, struct stacks *stacks, struct database *database,
		    const char *report);

static inline void call_tree_fini(struct call_tree *tree)
{
	vec_fini(&tree->nodes);
}

#define auto_call_tree __attribute__((cleanup(call_tree_fini)))

/* The node after NODE, depth first, leaving out its descendants unless DESCENDS; 0 at the end. */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool descends);

const char *call_node_name(const struct call_node *node);
