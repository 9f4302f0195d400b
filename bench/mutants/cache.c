/* A page cache whose lookups return through out-parameters, with readers and a write-back list. */
#include "counted.h"

struct blob {
	int refs, size;
};
struct page {
	int refs, number;
	struct blob *data;
	struct page *next_dirty;
};
struct reader {
	struct page *window[2];
	int position;
};

COUNTED(blob);
COUNTED(page);

static struct page *ways[6], *dirty;
static struct blob *zeroes;

static void blob_free(struct blob *self)
{
	free(self);
}

static void page_free(struct page *self)
{
	blob_put(self->data); /* gives: shared private */
	free(self);
}

static void evict(int way)
{
	struct page *victim = ways[way];

	ways[way] = NULL;
	page_put(victim); /* gives: way */
}

static int fault_in(int number, struct page **result)
{
	struct page *fresh = page_new();

	fresh->number = number;
	fresh->data = blob_get(zeroes); /* takes: shared */
	evict(number % 6);
	ways[number % 6] = page_get(fresh); /* takes: way */
	*result = fresh;
	return 0;
}

static int lookup(int number, struct page **result)
{
	struct page *hit = ways[number % 6];

	if (number < 0)
		return -1;
	if (!hit || hit->number != number)
		return fault_in(number, result);
	*result = page_get(hit);
	return 0;
}

static void contents(struct page *page, struct blob **out)
{
	*out = blob_get(page->data);
}

static int checksum(int number)
{
	struct page *page;
	struct blob *bytes;
	int sum;

	if (lookup(number, &page)) /* takes: summed */
		return 0;
	contents(page, &bytes); /* takes: bytes */
	page_put(page);		/* gives: summed */
	sum = bytes->size;
	blob_put(bytes); /* gives: bytes */
	return sum;
}

static void mark_dirty(struct page *page)
{
	for (struct page *at = dirty; at; at = at->next_dirty)
		if (at == page)
			return;
	page->next_dirty = dirty;
	dirty = page_get(page); /* takes: dirty */
}

static int store(int number, int size)
{
	struct page *target;
	struct blob *old;

	lookup(number, &target); /* takes: target */
	if (size > 40) {
		page_put(target); /* gives: target */
		return -1;
	}
	old = target->data;
	target->data = blob_new(); /* takes: private */
	target->data->size = size;
	blob_put(old); /* gives: shared private */
	mark_dirty(target);
	page_put(target); /* gives: target */
	return 0;
}

static void write_back(void)
{
	while (dirty) {
		struct page *done = dirty;

		dirty = done->next_dirty;
		done->next_dirty = NULL;
		page_put(done); /* gives: dirty */
	}
}

static int copy(int from, int to)
{
	struct page *source, *destination;
	int size;

	lookup(from, &source);	  /* takes: source */
	lookup(to, &destination); /* takes: destination */
	size = source->data->size + destination->data->size;
	page_put(source);      /* gives: source */
	page_put(destination); /* gives: destination */
	return store(to, size);
}

static void advance(struct reader *reader)
{
	int slot = reader->position % 2;

	page_put(reader->window[slot]);				/* gives: window */
	lookup(reader->position++ % 11, &reader->window[slot]); /* takes: window */
}

static void rewind_reader(struct reader *reader)
{
	for (int i = 0; i < 2; i++) {
		page_put(reader->window[i]); /* gives: window */
		reader->window[i] = NULL;
	}
}

int main(void)
{
	struct reader reader = { 0 };
	int total = 0;

	zeroes = blob_new(); /* takes: zeroes */
	for (int i = 0; i < 90; i++) {
		total += checksum(i * 7 % 13) + store(i % 9, i % 50);
		advance(&reader);
		if (i % 4 == 0)
			total += copy(i % 5, i % 7);
		if (i % 8 == 7)
			write_back();
		if (i % 15 == 14)
			rewind_reader(&reader);
	}
	write_back();
	for (int way = 0; way < 6; way++)
		evict(way);
	blob_put(zeroes); /* gives: zeroes */
	printf("%d\n", total);
	return 0;
}
