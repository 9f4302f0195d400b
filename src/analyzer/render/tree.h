/* A call tree in each format. A branch is balanced if all its references pair up without fault. */
#pragma once

#include "analyzer/render/emit.h"
#include "analyzer/stacks/call_tree.h"

/* Unless UNFOLDS, a balanced branch is one line, and those that net to nothing share one. */
void tree_print_text(struct output *out, const struct call_tree *tree, bool unfolds);
void tree_print_json(struct output *out, const struct call_tree *tree, bool unfolds);
/* A line per stack with its outstanding references, as flamegraph.pl and speedscope read. */
void tree_print_folded(struct output *out, const struct call_tree *tree);
