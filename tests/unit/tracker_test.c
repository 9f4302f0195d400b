/* Rows go in, and the lives of objects come out: births, deaths, faults and fates. */
#include "common/lifecycle/tracker.h"
#include "common/trace/trace_records.h"

#include "unit.h"

enum {
	TYPE = 1,
	PROCESS = 1,
	A = 0x1000,
	B = 0x2000,
	SLOTS = 16,
};

/* Each is the stack of a call from main, except that IN_PUT lies within the call of PUT. */
enum place {
	CREATE = 1,
	GET,
	PUT,
	IN_PUT,
	ELSEWHERE,
};

struct bench {
	struct trace *trace;
	struct lifecycle lifecycle;
	struct lifecycle_sink sink;
	struct tracker tracker;
	struct stream stream;
	uint32_t stacks[ELSEWHERE + 1];
	char *story; /* the events and fates so far, in words */
	uint64_t faults, fates[FATE_EXECED + 1];
};

static void story_add(struct bench *bench, char *words)
{
	bench->story = reconcat(bench->story, bench->story, *bench->story ? ", " : "", words, NULL);
	free(words);
}

static void on_event(void *context, struct object *object, const struct event *event)
{
	static const char *const ops[] = {
		[OP_NEW] = "new",   [OP_GET] = "get",	  [OP_PUT] = "put",
		[OP_FREE] = "free", [OP_FOUND] = "found", [OP_UNSEEN] = "unseen"
	};
	static const char *const faults[] = { "", " over-release", " use-after-free",
					      " freed-while-held" };
	struct bench *bench = context;

	bench->faults += event->fault != FAULT_NONE;
	story_add(bench, xasprintf("#%u %s %d%s", object->serial, ops[event->op], (int)event->count,
				   faults[event->fault]));
}

static void on_end(void *context, struct object *object, enum fate fate)
{
	static const char *const fates[] = { "freed", "leaked",	   "open",
					     "kept",  "inherited", "execed" };
	struct bench *bench = context;

	bench->fates[fate]++;
	if (fate != FATE_FREED)
		story_add(bench, xasprintf("#%u %s", object->serial, fates[fate]));
}

static void bench_fini(struct bench *bench)
{
	tracker_fini(&bench->tracker);
	stream_fini(&bench->stream);
	lifecycle_fini(&bench->lifecycle);
	trace_close(bench->trace);
	free(bench->story);
}

/* One process, which exits. */
static void bench_init(struct bench *bench)
{
	struct trace *trace = trace_new("");

	*bench = (struct bench){
		.trace = trace,
		.lifecycle = { .trace = trace, .conduct = XCNEWVEC(struct type_conduct, TYPE + 1) },
		.sink = { .context = bench, .event = on_event, .end = on_end },
		.story = xstrdup(""),
	};
	vec_push(&trace->types, { .name = xstrdup("t"), .origin = xstrdup(""), .count_width = 4 });
	vec_push(&trace->processes,
		 { .command = xstrdup(""), .is_whole = true, .ending = ENDING_EXIT });
	for (uint64_t place = CREATE; place <= ELSEWHERE; place++) {
		uint32_t call = trace_stack_findnew(trace, 0, 0, place == IN_PUT ? PUT : place);

		bench->stacks[place] = trace_stack_findnew(trace, call, 0, 100 + place);
	}
	tracker_init(&bench->tracker, &bench->lifecycle, &bench->sink, PROCESS);
}

#define BENCH(name)                                             \
	__attribute__((cleanup(bench_fini))) struct bench name; \
	bench_init(&(name))

static struct trace_process *process_of(struct bench *bench)
{
	return &bench->trace->processes.items[PROCESS];
}

static void row_feed(struct bench *bench, enum place place, enum action action, unsigned flags,
		     int32_t delta, uint64_t object, int32_t count)
{
	struct row row = { .object = object,
			   .count = count,
			   .site = SITE_FIRST + bench->stream.sites.count };

	vec_push(&bench->stream.sites, { .stack = bench->stacks[place],
					 .delta = delta,
					 .type = TYPE,
					 .flags = flags,
					 .action = action });
	tracker_feed(&bench->tracker, &bench->stream, &row, 1);
}

static void store(struct bench *bench, enum place place, uint64_t object, int32_t count)
{
	row_feed(bench, place, ACTION_SET, 0, 0, object, count);
}

