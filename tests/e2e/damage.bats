#!/usr/bin/env bats
# A cut or damaged trace yields what can be trusted, says what is missing, and invents nothing.

load helpers

setup_file() {
	enter_sandbox
	compile prog files/traffic.c
	refcnt-collect --spec "$FIXTURES/files/traffic.spec" ./prog
	export SOUND=$PWD/trace.zst
}

harm_everywhere() {
	run -0 --separate-stderr "$BUILD/tests/tools/trace_damage" "$1" "$SOUND" harmed.zst
}

# The offset of the header of the last frame of events, which is the parent's.
last_event_frame() {
	LC_ALL=C grep -obUaP 'RCNT\x01\x00\x02\x00' "$SOUND" | tail -n 1 | cut -d: -f1
}

@test "the sound trace has a leak in each process, and zstd accepts it" {
	assert_equal "$(report_json check '[.complete, .leaked]' "$SOUND")" '[true,{"item":2}]'
	zstd -t "$SOUND"
}

@test "cut at any byte" {
	harm_everywhere cut
	assert_contains "$output" "$(wc -c <"$SOUND") tried"
}

@test "a bit flipped in any byte" {
	harm_everywhere flip
}

@test "a stretch zeroed anywhere" {
	harm_everywhere zero
}

@test "any one frame missing" {
	harm_everywhere drop
}

@test "a cut trace gives no clean verdict, and says where it stops" {
	head -c 100 "$SOUND" >trace.zst
	run -3 refcnt-analyze leaks trace.zst
	run refcnt-analyze info trace.zst
	assert_contains "$output" "stops at byte 100"
}

@test "a damaged frame costs its process the verdict, and spares the other's" {
	cp "$SOUND" trace.zst
	printf 'junk' | dd of=trace.zst bs=1 seek=$(($(last_event_frame) + 64)) conv=notrunc status=none
	assert_equal "$(report_json check '[.complete, .leaked]')" '[false,{"item":1}]'
	run refcnt-analyze info trace.zst
	assert_contains "$output" "unreadable from the frame at byte"
}
