/*
 * traffic_generate SEED: prints a program of random reference traffic across threads and forks.
 * It keeps a ledger of what it did. By the seed, it is correct, leaks, or over-releases.
 */
#include <stdio.h>
#include <stdlib.h>

enum {
	TYPES = 3,
	SLOTS = 3,
	TASKS = 6,
	STEPS = 14,
};

enum bug {
	BUG_NONE,
	BUG_LEAK,
	BUG_OVER_RELEASE,
	BUG_COUNT
};

static const char *const names[TYPES] = { "apple", "berry", "cherry" };

static int below(int limit)
{
	return (int)(lrand48() % limit);
}

static void type_print(int type)
{
	static const char *const counts[] = { "int", "long", "short" };

	printf("COUNTED_TYPE(%s, %d, %s, ", names[type], type, counts[below(3)]);
	printf("%d, ", 1 + below(6));
	printf("%s, ", below(2) ? "ADD_ATOMICALLY" : "ADD_BY_SWAP");
	printf("%s)\n", below(2) ? "INLINED" : "CALLED");
}

static void step_print(enum bug bug)
{
	const char *name = names[below(TYPES)];
	int to = below(SLOTS), from = below(SLOTS), kind = below(13);

	if (kind < 3)
		printf("\t\tREPLACE(%1$s, %1$ss[%2$d], %1$s_new());\n", name, to);
	else if (kind < 7)
		printf("\t\tREPLACE(%1$s, %1$ss[%2$d], %1$s_get(%1$ss[%3$d]));\n", name, to, from);
	else if (kind < 8)
		printf("\t\tREPLACE(%1$s, %1$ss[%2$d], NULL);\n", name, to);
	else if (kind < 12 || bug == BUG_NONE)
		printf("\t\tTRADE(%1$s, %1$ss[%2$d]);\n", name, to);
	else if (bug == BUG_LEAK)
		printf("\t\tif (round %% 7 == 0)\n\t\t\t%1$s_get(%1$ss[%2$d]);\n", name, from);
	else
		printf("\t\tif (round == 1)\n\t\t\tOVER_RELEASE(%s);\n", name);
}

/* A task is lent an apple, and starts only tasks that come before it. */
static void task_print(int task, enum bug bug)
{
	printf("static void *task_%d(void *lent)\n{\n", task);
	for (int type = 0; type < TYPES; type++)
		printf("\tstruct %1$s *%1$ss[%2$d] = { 0 };\n", names[type], SLOTS);
	printf("\tapples[0] = apple_get(lent);\n");
	for (int i = 0; task && i < 2; i++)
		printf("\tpthread_t thread_%d = thread_start(task_%d, lent);\n", i, below(task));
	printf("\tfor (int round = 0; round < %d; round++) {\n", 2 + below(200));
	for (int step = 0; step < STEPS; step++)
		step_print(bug);
	printf("\t}\n");
	if (task && below(2))
		printf("\tin_child(task_%d, apples[1]);\n", below(task));
	if (task)
		printf("\tpthread_join(thread_0, NULL);\n\tpthread_join(thread_1, NULL);\n");
	for (int type = 0; type < TYPES; type++) {
		for (int slot = 0; slot < SLOTS; slot++)
			printf("\tREPLACE(%1$s, %1$ss[%2$d], NULL);\n", names[type], slot);
		printf("\t%1$s_put(TRADE(%1$s, %1$ss[0]));\n", names[type]);
	}
	printf("\treturn NULL;\n}\n");
}

int main(int argc, char **argv)
{
	long seed = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	srand48(seed);
	printf("#include \"traffic.h\"\n");
	for (int type = 0; type < TYPES; type++)
		type_print(type);
	for (int task = 0; task < TASKS; task++)
		task_print(task, (enum bug)(seed % BUG_COUNT));
	printf("int main(void)\n{\n\tstruct apple *first = apple_new();\n");
	printf("\ttask_%d(first);\n\tapple_put(first);\n}\n", TASKS - 1);
	return 0;
}
