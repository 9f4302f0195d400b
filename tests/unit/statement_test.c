#include "analyzer/blame/statement.h"
#include "analyzer/blame/words.h"
#include "common/base/map.h"

#include "unit.h"

/* Reads LINE of a function with the given parameters, between BEFORE and AFTER. */
static struct statement read_in(const char *before, const char *line, const char *after,
				bool is_get)
{
	const char *lines[] = { "struct t *f(struct t **out, struct box *box)",
				"{ struct t *x, *y; int rc;",
				before,
				line,
				after,
				"}" };
	struct tokens tokens = { 0 };

	for (uint32_t i = 0; i < ARRAY_SIZE(lines); i++)
		tokens_scan(&tokens, lines[i], i + 1);

	struct statement statement = statement_read(&tokens, 4, NULL, is_get);

	vec_fini(&tokens.list);
	return statement;
}

static struct statement get(const char *line, const char *after)
{
	return read_in("", line, after, true);
}

static struct statement put(const char *before, const char *line)
{
	return read_in(before, line, "", false);
}

#define assert_name(hash, name) assert_int_equal(hash, hash_string(name, 0))

static void finds_where_a_reference_goes(UNUSED_STATE)
{
	assert_name(get("x = (struct t *)t_get(y);", "").variable, "x");
	assert_name(get("while ((y = next(box))) {", "}").variable, "y");
	assert_name(get("rc = lookup(box, &y);", "").variable, "y");
	assert_name(get("t_get(x);", "box->head = x;").slot, "head");
	assert_name(get("box->items[box->n++] = rc ? t_get(x) : NULL;", "").slot, "items");
	assert_name(get("current = T_CAST(t_get(x));", "").slot, "current");
	assert_name(get("push(&box->queue, t_get(x));", "").slot, "queue");
	assert_false(get("push(&box->queue, t_get(x));", "").is_stored);
	assert_name(get("later(box, on_done, t_get(x));", "").companions[0], "on_done");
	assert_true(get("*out = t_get(x);", "").is_output);
	assert_true(get("attach(box->head, out);", "").is_output);
	assert_true(get("x = t_new();", "t_put(x);").is_released);
}

static void knows_what_is_returned(UNUSED_STATE)
{
	assert_true(get("return rc ? t_get(x) : NULL;", "").is_returned);
	assert_true(get("x = t_new();", "y = x; return y;").is_returned);
	assert_true(get("box->items[0] = t_new();", "return box->items[0];").is_returned);
	assert_false(get("box->items[0] = t_new();", "return t_get(box->items[0]);").is_returned);
	assert_false(read_in("if (!box->item)", "box->item = t_new();", "return box->item;", true)
			     .is_returned);
	assert_true(read_in("if (box->item) return t_get(box->item);", "box->item = t_new();",
			    "return box->item;", true)
			    .is_returned);
	assert_false(get("x = t_new();", "t_get(x); return x;").is_returned);
	assert_false(get("y->parent = t_get(x);", "return y;").is_returned);
	assert_false(get("x = t_new();", "return x->next;").is_returned);
	assert_false(get("x = t_new();", "/* return x; */ puts(\"return x;\");").is_returned);
}

static void follows_a_reference_into_a_struct(UNUSED_STATE)
{
	assert_true(get("y->inner = t_get(x);", "return y;").is_carried);
	assert_true(get("((struct t *)y.u.inner)->refs++;", "return y;").is_carried);
	assert_false(get("y->items[0] = t_get(x);", "return y;").is_carried);
	assert_false(get("y->next->inner = t_get(x);", "return y;").is_carried);
	assert_true(
		get("x = t_new();", "return (struct v){ .kind = 1, .u.inner = x };").is_returned);
	assert_true(get("x = t_new();", "struct v v = { 1, { &x->head } }; return v;").is_returned);
	assert_name(get("box->items[0] = (struct v){ 1, t_get(x) };", "").slot, "items");
}

static void reads_counts_changed_in_place(UNUSED_STATE)
{
	assert_name(get("x->refs++;", "").variable, "x");
	assert_name(get("++box->head->refs;", "").slot, "head");
	assert_name(get("refcount_inc(&x->kref.refcount);", "").variable, "x");
	assert_true(get("x->refs = 1;", "return x;").is_returned);
	assert_name(put("", "if (!--x->refs)").variable, "x");
}

