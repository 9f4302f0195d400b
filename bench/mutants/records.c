/* JSON records that are parsed, shared between documents and merged, through a stripped library. */
/* packages: json-c */
#include <json.h>
#include <stdio.h>

static json_object *defaults, *history[4];

static json_object *load(int id)
{
	char text[96];

	snprintf(text, sizeof(text), "{\"id\":%d,\"tags\":[\"a\",%d],\"owner\":{\"name\":\"x\"}}",
		 id, id);
	return json_tokener_parse(text);
}

static json_object *dup_member(json_object *object, const char *key)
{
	return json_object_get(json_object_object_get(object, key));
}

static int count_tags(json_object *record)
{
	json_object *tags = dup_member(record, "tags"); /* takes: tags */
	int count = (int)json_object_array_length(tags);

	json_object_put(tags); /* gives: tags */
	return count;
}

static int summarize(json_object *record)
{
	json_object *summary = json_object_new_object(); /* takes: summary */
	int size;

	json_object_object_add(summary, "owner", dup_member(record, "owner"));
	json_object_object_add(summary, "defaults", json_object_get(defaults));
	json_object_object_add(summary, "tags", json_object_new_int(count_tags(record)));
	size = json_object_object_length(summary);
	json_object_put(summary); /* gives: summary */
	return size;
}

static void remember(json_object *record, int slot)
{
	json_object_put(history[slot]);		 /* gives: remembered */
	history[slot] = json_object_get(record); /* takes: remembered */
}

static int differs(json_object *record)
{
	json_object *copy = NULL;
	int is_equal;

	json_object_deep_copy(record, &copy, NULL); /* takes: copy */
	json_object_object_del(copy, "tags");
	is_equal = json_object_equal(copy, record);
	json_object_put(copy); /* gives: copy */
	return !is_equal;
}

static int process(int id)
{
	json_object *record = load(id); /* takes: record */
	int result;

	if (id % 7 == 3) {
		json_object_put(record); /* gives: record */
		return 0;
	}
	if (id % 3 == 0)
		remember(record, id % 4);
	result = summarize(record) + differs(record);
	json_object_put(record); /* gives: record */
	return result;
}

int main(void)
{
	int total = 0;

	defaults = load(0); /* takes: defaults */
	for (int id = 0; id < 40; id++)
		total += process(id);
	for (int slot = 0; slot < 4; slot++)
		json_object_put(history[slot]); /* gives: remembered */
	json_object_put(defaults);		/* gives: defaults */
	printf("%d\n", total);
	return 0;
}
