/* Frames travel through queues of void pointers, from a source over two threads to a sink. */
#include <pthread.h>

#include "counted.h"

struct format {
	int refs, width;
};
struct frame {
	int refs, number;
	struct format *format;
	struct frame *base;
};
struct channel {
	pthread_mutex_t lock;
	pthread_cond_t ready;
	void *items[512];
	int head, tail;
};

COUNTED(format);
COUNTED(frame);

static struct channel raw = { .lock = PTHREAD_MUTEX_INITIALIZER,
			      .ready = PTHREAD_COND_INITIALIZER };
static struct channel coded = { .lock = PTHREAD_MUTEX_INITIALIZER,
				.ready = PTHREAD_COND_INITIALIZER };
static struct channel previews = { .lock = PTHREAD_MUTEX_INITIALIZER,
				   .ready = PTHREAD_COND_INITIALIZER };
static struct format *negotiated;
static long written;

static void format_free(struct format *self)
{
	free(self);
}

static void frame_free(struct frame *self)
{
	format_put(self->format); /* gives: captured encoded */
	frame_put(self->base);	  /* gives: base */
	free(self);
}

static void post(struct channel *channel, void *item)
{
	pthread_mutex_lock(&channel->lock);
	channel->items[channel->tail++] = item;
	pthread_cond_signal(&channel->ready);
	pthread_mutex_unlock(&channel->lock);
}

static void *await(struct channel *channel)
{
	void *item;

	pthread_mutex_lock(&channel->lock);
	while (channel->head == channel->tail)
		pthread_cond_wait(&channel->ready, &channel->lock);
	item = channel->items[channel->head];
	channel->items[channel->head++] = NULL;
	pthread_mutex_unlock(&channel->lock);
	return item;
}

static void renegotiate(int width)
{
	format_put(negotiated);	   /* gives: negotiated */
	negotiated = format_new(); /* takes: negotiated */
	negotiated->width = width;
}

static void capture(int number)
{
	struct frame *shot = frame_new(); /* takes: shot */

	shot->number = number;
	shot->format = format_get(negotiated); /* takes: captured */
	if (number % 5 == 0)
		post(&previews, frame_get(shot)); /* takes: preview */
	post(&raw, shot);
}

static struct frame *encode(struct frame *picture, struct frame *key)
{
	struct frame *packet = frame_new();

	packet->number = picture->number;
	packet->format = format_get(picture->format); /* takes: encoded */
	packet->base = frame_get(key);		      /* takes: base */
	return packet;
}

static void *encoder(void *unused)
{
	struct frame *picture, *key = NULL;

	while ((picture = await(&raw))) {
		if (picture->number % 11 == 10) {
			frame_put(picture); /* gives: shot */
			continue;
		}
		if (picture->number % 6 == 0) {
			frame_put(key);		  /* gives: key */
			key = frame_get(picture); /* takes: key */
		}
		post(&coded, encode(picture, key)); /* takes: packet */
		frame_put(picture);		    /* gives: shot */
	}
	frame_put(key); /* gives: key */
	post(&coded, NULL);
	return unused;
}

static struct format *describe(struct frame *frame)
{
	return format_get(frame->format);
}

static void mux(struct frame *unit)
{
	struct format *caps = describe(unit); /* takes: caps */

	written += caps->width;
	format_put(caps); /* gives: caps */
	frame_put(unit);  /* gives: packet */
}

static void *writer(void *unused)
{
	struct frame *next;

	while ((next = await(&coded)))
		mux(next);
	return unused;
}

static int show(void)
{
	struct frame *thumbnail = await(&previews);
	struct format *shape = describe(thumbnail); /* takes: shape */
	int width = shape->width;

	frame_put(thumbnail); /* gives: preview */
	format_put(shape);    /* gives: shape */
	return width;
}

int main(void)
{
	pthread_t threads[2];
	int shown = 0;

	pthread_create(&threads[0], NULL, encoder, NULL);
	pthread_create(&threads[1], NULL, writer, NULL);
	for (int number = 0; number < 120; number++) {
		if (number % 25 == 0)
			renegotiate(number + 16);
		capture(number);
		if (number % 10 == 9)
			shown += show() + show();
	}
	post(&raw, NULL);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	format_put(negotiated); /* gives: negotiated */
	printf("%d %ld\n", shown, written);
	return 0;
}
