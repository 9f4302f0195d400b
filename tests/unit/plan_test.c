/* From a small library to its plan: which types it has, how they are read, and what is probed. */
#include "../plan_checked.h"

#include "compiled.h"

#define auto_plan __attribute__((cleanup(plan_fini)))

#define COUNTED(members, get, put)                     \
	"#include <stdlib.h>\n"                        \
	"struct box { " members " };\n"                \
	"void box_ref(struct box *box) { " get "; }\n" \
	"void box_unref(struct box *box) { if (" put ") free(box); }\n"

#define PLAIN COUNTED("char *name; short flags, users;", "box->users++", "!--box->users")

static const char *const levels[] = { "-g -O0 -x c", "-g -O2 -x c", "-gdwarf-4 -Os -x c" };

static struct plan plan_of(const char *flags, const char *source, const char *spec)
{
	auto_compiled char *path = compiled(flags, source);
	struct plan plan;

	assert_true(plan_checked(&plan, path, spec));
	return plan;
}

static size_t probes_count(const struct plan *plan, const char *function, enum action action)
{
	size_t count = 0;

	vec_for_each(probe, &plan->probes)
		count += !strcmp(probe->function, function) && probe->action == action;
	return count;
}

/* The count that the plan's only type reads from WORD. */
static int64_t count_in(const struct plan *plan, uint64_t word)
{
	assert_int_equal(plan->types.count, 1);
	return probe_type_count(&plan->types.items[0].layout, word);
}

static void a_count_is_found_and_each_write_is_probed(UNUSED_STATE)
{
	for (size_t level = 0; level < ARRAY_SIZE(levels); level++) {
		auto_plan struct plan plan = plan_of(levels[level], PLAIN, NULL);

		assert_int_equal(count_in(&plan, 3), 3);
		assert_string_equal(plan.types.items[0].name, "box");
		assert_int_equal(plan.types.items[0].layout.count_offset, 10);
		assert_int_equal(plan.types.items[0].layout.count_width, 2);
		assert_int_equal(probes_count(&plan, "box_ref", ACTION_CHANGE), 1);
		assert_int_equal(probes_count(&plan, "box_unref", ACTION_CHANGE), 1);
	}
}

static void the_put_shows_how_a_count_is_read(UNUSED_STATE)
{
	for (size_t level = 0; level < ARRAY_SIZE(levels); level++) {
		auto_plan struct plan from_zero = plan_of(
			levels[level],
			COUNTED("_Atomic int refcount;", "box->refcount++", "box->refcount-- == 0"),
			NULL);
		auto_plan struct plan among_flags =
			plan_of(levels[level],
				COUNTED("unsigned refcount;", "box->refcount++",
					"!(--box->refcount & 0xffffff)"),
				NULL);

		assert_int_equal(count_in(&from_zero, 0), 1);
		assert_int_equal(count_in(&among_flags, 1U << 30 | 2), 2);
	}
}

static void a_length_is_no_count_whatever_its_name(UNUSED_STATE)
{
	for (size_t level = 0; level < ARRAY_SIZE(levels); level++) {
		auto_plan struct plan plan = plan_of(
			levels[level],
			"struct stack { char *refs[8]; int nrefs; };\n"
			"void push(struct stack *s, char *ref) { s->refs[s->nrefs++] = ref; }\n"
			"char *pop(struct stack *s) { return s->refs[--s->nrefs]; }\n",
			NULL);

		assert_int_equal(plan.types.count, 0);
	}
}

static void a_spec_finds_the_count_of_a_stripped_library(UNUSED_STATE)
{
	auto_plan struct plan plan =
		plan_of("-s -O2 -x c", PLAIN, "[box]\nget = box_ref\nput = box_unref\n");

	assert_int_equal(plan.types.count, 1);
	assert_int_equal(plan.types.items[0].layout.count_offset, 10);
	assert_int_equal(plan.types.items[0].layout.count_width, 2);
}

static void missing_debug_info_is_said(UNUSED_STATE)
{
	auto_plan struct plan plan = plan_of("-O2 -x c", PLAIN, NULL);

	assert_int_equal(plan.types.count, 0);
	assert_non_null(strstr(plan.debug_obstacle ?: "", "-g"));
}

static void a_cut_plan_is_refused(UNUSED_STATE)
{
	auto_plan struct plan plan = plan_of("-g -O2 -x c", PLAIN, NULL);
	auto_vec byte_vec bytes = { 0 };

	plan_serialize(&plan, &bytes);
	while (bytes.count--)
		assert_false(plan_deserialize(&(struct plan){ 0 }, &bytes));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_count_is_found_and_each_write_is_probed),
		cmocka_unit_test(the_put_shows_how_a_count_is_read),
		cmocka_unit_test(a_length_is_no_count_whatever_its_name),
		cmocka_unit_test(a_spec_finds_the_count_of_a_stripped_library),
		cmocka_unit_test(missing_debug_info_is_said),
		cmocka_unit_test(a_cut_plan_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