static void tells_two_references_apart(UNUSED_STATE)
{
	struct statement first = get("x = t_new();", "t_get(x); box->head = x; return x;");

	assert_true(first.is_returned && !first.is_stored);
	assert_name(read_in("box->head = x;", "t_get(x);", "", true).slot, "head");
	assert_false(get("x = t_new();", "add(box, x); t_put(x); return x;").is_returned);
	assert_true(get("x = t_new();", "if (rc) t_put(x); return x;").is_returned);
	assert_true(
		get("x = t_new();", "goto out; fail: f(); t_put(x); out: return x;").is_returned);
	assert_false(get("while ((x = next(box))) {", "if (rc) break; } return x;").is_returned);
}

static void forgets_a_receiver_that_only_borrows(UNUSED_STATE)
{
	struct statement statement = get("x = t_new();", "add(box, x); later(box, x);");

	statement_lend(&statement, "add");
	assert_false(statement_stays_local(&statement));
	statement_lend(&statement, "later");
	assert_true(statement_stays_local(&statement));
}

static void finds_where_a_put_reference_was(UNUSED_STATE)
{
	assert_name(put("", "t_put(x);").variable, "x");
	assert_name(put("", "x->Release();").variable, "x");
	assert_name(put("", "t_put(box->items[--box->n]);").slot, "items");
	assert_name(put("", "t_put(pop(&box->queue));").slot, "queue");
	assert_name(put("x = box->head;", "t_put(x);").slot, "head");
	assert_false(put("x = find(box->table);", "t_put(x);").is_stored);
	assert_true(put("x = box->head; box->head = NULL;", "t_put(x);").is_emptied);
	assert_false(put("x = box->head;", "t_put(x);").is_emptied);
	assert_true(put("", "assign(&box->head, NULL);").is_emptied);
	assert_true(put("x = *out;", "t_put(x);").is_output);
	assert_true(read_in("", "t_put(x);", "return x->next;", false).is_used_after);
	assert_false(read_in("", "t_put(x);", "x = y; return x->next;", false).is_used_after);
	assert_true(put("", "box->done(box->data);").calls_pointer);
}

static void matches_members(UNUSED_STATE)
{
	assert_true(slot_is_in(hash_string("next", 0), "links[2].next"));
	assert_true(slot_is_in(hash_string("links", 0), "links[2].next"));
	assert_false(slot_is_in(hash_string("link", 0), "links[2].next"));
	assert_false(slot_is_in(0, NULL));
}

static void splits_words(UNUSED_STATE)
{
	assert_int_equal(words_senses("AddRef", 6), WORD_GET);
	assert_int_equal(words_outer_senses("SafeRelease<Stream>"), WORD_PUT);
	assert_int_equal(words_shared("GFile", "GLocalFile", NULL), 1);
	assert_true(words_undo("device_add", "device_del") && words_undo("Bind", "Unbind"));
	assert_false(words_undo("device_del", "device_add"));
	assert_int_equal(words_senses("thread__zput", 12), WORD_PUT);
	assert_int_equal(words_senses("output_target", 13), 0);
	assert_int_equal(words_shared("job_startLookup", "job_run_lookup", "job"), 1);
}

/* Source is not trusted to be well formed. */
static void survives_any_text(UNUSED_STATE)
{
	static const char *const pieces[] = { "(",  ")",     "[",     "]",    "{",	 "}",
					      "=",  ",",     ";",     "&",    "*",	 "->",
					      "x ", "t_get", "t_put", "CAST", "return ", "\"",
					      "/*", "\xff",  "\\" };
	uint64_t seed = 7;

	for (int trial = 0; trial < 20000; trial++) {
		char line[128] = "", *end = line;

		for (int i = random_below(&seed, 14); i > 0; i--)
			end = stpcpy(end, pieces[random_below(&seed, ARRAY_SIZE(pieces))]);

		struct statement statement = read_in(line, line, line, trial % 2);

		assert_true(statement.is_known || !statement.variable);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_where_a_reference_goes),
		cmocka_unit_test(knows_what_is_returned),
		cmocka_unit_test(finds_where_a_put_reference_was),
		cmocka_unit_test(follows_a_reference_into_a_struct),
		cmocka_unit_test(reads_counts_changed_in_place),
		cmocka_unit_test(tells_two_references_apart),
		cmocka_unit_test(forgets_a_receiver_that_only_borrows),
		cmocka_unit_test(matches_members),
		cmocka_unit_test(splits_words),
		cmocka_unit_test(survives_any_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
