/* A telephone exchange: a generic container with iterators and callbacks, timers, and workers. */
#include <pthread.h>

#include "counted.h"

struct peer {
	int refs, id, pings;
};
struct call {
	int refs, id;
	struct peer *caller, *callee;
};
struct job {
	void (*run)(void *data);
	void *data;
	struct job *next;
};
struct cursor {
	int at;
};

COUNTED(peer);
COUNTED(call);

static struct peer *registry[8];
static struct call *active[5];
static struct job *jobs, *timers;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int billed;

static void peer_free(struct peer *self)
{
	free(self);
}

static void call_free(struct call *self)
{
	peer_put(self->caller); /* gives: caller */
	peer_put(self->callee); /* gives: callee */
	free(self);
}

static void schedule(struct job **list, void (*run)(void *), void *data)
{
	struct job *job = malloc(sizeof(*job));

	*job = (struct job){ run, data, *list };
	*list = job;
}

static void *drain(void *list)
{
	for (;;) {
		pthread_mutex_lock(&lock);

		struct job *job = *(struct job **)list;

		if (job)
			*(struct job **)list = job->next;
		pthread_mutex_unlock(&lock);
		if (!job)
			return NULL;
		job->run(job->data);
		free(job);
	}
}

static struct peer *cursor_next(struct cursor *cursor)
{
	return cursor->at < 8 ? peer_get(registry[cursor->at++]) : NULL;
}

static struct peer *peer_by_id(int id)
{
	struct cursor cursor = { 0 };
	struct peer *candidate;

	while ((candidate = cursor_next(&cursor))) { /* takes: candidate */
		if (candidate->id == id)
			break;
		peer_put(candidate); /* gives: candidate */
	}
	return candidate;
}

static void on_qualify(void *data)
{
	struct peer *target = data;

	target->pings++;
	peer_put(target); /* gives: qualify */
}

static void qualify_all(void)
{
	struct cursor cursor = { 0 };
	struct peer *peer;

	while ((peer = cursor_next(&cursor))) { /* takes: visited */
		if (peer->id % 3)
			schedule(&timers, on_qualify, peer_get(peer)); /* takes: qualify */
		peer_put(peer);					       /* gives: visited */
	}
}

static void write_record(void *data)
{
	struct call *call = data;
	struct peer *payer = peer_get(call->caller); /* takes: payer */

	call_put(call); /* gives: record */
	billed += payer->id;
	peer_put(payer); /* gives: payer */
}

static void on_ring_timeout(void *data)
{
	struct call *call = data;

	billed += call->callee->id;
	/* extra: peer_put(call->callee); */
	call_put(call); /* gives: ringing */
}

static void hang_up(int slot)
{
	struct call *call = active[slot];

	if (!call)
		return;
	active[slot] = NULL;
	call_get(call); /* takes: record */
	schedule(&jobs, write_record, call);
	call_put(call); /* gives: active */
}

static int dial(int id, int from, int to)
{
	struct peer *source = peer_by_id(from);	   /* takes: source */
	struct peer *destination = peer_by_id(to); /* takes: destination */
	struct call *call;

	if (!destination) {
		peer_put(source); /* gives: source */
		return -1;
	}
	call = call_new(); /* takes: dialled */
	call->id = id;
	call->caller = peer_get(source);      /* takes: caller */
	call->callee = peer_get(destination); /* takes: callee */
	hang_up(id % 5);
	active[id % 5] = call_get(call); /* takes: active */
	if (id % 2)
		schedule(&timers, on_ring_timeout, call_get(call)); /* takes: ringing */
	peer_put(destination);					    /* gives: destination */
	peer_put(source);					    /* gives: source */
	call_put(call);						    /* gives: dialled */
	return 0;
}

static void work(void)
{
	pthread_t workers[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&workers[i], NULL, drain, &jobs);
	drain(&timers);
	for (int i = 0; i < 2; i++)
		pthread_join(workers[i], NULL);
}

static int count_pings(void)
{
	int pings = 0;

	for (int i = 0; i < 8; i++) {
		pings += registry[i]->pings;
		/* extra: if (i == 2) peer_put(registry[i]); */
	}
	return pings;
}

int main(void)
{
	for (int i = 0; i < 8; i++) {
		registry[i] = peer_new(); /* takes: registered */
		registry[i]->id = i;
	}
	for (int id = 0; id < 30; id++) {
		dial(id, id % 6, id * 7 % 10);
		if (id % 10 == 9) {
			qualify_all();
			work();
		}
	}
	for (int slot = 0; slot < 5; slot++)
		hang_up(slot);
	work();
	printf("%d %d\n", billed, count_pings());
	for (int i = 0; i < 8; i++)
		peer_put(registry[i]); /* gives: registered */
	return 0;
}
