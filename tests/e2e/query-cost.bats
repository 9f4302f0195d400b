#!/usr/bin/env bats
# A query loads no more of a trace than it reads, and gets the rows that a full load gives.

load shop

# loaded ARGUMENT...: what `sql` loads for them, going by what it leaves in the cache.
loaded() {
	rm -rf "$XDG_CACHE_HOME/refcnt/cache"
	refcnt-analyze sql "$@" >/dev/null || (($? == 2))
	sqlite3 "$XDG_CACHE_HOME"/refcnt/cache/load-*.db "SELECT CASE
		WHEN EXISTS (SELECT 1 FROM events) THEN 'events'
		WHEN EXISTS (SELECT 1 FROM timeline) THEN 'sites' ELSE 'verdict' END"
}

# assert_same_rows [OPTION|TRACE]...: for every table and view.
assert_same_rows() {
	local name
	refcnt-analyze load -o full.db "$@"
	for name in $(sqlite3 full.db "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')"); do
		assert_equal "$name: $(refcnt-analyze sql --no-cache -f csv "$@" "SELECT * FROM $name")" \
			"$name: $(refcnt-analyze sql -f csv "$@" "SELECT 1 FROM events LIMIT 0; SELECT * FROM $name" | tail -n +2)"
	done
}

@test "only the level that a query reads is loaded" {
	need sqlite3
	local level sql
	while read -r level sql; do
		assert_equal "$sql: $(loaded trace.zst "$sql")" "$sql: $level"
	done <<-'END'
		verdict SELECT * FROM type_totals
		verdict SELECT * FROM leaks JOIN keeps_alive ON finding_id = id
		verdict SELECT * FROM holders, json_each('[1]')
		verdict WITH events AS (SELECT 1 AS n) SELECT n, 'objects' FROM events
		verdict CREATE TEMP VIEW v AS SELECT * FROM imbalance; SELECT count(*) FROM v
		verdict SELECT cuont FROM events
		sites SELECT * FROM stack_frames
		sites SELECT * FROM type_totals; SELECT symbols FROM modules
		events SELECT count(*) FROM events
		events SELECT count(*) FROM pairs
		events SELECT count(*) FROM object_names
		events SELECT count(*) FROM leaked_objects
		events SELECT peak FROM type_totals JOIN objects USING (type)
		events SELECT peak FROM type_totals NATURAL JOIN objects
		events WITH leaks AS (SELECT op FROM events) SELECT * FROM leaks
		events CREATE TEMP TABLE t AS SELECT 1 AS id; SELECT * FROM t WHERE id IN (SELECT id FROM objects)
		events SELECT count(*) FROM events; SELECT cuont FROM traces
		events CREATE TEMP TABLE t (n NOT NULL); INSERT INTO t SELECT max(id) FROM traces; SELECT * FROM events
		events SELECT name FROM sqlite_schema
		events SELECT count(*) FROM sqlite_schema
		events SELECT * FROM pragma_table_list
	END
	assert_equal "$(loaded --file "$ROOT/schema/reports/summary.sql")" verdict
	assert_equal "$(loaded --file "$ROOT/schema/reports/callers.sql")" sites
	assert_equal "$(loaded --file "$ROOT/schema/reports/history.sql")" events
}

@test "every table and view has the rows of a full load" {
	need sqlite3
	assert_same_rows trace.zst leaks.zst
	assert_same_rows --type order --skip audit trace.zst
}

@test "also with forks, libraries and checkpoints" {
	need sqlite3
	assert_same_rows "$FIXTURES/stored/1/trace.zst"
}

@test "trying a query writes no file" {
	run -2 refcnt-analyze sql trace.zst "ATTACH 'new.db' AS new; CREATE TABLE new.t (a)"
	run -2 refcnt-analyze sql trace.zst "VACUUM INTO 'new.db'"
	[[ ! -e new.db ]]
}
