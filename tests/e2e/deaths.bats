#!/usr/bin/env bats
# However a program ends, its last event is in the trace, and its crash stays its own.
# shellcheck disable=SC2154 # robust.bash and run set them

load helpers
load robust

setup_file() {
	build deaths.c
}

# dies STATUS ENDING SCENARIO...: the widget that it still holds is open, which is no leak.
dies() {
	faithfully "$1" deaths "${@:3}"
	assert_ledger
	assert_equal "$(endings)" "$2"
	assert_verdict 3 '[true,0]'
}

assert_crash_at() {
	local marker place
	run refcnt-analyze info trace.zst
	for marker; do
		place=$(cd "$FIXTURES/robust" && grep -nF "/* $marker */" deaths.c widget.h | cut -d: -f1,2)
		assert_contains "$output" "/${place:?} in "
	done
}

@test "SIGKILL" {
	dies 137 'crash|-9' killed
}

@test "SIGSEGV, with its stack in info" {
	dies 139 'crash|-11' faults
	assert_crash_at SEGV SCRIBBLE
	assert_contains "$output" scribble
}

@test "abort, with its stack in info" {
	dies 134 'crash|-6' aborts
	assert_crash_at ABORT
}

@test "a call through a null pointer shows its caller" {
	dies 139 'crash|-11' calls_null
	assert_crash_at 'NULL CALL'
}

@test "the program's own handler sees its crash first" {
	dies 139 'crash|-11' handles_its_fault
	assert_equal "$(<traced.out)" caught
	assert_crash_at SEGV
}

@test "a failing _exit is a crash" {
	dies 7 'crash|7' exits_at_once 7
}

@test "_exit(0) is an exit, through libc or not" {
	for scenario in exits_at_once exits_by_syscall; do
		faithfully 0 deaths $scenario 0
		assert_ledger
		assert_verdict 1 '[true,0,"leak"]'
	done
}

@test "exec" {
	dies 0 'exec|0' execs
}

@test "a stack overflow" {
	ulimit -s 512
	faithfully 139 deaths overflows_stack
	assert_equal "$(endings)" 'crash|-11'
	assert_ledger
}

@test "Ctrl-C on a terminal" {
	need script
	converse script -qec "exec refcnt-collect --spec '$SPEC' deaths pauses" /dev/null
	await_rendezvous
	printf '\003' >&7
	await_job 130
	assert_ledger
	assert_equal "$(endings)" 'crash|-2'
}

@test "a signal for refcnt-collect goes on to the program" {
	converse refcnt-collect --spec "$SPEC" deaths pauses
	await_rendezvous
	kill -TERM "$job"
	await_job 143
	assert_ledger
	assert_equal "$(endings)" 'crash|-15'
}

is_all_written() {
	[[ $(trace_events 2>/dev/null) == "$(ledger_events)" ]]
}

@test "the program runs on when refcnt-collect is killed, and what was written is readable" {
	converse refcnt-collect --spec "$SPEC" deaths pauses
	await_rendezvous
	eventually is_all_written
	written=$(ledger_events)
	kill -KILL "$job"
	await_job 137
	resume
	assert_equal "$(xargs <&8)" "child done"
	assert_equal "$(trace_events)" "$written"
	assert_verdict 3 '[false,0]'
}

@test "a trace is readable from the program's first moment" {
	converse refcnt-collect --spec "$SPEC" deaths pauses
	await_rendezvous
	kill -KILL "$job" "$pid"
	await_job 137
	assert_verdict 3 '[false,0]'
}

@test "a wild pointer faults in the program, not in the agent" {
	for address in 0x10000 0x4141414141414141 0xffffffffffffff00; do
		dies 139 'crash|-11' wild_pointer $address
		assert_crash_at GET WILD
	done
}

@test "so does an object that has been unmapped" {
	for how in "" by_syscall; do
		faithfully 139 deaths unmapped_object $how
		assert_crash_at GET
	done
}

@test "an object that is unmapped behind libc's back does not fault at exit" {
	faithfully 0 deaths unmaps_a_survivor
}

@test "a freed object" {
	faithfully 0 deaths freed_object
	assert_ledger
	assert_verdict 1 '[true,0,"use-after-free"]'
}

@test "a corrupt stack" {
	compile framed robust/deaths.c -fno-omit-frame-pointer
	balanced deaths corrupt_stack
	balanced ./framed corrupt_stack
}

@test "generated code" {
	balanced deaths generated_code
}
