/* churn - a reference-counting workload for benchmarking tracers.
 *
 *   gcc -g -O2 -pthread churn.c -o churn
 *   churn EVENTS [DEPTH [THREADS [LEAK_EVERY]]]
 *
 * Makes about EVENTS new/get/put/delete calls on about 10,000 live objects,
 * ten calls in an average life, from a few thousand distinct stacks of about
 * DEPTH frames.  Every LEAK_EVERY-th object gets one reference too many.
 * Threads share no objects, so the counts printed depend only on the arguments.
 *
 *   -DMALLOC_EVENTS  each get mallocs and each put frees, for heap profilers
 *   -DITEM_HOOK=f    call f(op, object, count after op) on every event
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define NOIPA __attribute__((noipa))

#ifndef HAVE_ITEM /* gchurn.c brings its own objects */
#ifdef ITEM_HOOK
void ITEM_HOOK(int op, void *object, int count);
#else
#define ITEM_HOOK(op, object, count) ((void)0)
#endif

struct item {
	int refs;
	void **tokens;
};

NOIPA struct item *item_new(void)
{
	struct item *it = malloc(sizeof *it);
	if (!it)
		abort();
	*it = (struct item){ .refs = 1 };
	ITEM_HOOK('n', it, 1);
	return it;
}

NOIPA void item_delete(struct item *it)
{
	ITEM_HOOK('d', it, 0);
	free(it);
}

NOIPA struct item *item_get(struct item *it)
{
#ifdef MALLOC_EVENTS
	void **token = malloc(sizeof *token);
	*token = it->tokens;
	it->tokens = token;
#endif
	__atomic_add_fetch(&it->refs, 1, __ATOMIC_RELAXED);
	ITEM_HOOK('g', it, it->refs);
	return it;
}

NOIPA void item_put(struct item *it)
{
#ifdef MALLOC_EVENTS
	void **token = it->tokens;
	if (token) { /* the last put frees the item instead */
		it->tokens = *token;
		free(token);
	}
#endif
	int refs = __atomic_sub_fetch(&it->refs, 1, __ATOMIC_ACQ_REL);
	ITEM_HOOK('p', it, refs);
	if (refs == 0)
		item_delete(it);
}
#endif

enum {
	SLOTS = 11250, /* a slot is full 8/9 of the time: 10,000 live objects */
	BATCH = 64,    /* operations in a row under the same outer frames */
	ROUTES = 16,   /* distinct outer stacks */
	INNER = 3,     /* frames drawn afresh for each operation, 4 ways each */
	FIXED = 7,     /* item_*, operate, batch, work and what started work */
	MAX_THREADS = 64,
};

struct slot {
	struct item *item;
	short held, gets_left, leaks;
};

struct worker {
	_Alignas(64) uint64_t rng;
	uint64_t route; /* picks the outer functions, three bits a frame */
	struct slot *slots;
	long nslots, news, gets, puts, deletes, leaked;
	pthread_t thread;
};

static long events, depth = 16, threads = 1, leak_every;

static uint32_t draw(struct worker *w, uint32_t bound)
{
	w->rng = w->rng * 6364136223846793005u + 1442695040888963407u;
	return (w->rng >> 32) * bound >> 32;
}

static inline __attribute__((always_inline)) void release(struct worker *w, struct slot *s)
{
	item_put(s->item);
	w->puts++;
	if (--s->held == 0) {
		w->leaked += s->leaks;
		w->deletes += !s->leaks;
		s->item = NULL;
	}
}

/* Moves one random object a step through its life: new, 2-5 gets, the puts. */
static NOIPA void operate(struct worker *w)
{
	struct slot *s = &w->slots[draw(w, w->nslots)];

	if (!s->item) {
		*s = (struct slot){ item_new(), 1, 2 + draw(w, 4), 0 };
		w->news++;
		if (leak_every && w->news % leak_every == 0) {
			item_get(s->item); /* THE BUG: nobody puts this one */
			w->gets++;
			s->leaks = 1;
		}
	} else if (s->gets_left && (s->held == 1 || draw(w, 2))) {
		item_get(s->item);
		w->gets++;
		s->held++;
		s->gets_left--;
	} else {
		release(w, s);
	}
}

/* The walk.  `pad` gives each function its own frame size and, being read
 * after the call, keeps the compiler from turning that call into a jump. */
typedef void step_fn(struct worker *w, int left);
static step_fn *const inner[8], *const outer[8];

static NOIPA void batch(struct worker *w)
{
	for (int i = 0; i < BATCH; i++)
		inner[draw(w, 4)](w, INNER - 1);
}

#define STEP(name, n, next, last)                             \
	static NOIPA void name##n(struct worker *w, int left) \
	{                                                     \
		volatile char pad[16 * n + 1];                \
		pad[0] = 0;                                   \
		if (left > 0)                                 \
			name[next](w, left - 1);              \
		else                                          \
			last(w);                              \
		(void)pad[0];                                 \
	}
#define STEPS(n)                                           \
	STEP(inner, n, left % 2 * 4 + draw(w, 4), operate) \
	STEP(outer, n, w->route >> left % 21 * 3 & 7, batch)
/* clang-format off */
STEPS(0) STEPS(1) STEPS(2) STEPS(3) STEPS(4) STEPS(5) STEPS(6) STEPS(7)
static step_fn *const inner[8] = { inner0, inner1, inner2, inner3, inner4, inner5, inner6, inner7 };
/* clang-format on */
static step_fn *const outer[8] = { outer0, outer1, outer2, outer3, outer4, outer5, outer6, outer7 };

static NOIPA void *work(void *arg)
{
	struct worker *w = arg;

	while (w->news + w->gets + w->puts + w->deletes < events / threads) {
		w->route = (draw(w, ROUTES) + 1) * 0x9e3779b97f4a7c15u;
		outer[w->route & 7](w, depth - FIXED - INNER - 1);
	}
	for (long i = 0; i < w->nslots; i++) /* let go of what is still held */
		while (w->slots[i].item)
			release(w, &w->slots[i]);
	return NULL;
}

int main(int argc, char **argv)
{
	static struct worker workers[MAX_THREADS], sum;
	long *args[] = { &events, &depth, &threads, &leak_every };

	for (int i = 1; i < argc && i <= 4; i++)
		*args[i - 1] = atol(argv[i]);
	if (argc < 2 || argc > 5 || threads < 1 || threads > MAX_THREADS) {
		fprintf(stderr, "usage: %s EVENTS [DEPTH [THREADS [LEAK_EVERY]]]\n", argv[0]);
		return 2;
	}
	for (long i = threads - 1; i >= 0; i--) { /* worker 0 is the main thread */
		struct worker *w = &workers[i];
		*w = (struct worker){ .rng = 42 + i, .nslots = SLOTS / threads };
		w->slots = calloc(w->nslots, sizeof *w->slots);
		if (!w->slots || (i && pthread_create(&w->thread, NULL, work, w)))
			abort();
	}
	work(&workers[0]);
	for (struct worker *w = workers; w < workers + threads; w++) {
		if (w != workers)
			pthread_join(w->thread, NULL);
		sum.news += w->news, sum.gets += w->gets, sum.puts += w->puts;
		sum.deletes += w->deletes, sum.leaked += w->leaked;
		free(w->slots);
	}
	printf("events=%ld new=%ld get=%ld put=%ld delete=%ld leaked=%ld\n",
	       sum.news + sum.gets + sum.puts + sum.deletes, sum.news, sum.gets, sum.puts,
	       sum.deletes, sum.leaked);
	return 0;
}