/* COUNT is the one that the change leaves. */
static void get(struct bench *bench, uint64_t object, int32_t count)
{
	row_feed(bench, GET, ACTION_CHANGE, 0, 1, object, count);
}

static void put(struct bench *bench, uint64_t object, int32_t count)
{
	row_feed(bench, PUT, ACTION_CHANGE, 0, -1, object, count);
}

static void deallocate(struct bench *bench, uint64_t object, int32_t count)
{
	row_feed(bench, IN_PUT, ACTION_FREE, SITE_ALLOCATOR, 0, object, count);
}

static void move(struct bench *bench, uint64_t from, uint64_t to)
{
	tracker_feed(&bench->tracker, &bench->stream,
		     &(struct row){ .site = SITE_HOLDER, .object = to }, 1);
	row_feed(bench, ELSEWHERE, ACTION_MOVE, SITE_ALLOCATOR | SITE_NO_COUNT, 0, from, 0);
}

static void survive(struct bench *bench, uint64_t object, int64_t count)
{
	vec_push(&process_of(bench)->survivors, { .object = object, .count = count, .type = TYPE });
}

static const char *story_finish(struct bench *bench)
{
	tracker_finish(&bench->tracker, &(struct heirs){ 0 });
	return bench->story;
}

static void a_reused_address_starts_a_new_life(UNUSED_STATE)
{
	BENCH(bench);

	store(&bench, CREATE, A, 1);
	put(&bench, A, 0);
	deallocate(&bench, A, 0);
	store(&bench, CREATE, A, 1);
	get(&bench, A, 2);
	assert_string_equal(story_finish(&bench),
			    "#1 new 1, #1 put 0, #1 free 0, #2 new 1, #2 get 2, #2 leaked");
}

static void only_the_first_fault_of_an_object_counts(UNUSED_STATE)
{
	BENCH(bench);

	store(&bench, CREATE, A, 1);
	put(&bench, A, 0);
	put(&bench, A, -1);
	put(&bench, A, -2);
	assert_string_equal(story_finish(&bench),
			    "#1 new 1, #1 put 0, #1 put -1 over-release, #1 put -2");
}

static void a_get_revives_a_pooled_object_but_not_a_freed_one(UNUSED_STATE)
{
	BENCH(bench);

	store(&bench, CREATE, A, 1);
	put(&bench, A, 0);
	get(&bench, A, 1);
	put(&bench, A, 0);
	deallocate(&bench, A, 0);
	get(&bench, A, 1);
	assert_string_equal(story_finish(&bench), "#1 new 1, #1 put 0, #1 get 1, #1 put 0, "
						  "#1 free 0, #1 get 1 use-after-free");
}

static void only_a_sole_owner_may_free_directly(UNUSED_STATE)
{
	BENCH(bench);

	store(&bench, CREATE, A, 1);
	deallocate(&bench, A, 1);
	store(&bench, CREATE, B, 1);
	get(&bench, B, 2);
	deallocate(&bench, B, 2);
	assert_string_equal(story_finish(&bench),
			    "#1 new 1, #1 free 1, #2 new 1, #2 get 2, #2 free 2 freed-while-held");
}

static void the_count_that_was_read_wins(UNUSED_STATE)
{
	BENCH(bench);

	store(&bench, CREATE, A, 1);
	put(&bench, A, 2);
	survive(&bench, A, 1);
	assert_string_equal(story_finish(&bench),
			    "#1 new 1, #1 unseen 3, #1 put 2, #1 unseen 1, #1 leaked");
}

static void a_stored_zero_is_a_birth_only_if_a_get_follows(UNUSED_STATE)
{
	BENCH(bench);

	store(&bench, CREATE, A, 0);
	store(&bench, CREATE, B, 0);
	get(&bench, B, 1);
	assert_string_equal(story_finish(&bench), "#1 new 0, #1 get 1, #1 leaked");
}

static void a_large_count_is_a_birth_once_it_is_found_again(UNUSED_STATE)
{
	BENCH(bench);

	store(&bench, CREATE, A, 300);
	put(&bench, A, 299);
	store(&bench, CREATE, B, 5000);
	survive(&bench, B, 5000);
	assert_string_equal(story_finish(&bench),
			    "#1 new 300, #1 put 299, #2 new 5000, #1 leaked, #2 leaked");
}

