/* A routing table of hash chains, with copy-on-write snapshots, cursors and error paths by goto. */
#include "counted.h"

struct link {
	int refs, index;
};
struct route {
	int refs, key;
	struct link *via;
};
struct table {
	int refs, size;
	struct route **routes;
};
struct cursor {
	struct table *table;
	int at;
};
struct chain {
	struct chain *next;
	void *value;
	int key;
};

COUNTED(link);
COUNTED(route);
COUNTED(table);

static struct chain *links;
static struct table *published;
static __thread struct route *last_hit;

static void link_free(struct link *self)
{
	free(self);
}

static void route_free(struct route *self)
{
	link_put(self->via); /* gives: via */
	free(self);
}

static void table_free(struct table *self)
{
	while (self->size--)
		route_put(self->routes[self->size]); /* gives: added copied */
	free(self->routes);
	free(self);
}

static void chain_insert(struct chain **head, int key, void *value)
{
	struct chain *cell = malloc(sizeof(*cell));

	*cell = (struct chain){ *head, value, key };
	*head = cell;
}

static void *chain_take(struct chain **head)
{
	struct chain *cell = *head;
	void *value = cell->value;

	*head = cell->next;
	free(cell);
	return value;
}

static struct link *link_by_index(int index)
{
	struct link *found = NULL;

	for (struct chain *cell = links; cell; cell = cell->next)
		if (cell->key == index)
			found = link_get(cell->value);
	return found;
}

static struct table *snapshot(void)
{
	return table_get(published);
}

static struct table *table_copy(struct table *from, int without)
{
	struct table *copy = table_new();

	copy->routes = calloc(from->size + 1, sizeof(void *));
	for (int i = 0; i < from->size; i++)
		if (from->routes[i]->key != without)
			copy->routes[copy->size++] = route_get(from->routes[i]); /* takes: copied */
	return copy;
}

static int add_route(int key, int index)
{
	struct link *gateway = link_by_index(index); /* takes: gateway */
	struct route *route = route_new();	     /* takes: added */
	struct table *base, *next;
	int error = -1;

	if (!gateway)
		goto drop_route;
	route->key = key;
	route->via = link_get(gateway); /* takes: via */
	base = snapshot();		/* takes: base */
	next = table_copy(base, key);	/* takes: published */
	next->routes[next->size++] = route;
	table_put(published); /* gives: published first */
	published = next;
	table_put(base); /* gives: base */
	route = NULL;
	error = 0;
drop_route:
	route_put(route);  /* gives: added */
	link_put(gateway); /* gives: gateway */
	return error;
}

static void cursor_begin(struct cursor *cursor)
{
	cursor->table = snapshot(); /* takes: walking */
	cursor->at = 0;
}

static int cursor_next(struct cursor *cursor, struct route **route)
{
	if (cursor->at == cursor->table->size)
		return 0;
	*route = route_get(cursor->table->routes[cursor->at++]);
	return 1;
}

static void cursor_end(struct cursor *cursor)
{
	table_put(cursor->table); /* gives: walking */
}

static struct route *best_match(int key)
{
	struct route *candidate, *best = NULL;
	struct cursor cursor;

	cursor_begin(&cursor);
	while (!best && cursor_next(&cursor, &candidate)) { /* takes: candidate */
		if (candidate->key == key)
			best = route_get(candidate);
		route_put(candidate); /* gives: candidate */
	}
	cursor_end(&cursor);
	return best;
}

static int forward(int key)
{
	struct route *hit = best_match(key); /* takes: hit */
	struct link *out;
	int index;

	if (!hit)
		return -1;
	out = link_get(hit->via); /* takes: out */
	if (key % 2) {
		route_put(last_hit);	   /* gives: memo */
		last_hit = route_get(hit); /* takes: memo */
	}
	route_put(hit); /* gives: hit */
	index = out->index;
	link_put(out); /* gives: out */
	return index;
}

int main(void)
{
	int total = 0;

	published = table_new(); /* takes: first */
	for (int index = 0; index < 4; index++)
		chain_insert(&links, index, link_new()); /* takes: listed */
	for (int n = 0; n < 60; n++)
		total += add_route(n % 7, n % 5) + forward(n % 9) + forward(n % 4);
	route_put(last_hit);  /* gives: memo */
	table_put(published); /* gives: published first */
	while (links)
		link_put(chain_take(&links)); /* gives: listed */
	printf("%d\n", total);
	return 0;
}
