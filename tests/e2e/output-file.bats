#!/usr/bin/env bats
# The trace file: its name, what it replaces, and a disk that has no room for it.
# shellcheck disable=SC2154 # robust.bash and run set them

load helpers
load robust

setup_file() {
	build deaths.c threads.c family.c
}

@test "-o fills in its placeholders" {
	before=$(date +%s)
	converse refcnt-collect -o '%e.%p.%h.%%.%t.zst' "$BATS_FILE_TMPDIR/family" child
	await_job 0
	name=$(echo "family.$job.$HOSTNAME.%."*.zst)
	seconds=${name##*%.}
	((before <= ${seconds%.zst} && ${seconds%.zst} <= $(date +%s)))
	refcnt-analyze check "$name"
}

@test "a bad placeholder or directory is refused before the command runs" {
	for name in 'a%z' 'a%' missing/trace.zst .; do
		run -125 collect -o "$name" touch ran
		assert_contains "$output" "$name"
		[[ ! -e ran ]]
	done
}

fail_to_start() {
	run -127 collect ./missing
	run -126 collect ./plain.txt
	run -127 collect ./orphan
	run -125 refcnt-collect --spec plain.txt family child
	run -125 collect --break nonsense family child
	run -0 collect --list family child
}

@test "a run that does not start leaves an earlier trace alone, and no new file" {
	echo text >plain.txt
	compile gone.so robust/plugin.c -shared -fPIC -DWORK=work
	compile orphan robust/host.c -Wl,--no-as-needed ./gone.so
	rm gone.so
	fail_to_start
	[[ ! -e trace.zst ]]
	collect family child
	cp trace.zst earlier.zst
	fail_to_start
	cmp trace.zst earlier.zst
}

@test "a shorter trace replaces a longer one whole" {
	collect threads shares
	rm ledger
	balanced family child
}

@test "two runs never share a file" {
	converse refcnt-collect --spec "$SPEC" deaths pauses
	await_rendezvous
	run -125 collect touch ran
	assert_contains "$output" "another refcnt-collect is writing trace.zst"
	[[ ! -e ran ]]
	resume
	await_job 0
	assert_ledger
}

@test "a run inside a run keeps to its own trace" {
	refcnt-collect -o outer.zst refcnt-collect --spec "$SPEC" family spawns
	assert_ledger
	assert_verdict 0 '[true,0]'
	assert_equal "$(query 'SELECT count(*) FROM events' outer.zst)" 0
}

@test "the trace can go to a pipe" {
	collect -o /dev/stdout threads shares | cat >trace.zst
	assert_ledger
	assert_verdict 0 '[true,0]'
}

@test "a device that takes nothing" {
	run -0 collect -o /dev/full family child
	assert_contains "$output" "No space left on device"
	assert_contains "$output" child
	run ! collect --check -o /dev/full family child
}

@test "a disk that fills up, under the cache too" {
	unshare --map-root-user --mount true || skip "cannot make a mount namespace"
	mkdir small
	# shellcheck disable=SC2016 # the inner shell expands it
	XDG_CACHE_HOME=$PWD/small SPEC=$SPEC run -0 unshare --map-root-user --mount sh -ec '
		mount -t tmpfs -o size=64k tmpfs small
		refcnt-collect --spec "$SPEC" -o small/trace.zst threads shares
		cp small/trace.zst .'
	assert_contains "$output" "No space left on device"
	assert_equal "$(ledger_events)" '64004|192000|64004|256004'
	assert_verdict 3 '[false,0]'
}

@test "a limit on file size" {
	use_empty_cache
	run -0 prlimit --fsize=30000 refcnt-collect --spec "$SPEC" threads shares
	assert_contains "$output" "File too large"
	assert_equal "$(ledger_events)" '64004|192000|64004|256004'
	assert_verdict 3 '[false,0]'
}

@test "a limit on address space" {
	prlimit --as=2000000000 refcnt-collect --spec "$SPEC" family spawns
	assert_ledger
	assert_verdict 0 '[true,0]'
}

@test "a program that has filled every buffer waits for the writer" {
	# So little address space leaves 64 buffers.
	converse prlimit --as=900000000 refcnt-collect --spec "$SPEC" deaths floods
	await_rendezvous
	kill -STOP "$job"
	resume
	early=$(timeout 1 cat <&8 || true)
	kill -CONT "$job"
	assert_equal "$early/$(cat <&8)" /done
	await_job 0
	assert_equal "$(query 'SELECT freed, gets, created, puts FROM type_totals')" "$(ledger_events)"
	assert_verdict 0 '[true,0]'
}

@test "closed standard descriptors" {
	collect family spawns <&- >&- 2>&-
	assert_ledger
	assert_verdict 0 '[true,0]'
}