static void a_destructors_poison_is_no_birth(UNUSED_STATE)
{
	BENCH(bench);

	store(&bench, CREATE, A, 1);
	put(&bench, A, 0);
	store(&bench, IN_PUT, A, 0xdead);
	put(&bench, A, 0xdead - 1);
	assert_string_equal(story_finish(&bench), "#1 new 1, #1 put 0, #1 put -1 over-release");
}

static void a_moved_object_leaves_its_address_to_another(UNUSED_STATE)
{
	BENCH(bench);

	store(&bench, CREATE, A, 2);
	move(&bench, A, B);
	store(&bench, CREATE, A, 1);
	put(&bench, B, 1);
	put(&bench, A, 0);
	assert_string_equal(story_finish(&bench),
			    "#1 new 2, #2 new 1, #1 put 1, #2 put 0, #1 leaked");
}

static void a_child_answers_only_for_its_own_references(UNUSED_STATE)
{
	BENCH(bench);

	process_of(&bench)->is_forked = true;
	get(&bench, A, 2);
	put(&bench, A, 1);
	get(&bench, B, 2);
	assert_string_equal(story_finish(&bench), "#1 found 1, #1 get 2, #1 put 1, #2 found 1, "
						  "#2 get 2, #1 inherited, #2 leaked");
}

static void only_an_exit_makes_a_leak(UNUSED_STATE)
{
	static const char *const stories[] = { [ENDING_RUNNING] = "#1 new 1, #1 open",
					       [ENDING_EXIT] = "#1 new 1, #1 leaked",
					       [ENDING_EXEC] = "#1 new 1, #1 execed",
					       [ENDING_CRASH] = "#1 new 1, #1 open" };

	for (size_t ending = 0; ending < ARRAY_SIZE(stories); ending++) {
		BENCH(bench);

		process_of(&bench)->ending = ending;
		store(&bench, CREATE, A, 1);
		assert_string_equal(story_finish(&bench), stories[ending]);
	}
}

/* Makes one correct change to a heap of SLOTS addresses. Returns whether it was a birth. */
static bool step_take(struct bench *bench, int32_t *counts, uint64_t *seed)
{
	uint64_t slot = random_below(seed, SLOTS), other = random_below(seed, SLOTS);
	uint64_t object = A + slot * 16, choice = random_below(seed, 8);

	if (!counts[slot]) {
		store(bench, CREATE, object, counts[slot] = (int32_t)(1 + choice % 3));
		return true;
	}
	if (choice < 2) {
		get(bench, object, ++counts[slot]);
	} else if (choice < 4 && !counts[other]) {
		move(bench, object, A + other * 16);
		counts[other] = counts[slot];
		counts[slot] = 0;
	} else {
		put(bench, object, --counts[slot]);
		if (!counts[slot])
			deallocate(bench, object, 0);
	}
	return false;
}

static void random_correct_programs_have_no_fault(UNUSED_STATE)
{
	for (uint64_t round = 0, seed = 1; round < 100; round++) {
		int32_t counts[SLOTS] = { 0 };
		uint64_t born = 0, alive = 0;
		BENCH(bench);

		for (int step = 0; step < 300; step++)
			born += step_take(&bench, counts, &seed);
		for (size_t slot = 0; slot < SLOTS; slot++)
			alive += counts[slot] > 0;
		assert_null(strstr(story_finish(&bench), "unseen"));
		assert_int_equal(bench.faults, 0);
		assert_int_equal(bench.fates[FATE_LEAKED], alive);
		assert_int_equal(bench.fates[FATE_FREED], born - alive);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reused_address_starts_a_new_life),
		cmocka_unit_test(only_the_first_fault_of_an_object_counts),
		cmocka_unit_test(a_get_revives_a_pooled_object_but_not_a_freed_one),
		cmocka_unit_test(only_a_sole_owner_may_free_directly),
		cmocka_unit_test(the_count_that_was_read_wins),
		cmocka_unit_test(a_stored_zero_is_a_birth_only_if_a_get_follows),
		cmocka_unit_test(a_large_count_is_a_birth_once_it_is_found_again),
		cmocka_unit_test(a_destructors_poison_is_no_birth),
		cmocka_unit_test(a_moved_object_leaves_its_address_to_another),
		cmocka_unit_test(a_child_answers_only_for_its_own_references),
		cmocka_unit_test(only_an_exit_makes_a_leak),
		cmocka_unit_test(random_correct_programs_have_no_fault),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
