/* A tree of nodes of one type, with borrowed parent pointers, interned names and cursors. */
#include "counted.h"

struct atom {
	int refs, code;
};
struct node {
	int refs, count;
	struct atom *tag;
	struct node *parent, *link, **children;
};
struct selection {
	struct node *anchor, *focus;
};

COUNTED(atom);
COUNTED(node);

static struct atom *atoms[7];
static struct node *undo[64];
static int undo_depth;

static void atom_free(struct atom *self)
{
	free(self);
}

static void node_free(struct node *self)
{
	for (int i = 0; i < self->count; i++) {
		self->children[i]->parent = NULL;
		node_put(self->children[i]); /* gives: child */
	}
	atom_put(self->tag);  /* gives: tag renamed */
	node_put(self->link); /* gives: link */
	free(self->children);
	free(self);
}

static struct atom *intern(int code)
{
	if (!atoms[code])
		atoms[code] = atom_new(); /* takes: interned */
	atoms[code]->code = code;
	return atom_get(atoms[code]);
}

static struct node *element(int code)
{
	struct node *node = node_new();

	node->tag = intern(code % 7); /* takes: tag */
	return node;
}

static void append(struct node *parent, struct node *child)
{
	parent->children = realloc(parent->children, (parent->count + 1) * sizeof(void *));
	parent->children[parent->count++] = node_get(child); /* takes: child */
	child->parent = parent;
}

static struct node *build(int depth, int seed)
{
	struct node *root = element(seed);

	for (int i = 0; depth && i < 3; i++) {
		struct node *branch = build(depth - 1, seed * 3 + i); /* takes: branch */

		append(root, branch);
		node_put(branch); /* gives: branch */
	}
	return root;
}

static struct node *nth_child(struct node *node, int n)
{
	return n < node->count ? node_get(node->children[n]) : NULL;
}

static int count_named(struct node *node, int code)
{
	struct atom *wanted = intern(code); /* takes: wanted */
	int found = node->tag == wanted;
	struct node *each;

	for (int i = 0; (each = nth_child(node, i)); i++) { /* takes: each */
		found += count_named(each, code);
		node_put(each); /* gives: each */
	}
	atom_put(wanted); /* gives: wanted */
	return found;
}

static void rename_node(struct node *node, int code)
{
	struct atom *name = intern(code); /* takes: renamed */

	atom_put(node->tag); /* gives: tag renamed */
	node->tag = name;
}

static void cut_last(struct node *parent)
{
	struct node *gone = parent->children[--parent->count];

	gone->parent = NULL;
	undo[undo_depth++] = node_get(gone); /* takes: undo */
	node_put(gone);			     /* gives: child */
}

static void forget_history(void)
{
	while (undo_depth) {
		node_put(undo[--undo_depth]); /* gives: undo */
		undo[undo_depth] = NULL;
	}
}

static void select_range(struct selection *range, struct node *section)
{
	range->anchor = nth_child(section, 0);		       /* takes: anchor */
	range->focus = nth_child(section, section->count - 1); /* takes: focus */
}

static void deselect(struct selection *range)
{
	node_put(range->anchor); /* gives: anchor */
	node_put(range->focus);	 /* gives: focus */
}

static int edit(struct node *top, int step)
{
	struct node *section = nth_child(top, step % 3); /* takes: section */
	struct node *note = element(step);		 /* takes: note */
	struct selection range;

	select_range(&range, section);
	rename_node(range.anchor, step % 7);
	note->link = node_get(range.focus); /* takes: link */
	cut_last(section);
	if (step % 2)
		append(section, note);
	deselect(&range);
	node_put(note);	   /* gives: note */
	node_put(section); /* gives: section */
	return count_named(top, step % 7);
}

int main(void)
{
	int total = 0;

	for (int file = 0; file < 6; file++) {
		struct node *document = build(2, file); /* takes: document */

		for (int step = file; step < file + 4; step++)
			total += edit(document, step);
		if (file % 2)
			forget_history();
		node_put(document); /* gives: document */
	}
	for (int code = 0; code < 7; code++)
		atom_put(atoms[code]); /* gives: interned */
	printf("%d\n", total);
	return 0;
}
