/*
 * Traces that are large in one way each, for timing blame.
 *
 *   scale hot N      one object with N events
 *   scale leaked N   N leaked objects, in chains of 100 of which only the head is lost
 *   scale stacks N   one object, taken and released under N distinct stacks
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPAQUE __attribute__((noinline)) static

struct item {
	int refs;
	struct item *next;
};

static volatile int calls;

OPAQUE struct item *item_new(void)
{
	struct item *item = calloc(1, sizeof(*item));

	item->refs = 1;
	return item;
}

OPAQUE struct item *item_get(struct item *item)
{
	item->refs++;
	return item;
}

OPAQUE void item_put(struct item *item)
{
	if (!--item->refs)
		free(item);
}

OPAQUE void use(struct item *item, long turn)
{
	struct item *outer = item_get(item);
	struct item *inner = item_get(item); /* FAULT */

	if (turn % 1000 != 999)
		item_put(inner);
	item_put(outer);
	calls++;
}

/* Spells PATH in binary, as calls from two lines. */
OPAQUE void descend(struct item *item, long path, long turn)
{
	if (path <= 1) {
		use(item, turn);
	} else if (path % 2) {
		descend(item, path / 2, turn);
		calls++;
	} else {
		descend(item, path / 2, turn);
		calls--;
	}
}

OPAQUE void lose_chain(void)
{
	struct item *head = item_new(); /* FAULT */
	struct item *last = head;

	for (int i = 1; i < 100; i++) {
		struct item *link = item_new();

		last->next = item_get(link);
		item_put(link);
		last = link;
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return fputs("usage: scale hot|leaked|stacks N\n", stderr), 2;

	struct item *shared = item_new();
	long size = atol(argv[2]);

	for (long i = 0; !strcmp(argv[1], "hot") && i < size / 4; i++)
		use(shared, i);
	for (long i = 0; !strcmp(argv[1], "leaked") && i < size / 100; i++)
		lose_chain();
	for (long i = 0; !strcmp(argv[1], "stacks") && i < size / 4; i++)
		descend(shared, size + i, i);
	item_put(shared);
	return 0;
}
