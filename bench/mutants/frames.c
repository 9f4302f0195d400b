/*
 * A video pipeline whose buffers are shared through handles on the heap, and frames that own those.
 */
#include "counted.h"

struct buffer {
	int refs, size;
};
struct handle {
	struct buffer *buffer;
	int offset;
};
struct frame {
	struct handle *luma, *palette;
	int number;
};
struct decoder {
	struct handle *palette, *golden, *last;
};
struct muxer {
	struct handle *pending[4], *poster;
	int count, bytes;
};

COUNTED(buffer);

static void buffer_free(struct buffer *self)
{
	free(self);
}

static struct handle *handle_alloc(int size)
{
	struct handle *handle = calloc(1, sizeof(*handle));

	handle->buffer = buffer_new();
	handle->buffer->size = size;
	return handle;
}

static struct handle *handle_dup(const struct handle *other)
{
	struct handle *handle = malloc(sizeof(*handle));

	*handle = *other;
	buffer_get(handle->buffer);
	return handle;
}

static void handle_unref(struct handle **handle)
{
	if (!*handle)
		return;
	buffer_put((*handle)->buffer);
	free(*handle);
	*handle = NULL;
}

static int decode(struct decoder *decoder, int number, struct frame *out)
{
	struct handle *packet = handle_alloc(number % 7); /* takes: packet */
	int status = 0;

	if (!packet->buffer->size) {
		status = -1;
		goto done;
	}
	out->number = number;
	out->luma = handle_alloc(64);		     /* takes: luma */
	out->palette = handle_dup(decoder->palette); /* takes: colours */
	if (number % 4 == 1) {
		handle_unref(&decoder->golden);		 /* gives: golden */
		decoder->golden = handle_dup(out->luma); /* takes: golden */
	}
	handle_unref(&decoder->last);	       /* gives: last */
	decoder->last = handle_dup(out->luma); /* takes: last */
done:
	handle_unref(&packet); /* gives: packet */
	return status;
}

static void frame_reset(struct frame *frame)
{
	handle_unref(&frame->luma);    /* gives: luma */
	handle_unref(&frame->palette); /* gives: colours */
}

static int analyze(const struct frame *frame)
{
	struct handle *view = handle_dup(frame->luma); /* takes: view */
	int energy;

	view->offset = 8;
	energy = view->buffer->size - view->offset;
	handle_unref(&view); /* gives: view */
	/* extra: buffer_put(frame->palette->buffer); */
	return energy + frame->palette->offset;
}

static void muxer_flush(struct muxer *muxer)
{
	for (int i = 0; i < muxer->count; i++) {
		muxer->bytes += muxer->pending[i]->buffer->size;
		handle_unref(&muxer->pending[i]); /* gives: pending */
	}
	muxer->count = 0;
}

static void muxer_write(struct muxer *muxer, const struct frame *frame)
{
	muxer->pending[muxer->count++] = handle_dup(frame->luma); /* takes: pending */
	if (!muxer->poster)
		muxer->poster = handle_dup(frame->luma); /* takes: poster */
	if (muxer->count == 4)
		muxer_flush(muxer);
}

static int transcode(int length)
{
	struct decoder decoder = { 0 };
	struct muxer muxer = { 0 };
	struct frame frame;

	decoder.palette = handle_alloc(16); /* takes: palette */
	for (int number = 0; number < length; number++) {
		if (decode(&decoder, number, &frame) < 0)
			continue;
		if (analyze(&frame) && number % 5)
			muxer_write(&muxer, &frame);
		frame_reset(&frame);
	}
	muxer_flush(&muxer);
	handle_unref(&muxer.poster);	/* gives: poster */
	handle_unref(&decoder.last);	/* gives: last */
	handle_unref(&decoder.golden);	/* gives: golden */
	handle_unref(&decoder.palette); /* gives: palette */
	return muxer.bytes;
}

int main(void)
{
	int bytes = 0;

	for (int clip = 0; clip < 4; clip++)
		bytes += transcode(10 + 3 * clip);
	printf("%d\n", bytes);
	return 0;
}
