#!/usr/bin/env bats
# Threads, signal handlers and unusual stacks lose no event and cause no false finding.

load helpers
load robust

setup_file() {
	build threads.c fibers.c
}

@test "64 threads share objects, by atomic add and by compare-and-swap" {
	balanced threads shares
}

@test "lookups race with the last put" {
	balanced threads races_with_the_last_put
	assert_equal "$(query "SELECT count(*) FROM unseen_changes")" 0
}

@test "10,000 short threads reuse a few buffers" {
	balanced threads comes_and_goes
	assert_equal "$(<traced.out)" small
}

@test "threads that are still working at exit cause no unseen change" {
	for _ in 1 2 3; do
		faithfully 0 threads exits_under_threads
		assert_equal "$(report_json imbalance '[.complete, .unseen, .findings]')" '[true,0,[]]'
	done
}

@test "a worker that is about to put its reference at exit is no leak" {
	balanced threads exits_before_a_put
}

@test "more threads than there are buffers run on, and the loss is reported" {
	# So little address space leaves 64 buffers.
	MALLOC_ARENA_MAX=1 prlimit --as=900000000 --stack=1000000 refcnt-collect --spec "$SPEC" threads crowds
	assert_equal "$(ledger_events)" '130|130|130|260'
	assert_verdict 3 '[false,0]'
}

@test "a thread outlives main" {
	balanced threads outlives_main
}

@test "a 16 KB thread stack" {
	balanced threads small_stack
}

@test "threads that block every signal" {
	balanced threads blocks_signals
}

@test "makecontext coroutines on 4 KB stacks" {
	balanced threads switches_stacks
	assert_equal "$(query "SELECT sum(events) FROM sites JOIN stack_frames USING (stack_id)
		WHERE op = 'get' AND function = 'coroutine'")" 6000
}

@test "signal handlers interrupt probes on the same object" {
	balanced threads is_interrupted
}

@test "the same on a sigaltstack" {
	balanced threads alternate_stack
}

@test "handlers leave probes by siglongjmp, and recording goes on" {
	faithfully 0 threads jumps_out_of_handlers
	assert_equal "$(trace_events 'object_id > 1')" "$(ledger_events)"
	assert_equal "$(report_json imbalance '[.complete, .findings]')" '[true,[]]'
}

@test "the program finds its signal dispositions as they were" {
	trap '' USR1 PIPE
	balanced threads looks_at_handlers
}

@test "fibers that a signal handler switches" {
	balanced fibers on_one_thread
}

@test "the same when they move between threads" {
	balanced fibers between_threads
}
