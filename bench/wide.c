/*
 * Workloads that are hard in one way each, for timing the recorder. Each makes about N events.
 *
 *   wide macros N      gets and puts are macros in the middle of a function
 *   wide shared N      two threads work on the same objects
 *   wide deep N        under a recursion that is 1,000 frames deep
 *   wide stacks N      each pair of events has a stack of its own
 *   wide live N        a quarter as many objects are alive at once
 *   wide processes N   N programs run, one after another, with ten events each
 *
 * With -DANNOTATE, refcnt.h reports the events, and -DUNWIND takes only libunwind's stack at each.
 */
#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#ifndef ANNOTATE
#define REFCNT_DISABLE
#endif
#include "refcnt.h"

#ifdef UNWIND
void hook(int op, void *object, int count);
#else
#define hook(op, object, count) ((void)0)
#endif

#define OPAQUE __attribute__((noipa)) static

enum {
	POOL = 4096,
	DEEP = 1000,
};

struct node {
	long value;
	int refs;
};

#define RETAIN(it)                                                    \
	do {                                                          \
		hook('g', it, 0);                                     \
		REFCNT_GET(node, it);                                 \
		__atomic_add_fetch(&(it)->refs, 1, __ATOMIC_RELAXED); \
	} while (0)

#define RELEASE(it)                                                        \
	do {                                                               \
		hook('p', it, 0);                                          \
		REFCNT_PUT(node, it);                                      \
		if (!__atomic_sub_fetch(&(it)->refs, 1, __ATOMIC_ACQ_REL)) \
			free(it);                                          \
	} while (0)

static struct node **pool;
static long pool_size = POOL, events;
static volatile long sink;

OPAQUE struct node *node_new(long value)
{
	struct node *node = malloc(sizeof(*node));

	*node = (struct node){ value, 1 };
	hook('n', node, 1);
	REFCNT_NEW(node, node);
	return node;
}

OPAQUE void *visit(void *pairs)
{
	static __thread unsigned long random = 1;

	for (long left = *(long *)pairs; left > 0; left--) {
		random = random * 6364136223846793005 + 1442695040888963407;

		struct node *node = pool[(random >> 33) % pool_size];

		RETAIN(node);
		sink = node->value;
		RELEASE(node);
	}
	return NULL;
}

OPAQUE void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	if (depth < DEEP / 10)
		visit(&(long){ events / 2 / (DEEP / 10) });
	sink++;
}

/* The bits of PATH choose between two call sites at each level. */
OPAQUE void branch(long path)
{
	if (path == 1) {
		visit(&(long){ 1 });
	} else if (path & 1) {
		branch(path >> 1);
		sink++;
	} else {
		branch(path >> 1);
		sink--;
	}
}

static void programs_run(char *self)
{
	for (long i = 0; i < events; i++) {
		pid_t pid;

		if (posix_spawn(&pid, self, NULL, NULL, (char *[]){ self, "live", "10", NULL },
				NULL))
			abort();
		waitpid(pid, NULL, 0);
	}
}

static void share(void)
{
	pthread_t other;

	pthread_create(&other, NULL, visit, &(long){ events / 4 });
	visit(&(long){ events / 4 });
	pthread_join(other, NULL);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	events = strtol(argv[2], NULL, 10);
	if (!strcmp(argv[1], "processes")) {
		programs_run(argv[0]);
		return 0;
	}
	if (!strcmp(argv[1], "live"))
		pool_size = events / 4 + 1;
	pool = calloc(pool_size, sizeof(struct node *));
	for (long i = 0; i < pool_size; i++)
		pool[i] = node_new(i);
	if (!strcmp(argv[1], "shared"))
		share();
	else if (!strcmp(argv[1], "deep"))
		descend(DEEP);
	else if (!strcmp(argv[1], "stacks"))
		for (long path = events / 2; path < events; path++)
			branch(path);
	else
		visit(&(long){ pool_size == POOL ? events / 2 : events / 4 });
	for (long i = 0; i < pool_size; i++)
		RELEASE(pool[i]);
	free(pool);
	return 0;
}
