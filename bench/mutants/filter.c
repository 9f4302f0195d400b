/* A JSON filter whose values are small structs, passed by value and consumed by most functions. */
#include "counted.h"

struct payload {
	int refs, length;
	struct datum *elements;
	char text[24];
};
typedef struct datum {
	int kind;
	union {
		struct payload *heap;
		double number;
	} u;
} datum;

enum {
	NUMBER,
	TEXT,
	LIST
};

COUNTED(payload);

static datum datum_copy(datum d)
{
	if (d.kind != NUMBER)
		payload_get(d.u.heap);
	return d;
}

static void datum_free(datum d)
{
	if (d.kind != NUMBER)
		payload_put(d.u.heap);
}

static void payload_free(struct payload *self)
{
	for (int i = 0; i < self->length; i++)
		datum_free(self->elements[i]); /* gives: word heading kept */
	free(self->elements);
	free(self);
}

static datum boxed(int kind)
{
	datum d = { kind, { payload_new() } };

	return d;
}

static datum text_sized(const char *text, int length)
{
	datum d = boxed(TEXT);

	snprintf(d.u.heap->text, sizeof(d.u.heap->text), "%.*s", length, text);
	return d;
}

static datum text(const char *text)
{
	return text_sized(text, (int)strlen(text));
}

static datum list(void)
{
	datum d;

	d.kind = LIST;
	d.u.heap = payload_new();
	d.u.heap->elements = calloc(16, sizeof(datum));
	return d;
}

static datum list_append(datum to, datum element)
{
	to.u.heap->elements[to.u.heap->length++] = element;
	return to;
}

static datum list_at(datum from, int index)
{
	return datum_copy(from.u.heap->elements[index]);
}

static datum split(const char *line)
{
	datum words = list();

	for (int length; *line; line += length + !!line[length]) {
		length = (int)strcspn(line, " ");
		words = list_append(words, text_sized(line, length)); /* takes: word */
	}
	return words;
}

static int is_equal(datum a, datum b)
{
	/* extra: datum_free(b); */
	return a.u.heap && b.u.heap && !strcmp(a.u.heap->text, b.u.heap->text);
}

static datum without(datum words, const char *unwanted)
{
	datum needle = text(unwanted); /* takes: needle */
	datum result = list();

	for (int i = 0; i < words.u.heap->length; i++) {
		datum each = list_at(words, i); /* takes: each */

		if (!is_equal(each, needle))
			result = list_append(result, datum_copy(each)); /* takes: kept */
		datum_free(each);					/* gives: each */
	}
	datum_free(needle); /* gives: needle */
	return result;
}

static int longest(datum words)
{
	datum best = list_at(words, 0); /* takes: best */
	int length;

	for (int i = 1; i < words.u.heap->length; i++) {
		datum other = words.u.heap->elements[i];

		if (strlen(other.u.heap->text) > strlen(best.u.heap->text)) {
			datum_free(best);	  /* gives: best */
			best = datum_copy(other); /* takes: best */
		}
		/* extra: datum_free(other); */
	}
	length = (int)strlen(best.u.heap->text);
	datum_free(best); /* gives: best */
	return length;
}

static datum previous;

static void remember(datum output)
{
	datum_free(previous);	       /* gives: previous */
	previous = datum_copy(output); /* takes: previous */
}

int main(void)
{
	static const char *const lines[] = { "a rose is a rose", "to be or not to be", "a b c",
					     "all happy families" };
	datum title = text("title"); /* takes: title */
	int total = 0;

	for (int i = 0; i < 12; i++) {
		datum input = split(lines[i % 4]);		   /* takes: input */
		datum output = without(input, i % 3 ? "a" : "be"); /* takes: output */

		datum_free(input);				 /* gives: input */
		output = list_append(output, datum_copy(title)); /* takes: heading */
		total += longest(output);
		if (i % 5 == 1)
			remember(output);
		datum_free(output); /* gives: output */
	}
	datum_free(previous); /* gives: previous */
	datum_free(title);    /* gives: title */
	printf("%d\n", total);
	return 0;
}
