#!/usr/bin/env bats
# Whoever signals refcnt-collect, or its process group, reaches the program exactly once.
# shellcheck disable=SC2154 # robust.bash sets them

load helpers
load robust

setup_file() {
	build signals.c deaths.c
}

listen() {
	converse refcnt-collect --spec "$SPEC" signals listens "$@"
	await_rendezvous
}

# hears SIGNAL [VALUE]: that is the next signal that the program prints.
hears() {
	local line
	read -r -t 60 -u 8 line
	assert_equal "$line" "$(kill -l "$1"):${2:-0}"
}

# Lower signals are delivered first, so a duplicate would come before this one.
hears_no_more() {
	kill -RTMAX-1 "$job"
	hears RTMAX-1
}

hang_up() {
	kill -RTMAX "$job"
	await_job 0
	assert_verdict 0 '[true,0]'
}

# is_in_state LETTER PID
is_in_state() {
	grep -q "^State:.$1" "/proc/$2/status"
}

@test "each signal arrives once, sent to the group or to refcnt-collect alone" {
	listen
	for signal in HUP INT QUIT ABRT USR1 SEGV PIPE ALRM TERM CHLD TSTP CONT URG XFSZ WINCH RTMIN; do
		for target in "-$job" "$job"; do
			kill -s $signal -- "$target"
			hears $signal
			hears_no_more
		done
	done
	hang_up
}

@test "real-time signals keep their values and their order" {
	listen
	for value in 7 8 9; do
		signals queues "$job" "$(kill -l RTMIN)" $value
	done
	for value in 7 8 9; do
		hears RTMIN $value
	done
	hang_up
}

@test "a program that makes itself a group's leader still gets the group's signals" {
	listen leads
	kill -TERM -- "-$job"
	hears TERM
	hears_no_more
	hang_up
}

@test "the job stops and continues as one" {
	converse refcnt-collect --spec "$SPEC" deaths pauses
	await_rendezvous
	for target in "-$job" "$job"; do
		kill -TSTP -- "$target"
		eventually is_in_state T "$pid"
		eventually is_in_state T "$job"
		kill -CONT -- "$target"
		eventually is_in_state S "$pid"
	done
	kill -STOP -- "-$job"
	eventually is_in_state T "$pid"
	kill -CONT "$job"
	resume
	await_job 0
}

@test "timeout ends the program, and the trace is whole" {
	converse timeout 600 refcnt-collect --spec "$SPEC" deaths pauses
	await_rendezvous
	kill -ALRM "$job"
	await_job 124
	assert_ledger
	assert_equal "$(endings)" 'crash|-15'
}
