/* Settings kept as GVariants, with floating references, child values, bytes and arrays. */
/* packages: glib-2.0 */
#include <glib.h>

static GHashTable *values;
static GVariant *previous;

static GVariant *describe(int number)
{
	return g_variant_new_parsed("{'size': <%i>, 'names': <['a', 'b']>}", number);
}

static int size_of(GVariant *entry)
{
	GVariant *size = g_variant_lookup_value(entry, "size", NULL); /* takes: size */
	int result = g_variant_get_int32(size);

	g_variant_unref(size); /* gives: size */
	return result;
}

static int count_items(GVariant *entry)
{
	GVariantIter iter;
	GVariant *item;
	int count = 0;

	g_variant_iter_init(&iter, entry);
	while (g_variant_iter_next(&iter, "{&sv}", NULL, &item)) { /* takes: item */
		count += g_variant_is_container(item);
		g_variant_unref(item); /* gives: item */
	}
	return count;
}

static int save(GVariant *entry, GPtrArray *journal)
{
	GBytes *serialized = g_variant_get_data_as_bytes(entry);   /* takes: serialized */
	GBytes *header = g_bytes_new_from_bytes(serialized, 0, 4); /* takes: header */
	int size = (int)g_bytes_get_size(serialized);

	g_ptr_array_add(journal, g_bytes_ref(header));
	g_bytes_unref(header);	   /* gives: header */
	g_bytes_unref(serialized); /* gives: serialized */
	return size;
}

static int change(int number, GPtrArray *journal)
{
	GVariant *entry = describe(number); /* takes: entry */
	int result;

	g_variant_ref_sink(entry);
	result = size_of(entry) + count_items(entry);
	g_hash_table_replace(values, GINT_TO_POINTER(number % 5), g_variant_ref(entry));
	if (number % 3 == 0) {
		if (previous)
			g_variant_unref(previous); /* gives: previous */
		previous = g_variant_ref(entry);   /* takes: previous */
		result += save(entry, journal);
	}
	g_variant_unref(entry); /* gives: entry */
	return result;
}

int main(void)
{
	GDestroyNotify unref = (GDestroyNotify)g_variant_unref;
	int total = 0;

	values = g_hash_table_new_full(NULL, NULL, NULL, unref); /* takes: values */
	unref = (GDestroyNotify)g_bytes_unref;
	for (int batch = 0; batch < 6; batch++) {
		GPtrArray *journal = g_ptr_array_new_with_free_func(unref); /* takes: journal */

		for (int i = 0; i < 7; i++)
			total += change(batch * 7 + i, journal);
		g_ptr_array_unref(journal); /* gives: journal */
	}
	g_variant_unref(previous);  /* gives: previous */
	g_hash_table_unref(values); /* gives: values */
	g_print("%d\n", total);
	return 0;
}
