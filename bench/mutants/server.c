/* An event loop whose timers and requests hold connections, through callbacks with a destructor. */
#include "counted.h"

struct account {
	int refs, quota;
};
struct peer {
	int refs, id, sent;
	struct account *login;
};
struct request {
	int refs, size;
	struct peer *origin;
};
struct timer {
	void (*fire)(void *), (*drop)(void *);
	void *data;
	int due;
};

COUNTED(account);
COUNTED(peer);
COUNTED(request);

static struct timer timers[256];
static struct account *accounts[3];
static struct peer *sockets[4], *subscribers[4];
static struct request *retry;
static int now, timer_count;

static void account_free(struct account *self)
{
	free(self);
}

static void peer_free(struct peer *self)
{
	account_put(self->login); /* gives: login */
	free(self);
}

static void request_free(struct request *self)
{
	peer_put(self->origin); /* gives: origin */
	free(self);
}

static void schedule(int delay, void (*fire)(void *), void *data, void (*drop)(void *))
{
	timers[timer_count++] = (struct timer){ fire, drop, data, now + delay };
}

static void tick(void)
{
	now++;
	for (struct timer *timer = timers; timer < timers + timer_count; timer++) {
		if (timer->due != now)
			continue;
		timer->fire(timer->data);
		if (timer->drop)
			timer->drop(timer->data);
		timer->data = NULL;
	}
}

static struct account *authenticate(int id)
{
	return id % 7 == 6 ? NULL : account_get(accounts[id % 3]);
}

static void send_bytes(struct peer *to, int size)
{
	peer_get(to); /* takes: sending */
	to->sent += size;
	peer_put(to); /* gives: sending */
}

static void on_ping(void *data)
{
	send_bytes(data, 1);
}

static void ping_done(void *data)
{
	peer_put(data); /* gives: ping */
}

static void on_reply(void *data)
{
	struct request *answered = data;

	send_bytes(answered->origin, answered->size);
	request_put(answered); /* gives: deferred */
}

static int admit(int id)
{
	struct peer *incoming = peer_new();	/* takes: socket */
	struct account *who = authenticate(id); /* takes: login */

	if (!who) {
		peer_put(incoming); /* gives: socket */
		return -1;
	}
	incoming->id = id;
	incoming->login = who;
	sockets[id % 4] = incoming;
	schedule(5, on_ping, peer_get(incoming), ping_done); /* takes: ping */
	return 0;
}

static void hang_up(int slot)
{
	peer_put(subscribers[slot]); /* gives: subscriber */
	subscribers[slot] = NULL;
	peer_put(sockets[slot]); /* gives: socket */
	sockets[slot] = NULL;
}

static int charge(struct request *request)
{
	struct account *payer = authenticate(request->origin->id); /* takes: payer */

	if (request->size > payer->quota) {
		account_put(payer); /* gives: payer */
		return -1;
	}
	payer->quota -= request->size / 8;
	account_put(payer); /* gives: payer */
	return 0;
}

static void dispatch(struct request *request, int slot)
{
	if (charge(request)) {
		request_put(retry);	      /* gives: retry */
		retry = request_get(request); /* takes: retry */
	} else if (request->size % 3 == 0) {
		request_get(request); /* takes: deferred */
		schedule(2, on_reply, request, NULL);
	} else if (!subscribers[slot]) {
		subscribers[slot] = peer_get(request->origin); /* takes: subscriber */
	}
}

static void readable(int slot, int size)
{
	struct request *parsed;

	if (!sockets[slot])
		return;
	parsed = request_new(); /* takes: parsed */
	parsed->size = size;
	parsed->origin = peer_get(sockets[slot]); /* takes: origin */
	dispatch(parsed, slot);
	request_put(parsed); /* gives: parsed */
}

int main(void)
{
	for (int i = 0; i < 3; i++) {
		accounts[i] = account_new(); /* takes: directory */
		accounts[i]->quota = 70;
	}
	for (int id = 0; id < 30; id++) {
		hang_up(id % 4);
		admit(id);
		for (int i = 0; i < 4; i++)
			readable(i, (id * 5 + i * 11) % 47);
		tick();
	}
	for (int i = 0; i < 8; i++) {
		hang_up(i % 4);
		tick();
	}
	request_put(retry); /* gives: retry */
	for (int i = 0; i < 3; i++)
		account_put(accounts[i]); /* gives: directory */
	printf("%d\n", timer_count);
	return 0;
}
