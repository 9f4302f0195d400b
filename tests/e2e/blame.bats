#!/usr/bin/env bats
# The engine behind the reports: pairs, holders, suppressed causes, levels of detail and the schema.

load helpers

SHELVES=$FIXTURES/blame/shelves.c

record() { # OUTPUT [ARGUMENT]
	refcnt-collect -o "$1" --spec "$FIXTURES/blame/shelves.spec" -- "$BATS_FILE_TMPDIR/shelves" "${@:2}"
}

setup_file() {
	enter_sandbox
	compile shelves "$SHELVES"
	record lost.zst
	record admired.zst admire
	record aborted.zst abort || true
	refcnt-analyze load -o lost.db lost.zst
}

setup() {
	enter_sandbox
	cp "$BATS_FILE_TMPDIR"/*.{zst,db} .
}

@test "borrowed pointers back to a lost object make no cycle" {
	assert_equal "$(query 'SELECT kind, line, objects, kept_alive, taken, returned, confidence FROM leaks' lost.zst)" \
		"leak|$(marked_line "$SHELVES")|1|3|4|3|high"
	assert_equal "$(query 'SELECT line FROM finding_releases JOIN locations USING (frame_id)' lost.zst)" \
		"$(marked_line "$SHELVES" RELEASE)"
}

@test "an object that is held and also lost is a finding of its own, with its global" {
	assert_equal "$(query 'SELECT line, name FROM leaks LEFT JOIN finding_globals ON finding_id = id' admired.zst)" \
		"$(marked_line "$SHELVES")|null"$'\n'"$(marked_line "$SHELVES" FAVOURITE)|favourite"
	assert_equal "$(report_json leaks .leaked admired.zst)" '{"book":3,"shelf":1}'
}

@test "a suppressed holder takes its dependants along, except one with a lost reference" {
	echo 'owner:browse' >rules
	refcnt-analyze load -o admired.db admired.zst
	for input in admired.zst admired.db; do
		assert_equal "$(report_json leaks .leaked -s rules "$input")" '{"book":1}'
	done
	assert_equal "$(report_json leaks .leaked -s rules lost.db)" '{}'
}

@test "an object whose own cause is suppressed still counts under its holder" {
	echo 'owner:admire' >rules
	assert_equal "$(report_json leaks '[.leaked, [.findings[].keeps_alive]]' -s rules admired.zst)" \
		'[{"book":3,"shelf":1},[{"book":3}]]'
}

@test "open objects are blamed on request, with holders known by habit" {
	assert_equal "$(report_json leaks .findings aborted.zst)" '[]'
	assert_equal "$(report_json leaks '.findings | map([.blame.line, .keeps_alive])' --open aborted.zst)" \
		"[[$(marked_line "$SHELVES"),{\"book\":3}]]"
	assert_equal "$(query 'SELECT DISTINCT evidence FROM holders' aborted.zst)" habit
}

@test "--skip moves the blame outward, on a trace and on a database" {
	for input in lost.zst lost.db; do
		assert_equal "$(report_json leaks '.findings[].blame.function' --skip '^brow' "$input")" main
	done
}

@test "one bug in two traces is one finding" {
	refcnt-analyze load -o both.db lost.zst admired.zst
	assert_equal "$(query 'SELECT objects, (SELECT count(*) FROM finding_processes WHERE finding_id = 1) FROM leaks WHERE id = 1' both.db)" '2|2'
	assert_equal "$(query 'SELECT count(DISTINCT object_id) FROM events' both.db)" 32
}

@test "a fingerprint survives shifted lines and another compiler setting" {
	{ printf '\n\n\n' && cat "$SHELVES"; } >shelves.c
	compile shifted shelves.c -O0
	refcnt-collect --spec "$FIXTURES/blame/shelves.spec" -- ./shifted
	assert_equal "$(query 'SELECT fingerprint FROM leaks')" 'leak:shelf:shelves.c:browse:shelf_get:1'
	assert_equal "$(query 'SELECT fingerprint FROM leaks' lost.db)" 'leak:shelf:shelves.c:browse:shelf_get:1'
}

@test "the verdict is the same at every level of detail" {
	refcnt-analyze load -o admired.db admired.zst
	assert_equal "$(report_json check .findings --no-cache admired.zst)" "$(report_json check .findings admired.db)"
}

@test "the stored pairs leave exactly the outstanding references" {
	for input in lost.db admired.zst; do
		assert_equal "$(query 'SELECT object_id, seq FROM events WHERE delta <> 0 AND pair_seq IS NULL' "$input")" \
			"$(query 'SELECT object_id, seq FROM outstanding ORDER BY 1, 2' "$input")"
	done
}

@test "long histories, long chains and many stacks each give the one right finding" {
	local marks shape
	mapfile -t marks < <(marked_line "$ROOT/bench/scale.c")
	compile scale "$ROOT/bench/scale.c"
	for shape in "hot ${marks[0]} 10" "stacks ${marks[0]} 10" "leaked ${marks[1]} 400"; do
		refcnt-collect -o "${shape%% *}.zst" --spec "$ROOT/bench/scale.spec" -- ./scale "${shape%% *}" 40000
		assert_equal "${shape%% *} $(report_json leaks '.findings[] | "\(.blame.line) \(.references)"' "${shape%% *}.zst")" "$shape"
	done
	assert_equal "$(query 'SELECT count(*), sum(pair_seq IS NULL) FROM events' hot.zst)" '39992|10'
}

@test "the stock shell runs every view" {
	need sqlite3
	local view
	for view in $(sqlite3 lost.db "SELECT name FROM sqlite_schema WHERE type = 'view'"); do
		sqlite3 -bail -readonly lost.db "SELECT * FROM $view" >/dev/null
	done
	assert_equal "$(sqlite3 lost.db 'PRAGMA integrity_check; SELECT function FROM leaks')" $'ok\nbrowse'
}

@test "each query in the cookbook prints what it says" {
	need sqlite3
	awk '/^```/ { if (file) file = ""; else file = $0 == "```sql" ? ++n ".sql" : n ".out"; next }
		file { print > file }' "$ROOT/docs/cookbook.md"
	[[ -e 5.sql ]]
	for sql in *.sql; do
		assert_equal "$(sqlite3 -bail -header -column lost.db <"$sql" | sed 's/ *$//')" "$(<"${sql%.sql}.out")"
	done
}

@test "refcnt-schema(5) is up to date, and every column has a comment" {
	awk -f "$ROOT/man/schema_page.awk" "$ROOT/man/refcnt-schema.5" "$ROOT"/schema/{tables,views}.sql >page
	diff page "$ROOT/man/refcnt-schema.5"
}

@test "the machine code names the line, with no source and no object that died properly" {
	local source=$FIXTURES/blame/handover.c level
	for level in -O0 -O2; do
		cp "$source" gone.c
		compile prog "$PWD/gone.c" $level
		rm gone.c
		refcnt-collect ./prog return
		assert_equal "$level $(report_json leaks '.findings | map([.blame.line, .lost_at.function])')" \
			"$level [[$(marked_line "$source" DROPPED),\"beta\"]]"
		refcnt-collect ./prog member
		assert_equal "$level $(report_json leaks '.findings | map([.blame.line, .left_in])')" \
			"$level [[$(marked_line "$source" STORED),\"viewer.previous\"]]"
		refcnt-collect ./prog local
		assert_equal "$level $(report_json leaks '.findings | map(.blame.line)')" \
			"$level [$(marked_line "$source" FILLED)]"
	done
}

@test "a sample of the mutation benchmark is blamed right" {
	need python3
	"$ROOT/bench/mutants.py" --build "$BUILD" --every 6 --at-least 0.9 "$ROOT"/bench/mutants/{cache,filter,frames,resolver,server}.c
}
