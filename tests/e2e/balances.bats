#!/usr/bin/env bats
# The views of schema/balances.sql come to the streaming verdict from the events alone.

load helpers

ALL_ROWS='SELECT * FROM balances; SELECT * FROM running_balances; SELECT * FROM leaked_objects;
	SELECT * FROM imbalanced_objects'

# Everything that the analyzer concluded or added up.
FORGET_VERDICT="UPDATE objects SET fate = '', count = 0, cause_id = NULL;
	UPDATE events SET fault = NULL, count = 0, pair_seq = NULL;
	UPDATE unseen_changes SET fault = NULL, count = 0, pair_seq = NULL;
	DELETE FROM causes; DELETE FROM outstanding; DELETE FROM findings; DELETE FROM type_totals;
	DELETE FROM sites"

setup() {
	need sqlite3
	enter_sandbox
}

# assert_agreement LABEL: on trace.zst. Adds what the views found to the file `found`.
assert_agreement() {
	local rows
	refcnt-analyze load -o trace.db trace.zst 2>/dev/null
	assert_equal "$1: $(sqlite3 -bail trace.db <"$FIXTURES/disagreements.sql")" "$1: "
	sqlite3 trace.db "SELECT 'leak' FROM leaked_objects UNION SELECT kind FROM imbalanced_objects
		UNION SELECT fact FROM object_facts" >>"$BATS_TEST_TMPDIR/found"
	rows=$(sqlite3 -bail trace.db "$ALL_ROWS" | cksum)
	assert_equal "$1: $(sqlite3 -bail trace.db "$FORGET_VERDICT; $ALL_ROWS" | cksum)" "$1: $rows"
	assert_equal "$1: $(sqlite3 -bail trace.db "DELETE FROM events; $ALL_ROWS")" "$1: "
	rm trace.zst
}

# assert_found WORD...: so that agreement on nothing cannot pass.
assert_found() {
	local word
	for word; do
		grep -qx "$word" "$BATS_TEST_TMPDIR/found" || die "no run had: $word"
	done
}

# cases_agree [--fixed]
cases_agree() {
	local expect name
	for expect in "$FIXTURES"/cases/*/expect.json; do
		name=$(basename "${expect%/*}")
		[[ ! ${1-} || -e $FIXTURES/cases/$name/fix.patch ]] || continue
		mkdir "$BATS_TEST_TMPDIR/$name"
		cd "$BATS_TEST_TMPDIR/$name" || return
		compile_case "$name" "$@"
		if [[ -e types.spec || -e preset ]]; then
			run collect_case "$name"
			assert_agreement "$name"
		fi
		run refcnt-collect ./prog
		assert_agreement "$name, no options"
	done
}

@test "on every case" {
	cases_agree
	assert_found leak over-release use-after-free freed-while-held inherited
}

@test "on every repaired twin" {
	cases_agree --fixed
	assert_equal "$(grep -xE 'over-release|use-after-free|freed-while-held' "$BATS_TEST_TMPDIR/found")" ""
}

@test "on objects that move, lie in other blocks, return to a pool or cross a fork" {
	local source
	for source in "$FIXTURES"/lifecycles/*.c*; do
		[[ $source != */fates.c && $(<"$source") == *'main('* ]] || continue
		compile prog "$source" -DGROWTH=1
		refcnt-collect ./prog
		assert_agreement "$source"
		grep -qF '/* FAULT */' "$source" || continue
		refcnt-collect ./prog leak
		assert_agreement "$source, leaking"
	done
	assert_found leak inherited final-put left-to-child pooled
}

@test "on generated traffic" {
	local seed
	for seed in ${SEEDS:-1 2 3 1004 1005 1006}; do
		"$BUILD/tests/tools/traffic_generate" "$seed" >traffic.c
		compile traffic traffic.c -I"$FIXTURES/robust" -w
		rm -f ledger
		refcnt-collect ./traffic
		assert_agreement "seed $seed"
	done
	assert_found leak over-release
}

@test "on objects whose events alone would mislead" {
	local scene expected
	compile prog lifecycles/fates.c
	while read -r scene expected; do
		: >found
		run refcnt-collect --spec "$FIXTURES/lifecycles/fates.spec" ./prog "$scene"
		[[ $(query 'SELECT count(*) FROM events') != 0 ]]
		assert_agreement "$scene"
		assert_equal "$scene: $(xargs <found)" "$scene: $expected"
	done <<-END
		kept kept
		static-balanced static
		static-leaked leak static
		on-stack on-stack
		overwritten gone
		wiped count-unsure
		revived leak
		unseen-put
		dips-below-zero over-release
		execs
		aborts
	END
}

@test "a changed event changes the answer" {
	compile_case clean-released-at-exit
	refcnt-collect ./prog
	refcnt-analyze load -o trace.db
	sqlite3 trace.db "UPDATE events SET delta = 0 WHERE op = 'put' AND object_id = 1;
		DELETE FROM events WHERE op = 'free' AND object_id = 1;
		UPDATE events SET delta = delta - 1 WHERE op = 'new' AND object_id = 2"
	assert_equal "$(sqlite3 trace.db 'SELECT object_id FROM leaked_objects')" 1
	assert_equal "$(sqlite3 trace.db 'SELECT object_id, kind FROM imbalanced_objects')" '2|over-release'
}

@test "on a database of version 1, alone or combined, and in the stock shell" {
	local old=$FIXTURES/stored/1 leaked
	# Version 1 has no object_facts, so what was kept on purpose looks leaked.
	leaked=$(query "SELECT count(*) FROM objects WHERE fate IN ('leaked', 'kept')" "$old/trace.db")
	assert_equal "$(query "$FIXTURES/disagreements.sql" "$old/trace.zst")" ""
	assert_equal "$(query "$FIXTURES/disagreements.sql" "$old/trace.db" | cut -d '|' -f 2,3)" \
		"$(query "SELECT 'leaked', id FROM objects WHERE fate = 'kept'" "$old/trace.db")"
	refcnt-analyze load -o both.db "$old/trace.db" "$old/trace.zst"
	assert_equal "$(sqlite3 both.db 'SELECT count(*) FROM leaked_objects')" \
		$((leaked + $(query 'SELECT count(*) FROM leaked_objects' "$old/trace.zst")))
	install -m 644 "$old/trace.db" old.db
	assert_equal "$(sqlite3 old.db ".read $ROOT/schema/balances.sql" 'SELECT count(*) FROM leaked_objects')" "$leaked"
}

@test "the views read the events in the order of their key, and one object's by that key" {
	local view
	refcnt-analyze load -o trace.db "$FIXTURES/stored/1/trace.zst"
	for view in balances running_balances imbalanced_objects; do
		refute_contains "$(sqlite3 trace.db "EXPLAIN QUERY PLAN SELECT * FROM $view")" 'FOR ORDER BY'
	done
	assert_equal "$(sqlite3 trace.db 'EXPLAIN QUERY PLAN SELECT * FROM leaked_objects' | grep -cE 'SCAN (e|events)$')" 1
	for view in balances running_balances; do
		run -0 sqlite3 trace.db "EXPLAIN QUERY PLAN SELECT * FROM $view WHERE object_id = 3"
		[[ ! $output =~ SCAN\ (e|events)($'\n'|$) ]]
	done
}

@test "refcnt-schema(5) describes them as they are" {
	awk -v section=BALANCES -f "$ROOT/man/schema_page.awk" "$ROOT/man/refcnt-schema.5" \
		"$ROOT/schema/balances.sql" | diff - "$ROOT/man/refcnt-schema.5"
}
