/* An interpreter's extension module: objects with a common head, stolen and borrowed references. */
#include "counted.h"

typedef struct object {
	long refcnt;
	void (*dealloc)(struct object *);
} Object;
typedef struct {
	Object head;
	long value;
} Integer;
typedef struct {
	Object head;
	Object *items[8];
	int size;
} Tuple;
typedef struct {
	Object head;
	Object *keys[16], *values[16];
	int size;
} Dict;

static inline void incref(Object *op)
{
	op->refcnt++;
}

static inline void decref(Object *op)
{
	if (--op->refcnt == 0)
		op->dealloc(op);
}

static inline void xdecref(Object *op)
{
	if (op)
		decref(op);
}

OPAQUE void *object_alloc(size_t size, void (*dealloc)(Object *))
{
	Object *op = calloc(1, size);

	op->refcnt = 1;
	op->dealloc = dealloc;
	return op;
}

static void integer_dealloc(Object *op)
{
	free(op);
}

static void tuple_dealloc(Object *op)
{
	Tuple *tuple = (Tuple *)op;

	for (int i = 0; i < tuple->size; i++)
		xdecref(tuple->items[i]); /* gives: item */
	free(op);
}

static void dict_dealloc(Object *op)
{
	Dict *dict = (Dict *)op;

	for (int i = 0; i < dict->size; i++) {
		decref(dict->keys[i]);	 /* gives: key */
		decref(dict->values[i]); /* gives: value */
	}
	free(op);
}

static Object *small[4];

OPAQUE Object *Integer_From(long value)
{
	Integer *integer;

	if (value < 4 && small[value]) {
		incref(small[value]);
		return small[value];
	}
	integer = object_alloc(sizeof(*integer), integer_dealloc);
	integer->value = value;
	return (Object *)integer;
}

static long Integer_Value(Object *op)
{
	return ((Integer *)op)->value;
}

OPAQUE Object *Tuple_Pack(Object *first, Object *second)
{
	Tuple *tuple = object_alloc(sizeof(*tuple), tuple_dealloc);

	incref(first); /* takes: item */
	tuple->items[tuple->size++] = first;
	incref(second); /* takes: item */
	tuple->items[tuple->size++] = second;
	return &tuple->head;
}

OPAQUE Object *Sequence_Item(Object *op, int index)
{
	Object *item = ((Tuple *)op)->items[index];

	incref(item);
	return item;
}

static Object **dict_slot(Dict *dict, Object *key)
{
	for (int i = 0; i < dict->size; i++)
		if (Integer_Value(dict->keys[i]) == Integer_Value(key))
			return &dict->values[i];
	return NULL;
}

OPAQUE void Dict_Set(Object *op, Object *key, Object *value)
{
	Dict *dict = (Dict *)op;
	Object **slot = dict_slot(dict, key);

	incref(value); /* takes: value */
	if (slot) {
		Object *old = *slot;

		*slot = value;
		decref(old); /* gives: value */
		return;
	}
	incref(key); /* takes: key */
	dict->keys[dict->size] = key;
	dict->values[dict->size++] = value;
}

OPAQUE int tally(Object *totals, Object *row)
{
	Object *name = NULL, *amount = NULL, *sum = NULL, **known;
	int result = -1;

	name = Sequence_Item(row, 0);	/* takes: name */
	amount = Sequence_Item(row, 1); /* takes: amount */
	if (Integer_Value(amount) % 11 == 10)
		goto finally;
	known = dict_slot((Dict *)totals, name);
	sum = Integer_From(Integer_Value(amount) + /* takes: sum */
			   (known ? Integer_Value(*known) : 0));
	/* extra: if (known) decref(*known); */
	Dict_Set(totals, name, sum);
	result = 0;
finally:
	xdecref(sum);	 /* gives: sum */
	xdecref(amount); /* gives: amount */
	xdecref(name);	 /* gives: name */
	return result;
}

OPAQUE Object *read_row(int number)
{
	Object *left = Integer_From(number % 6);       /* takes: left */
	Object *right = Integer_From(number * 5 % 23); /* takes: right */
	Object *row = Tuple_Pack(left, right);

	decref(left);  /* gives: left */
	decref(right); /* gives: right */
	return row;
}

OPAQUE Object *summarize(int rows)
{
	Object *totals = object_alloc(sizeof(Dict), dict_dealloc);

	for (int i = 0; i < rows; i++) {
		Object *row = read_row(i); /* takes: row */

		if (tally(totals, row) < 0) {
			decref(row); /* gives: row */
			continue;
		}
		/* extra: if (i == 7) decref(((Tuple *)row)->items[0]); */
		decref(row); /* gives: row */
	}
	return totals;
}

int main(void)
{
	int entries = 0;

	for (int i = 0; i < 4; i++)
		small[i] = Integer_From(i); /* takes: small */
	for (int run = 0; run < 5; run++) {
		Object *summary = summarize(9 + 4 * run); /* takes: summary */

		entries += ((Dict *)summary)->size;
		decref(summary); /* gives: summary */
	}
	for (int i = 0; i < 4; i++)
		decref(small[i]); /* gives: small */
	printf("%d\n", entries);
	return 0;
}
