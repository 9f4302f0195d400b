#!/usr/bin/env bats
# The options of refcnt-collect: help, --check, checkpoints and --break.
# shellcheck disable=SC2154 # robust.bash and run set them

load helpers
load robust

setup_file() {
	build moments.c family.c deaths.c
}

@test "--help and the man page list the same options" {
	refcnt-collect --help | grep -oE '^  (-., |    )--[a-z-]+' | tr -d ' ' | sort >helped
	sed -n 's/\\-/-/g; /^.SH OPTIONS/,/^.SH EXIT/p' "$ROOT/man/refcnt-collect.1" |
		sed -n '/^.TP/{n;p}' | grep -oE '(-., )?--[a-z-]+' | tr -d ' ' | sort | diff helped -
	grep -q -- --checkpoint helped
}

@test "--version names the release" {
	assert_equal "$(refcnt-collect --version)" "$(refcnt-analyze --version | sed s/analyze/collect/)"
}

refused() {
	run -125 refcnt-collect "${@:2}"
	assert_contains "$output" "$1"
}

@test "a mistake gets one message, and a suggestion if there is one" {
	refused "did you mean --preset?" --perset glib true
	refused "did you mean 'gobject'?" --preset gobjcet true
	refused "unknown option -z" -z true
	refused "--spec needs a value" --spec
	refused "--check takes no value" --check=yes true
	refused "no command" --check
	refused "number of seconds" --wait soon true
	refused "goes with --check" --suppressions /dev/null true
	refused "thread#2:5" --break 'widget#0' true
	refused "runs no command" --checkpoint now true
}

@test "a mistyped --type gets a suggestion" {
	run -0 refcnt-collect --type wigdet family child
	assert_contains "$output" "did you mean 'widget'?"
}

@test "options after the command are the command's" {
	assert_equal "$(refcnt-collect echo --check -o x 2>/dev/null)" "--check -o x"
}

@test "--check passes a clean run, and leaves standard output to the command" {
	run -0 --separate-stderr collect --check family child
	assert_equal "$output" child
}

@test "--check fails on a finding, unless it is suppressed" {
	run -1 --separate-stderr collect --check moments marks
	assert_contains "$stderr" "moments.c:$(marked_line robust/moments.c GROW)"
	echo type:widget >known.supp
	run -0 collect --check --suppressions known.supp moments marks
}

@test "--check puts the command's own failure first, and fails a run that saw nothing" {
	run -7 collect --check deaths exits_at_once 7
	run -134 collect --check deaths aborts
	run -3 refcnt-collect --check true
}

@test "--check passes a script of the user's that has nothing to count" {
	printf '#!/bin/sh\n"$@"\n' >test.sh
	chmod +x test.sh
	run -0 refcnt-collect --check ./test.sh
	run -0 refcnt-collect --check /bin/sh test.sh
	run -3 refcnt-collect --check /bin/sh -c true
	echo true >plain.sh
	run -3 refcnt-collect --check /bin/sh plain.sh
}

@test "--check does not hold an interpreter's own counts against a script" {
	[[ -x /usr/bin/python3 ]] || skip "needs the system's Python"
	printf '#!/usr/bin/python3\nprint(1)\n' >test.py
	run -0 refcnt-collect --check /usr/bin/python3 test.py
}

@test "--check does not pass a script that runs a stripped program of the user's" {
	printf '#!/bin/sh\n./stripped child\ntrue\n' >test.sh
	compile stripped robust/family.c -s
	run -3 refcnt-collect --check /bin/sh test.sh
	assert_contains "$output" "stripped: "
}

assert_growth() {
	run refcnt-analyze growth --format csv "${@:2}" trace.zst
	assert_equal "$(grep -c "moments.c:$(marked_line robust/moments.c GROW)" <<<"$output")" 1
	assert_contains "$output" "$1"
}

@test "checkpoints from outside, and reports while the trace is being recorded" {
	converse refcnt-collect --spec "$SPEC" moments serves
	await_rendezvous
	refcnt-collect --checkpoint warm
	assert_ledger
	resume
	await_rendezvous
	refcnt-collect --checkpoint loaded -o trace.zst
	assert_ledger
	assert_growth 7,2,9 --from warm --to loaded
	assert_verdict 3 '[false,0]'
	run refcnt-analyze leaks --open trace.zst
	assert_contains "$output" "moments.c:$(marked_line robust/moments.c GROW)"
	resume
	await_job 0
	assert_growth 7,2,9 --from warm --to loaded
	refused "is not being recorded" --checkpoint late
}

@test "REFCNT_CHECKPOINT" {
	collect moments marks
	assert_growth 7,2,9 --from warm --to loaded
}

# The object and event of the get in borrow(), as reports name them.
borrowing() {
	collect "$@" >/dev/null
	query "SELECT name || ':' || seq FROM events JOIN object_names USING (object_id)
		JOIN stack_frames USING (stack_id) WHERE function = 'borrow'"
}

is_stopped() {
	grep -q '^State:.T' "/proc/$1/status"
}

@test "--break without a debugger stops the process, which can go on" {
	assert_equal "$(borrowing moments borrows)" 'widget#2:5'
	converse refcnt-collect --spec "$SPEC" --break 'widget#2:5' moments borrows 2>said
	eventually grep -q 'gdb -p' said
	pid=$(grep -oP 'gdb -p \K\d+' said)
	eventually is_stopped "$pid"
	assert_equal "$(timeout 0.2 cat <&8)" before
	kill -CONT "$pid"
	assert_equal "$(cat <&8)" borrowed
	await_job 0
}

assert_stops_in_borrow() {
	assert_contains "$output" SIGTRAP
	assert_contains "$output" "moments.c:$(marked_line robust/moments.c BORROW)"
	assert_contains "$output" " in main "
}

@test "--break under gdb shows the program's frames, on every run" {
	need gdb
	run -0 collect --break 'widget#2:5' -- gdb -nx -batch -ex run -ex bt -ex continue -ex run \
		-ex continue --args moments borrows
	assert_stops_in_borrow
	assert_equal "$(grep -c 'received signal SIGTRAP' <<<"$output")" 2
	assert_equal "$(grep -c 'exited normally' <<<"$output")" 2
}

@test "--break takes a process's number from a run without gdb" {
	need gdb
	event=$(borrowing moments forks_a_borrower)
	assert_equal "$event" 'widget#2@2:5'
	run -0 collect --break "$event" -- gdb -nx -batch -ex 'set follow-fork-mode child' -ex run \
		-ex bt -ex continue --args moments forks_a_borrower
	assert_stops_in_borrow
}

@test "--break says so when the event never comes" {
	run -0 collect --break 'widget#2:50' moments borrows
	assert_contains "$output" "no event 50 of widget#2"
}
