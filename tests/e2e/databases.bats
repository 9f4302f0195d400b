#!/usr/bin/env bats
# load, sql and the cache.

load shop

# Every report on the given inputs, with their names taken out.
all_reports() {
	local report
	for report in check summary callers tree holders objects 'tree --finding 2' 'leaks --skip audit'; do
		# shellcheck disable=SC2086 # a command and its options
		refcnt-analyze $report --format json "$@" || (($? == 1))
	done
	refcnt-analyze history --format json "$@" order#3
	refcnt-analyze suppress "$@"
}

@test "a trace, its cached load and its database give the same answers" {
	use_empty_cache
	all_reports --no-cache trace.zst >expected
	[[ ! -e $XDG_CACHE_HOME/refcnt/cache ]]
	all_reports trace.zst | diff expected -
	query 'SELECT 1'
	all_reports trace.zst | diff expected -
	refcnt-analyze load -o trace.db
	rm -r shop shop.c trace.zst "$XDG_CACHE_HOME"
	all_reports trace.db | diff expected -
}

@test "databases and traces combine as traces do" {
	all_reports trace.zst clean.zst leaks.zst >expected
	refcnt-analyze load -o trace.db trace.zst
	refcnt-analyze load -o leaks.db leaks.zst
	all_reports trace.db clean.zst leaks.db | diff expected -
	refcnt-analyze load -o all.db trace.db clean.zst leaks.db
	all_reports all.db | diff expected -
}

@test "a database takes other suppressions than it was loaded with, and stays as it is" {
	echo owner:audit >rules.supp
	refcnt-analyze load -s rules.supp -o trace.db leaks.zst
	cp trace.db before.db
	assert_equal "$(sqlite3 trace.db 'SELECT count(*) FROM leaks')" 0
	run -1 refcnt-analyze leaks trace.db
	cmp trace.db before.db
}

@test "a second query reuses the load, unless the trace or the entry has changed" {
	use_empty_cache
	run -1 refcnt-analyze leaks
	local entry=("$XDG_CACHE_HOME"/refcnt/cache/load-*.db) inode
	inode=$(stat -c %i "${entry[@]}")
	run -0 refcnt-analyze summary
	assert_equal "$(stat -c %i "$XDG_CACHE_HOME"/refcnt/cache/load-*.db)" "$inode"
	truncate -s 5000 "${entry[0]}"
	run -1 refcnt-analyze leaks
	cat clean.zst >trace.zst
	run -0 refcnt-analyze leaks
	XDG_CACHE_HOME=/dev/null/none run -1 refcnt-analyze leaks leaks.zst
}

@test "a command that fails leaves the earlier output, and nothing else" {
	mkdir out
	echo earlier | tee out/old.db >out/old.json
	run -2 refcnt-analyze load -o out/old.db trace.zst missing.zst
	run -2 refcnt-analyze leaks -o out/old.json shop.c
	run -2 bash -c 'ulimit -f 8; refcnt-analyze load -o out/old.db'
	assert_equal "$(cat out/*)" $'earlier\nearlier'
}

@test "an output never replaces a trace or an input" {
	cp leaks.zst before.zst
	run -2 refcnt-analyze load -o leaks.zst clean.zst
	assert_contains "$output" "leaks.zst is a trace"
	cmp leaks.zst before.zst
	echo type:item >rules.supp
	run -2 refcnt-analyze suppress -s rules.supp -o rules.supp
	assert_equal "$(<rules.supp)" type:item
}

@test "Ctrl-C ends a load and leaves no file" {
	mkdir out
	mkfifo slow.supp
	# A background job would ignore SIGINT. The load has made its draft when it opens the rules.
	env --default-signal=INT refcnt-analyze load -s slow.supp -o out/trace.db &
	exec {writer}>slow.supp
	[[ $(ls out) ]]
	kill -INT $!
	wait $! || (($? == 130))
	exec {writer}>&-
	assert_equal "$(ls out)" ""
}

@test "sql takes a query as an argument, a file or standard input" {
	printf '\xef\xbb\xbf-- gets\r\nSELECT count(*) AS n\r\nFROM events WHERE op = '\''get'\'';\r\n' >gets.sql
	assert_equal "$(refcnt-analyze sql -f csv leaks.zst gets.sql)" $'n\n10'
	assert_equal "$(refcnt-analyze sql -f csv --file - leaks.zst <gets.sql)" $'n\n10'
	assert_equal "$(query 'CREATE TEMP TABLE t AS SELECT value FROM json_each("[4]"); SELECT * FROM t')" 4
	assert_equal "$(refcnt-analyze sql -f json 'SELECT 1e999 AS a, x'\''ff'\'' AS b, NULL AS c' | jq -c .)" \
		'[{"a":null,"b":"ff","c":null}]'
}

@test "a report's own file runs as a query" {
	assert_equal "$(refcnt-analyze sql --file "$ROOT/schema/reports/callers.sql")" "$(refcnt-analyze callers)"
}

@test "bad SQL is reported with its position" {
	run -2 refcnt-analyze sql trace.zst $'SELECT op,\n  cuont FROM events'
	assert_equal "$output" 'refcnt-analyze: query:2:3: no such column: cuont
      cuont FROM events
      ^'
}

@test "SQL cannot alter the input or write a file" {
	local input statement
	refcnt-analyze load -o trace.db
	cp trace.db before.db
	for input in trace.zst trace.db; do
		for statement in 'DELETE FROM events' 'DROP TABLE objects' 'CREATE TABLE t (a)' \
			"VACUUM INTO 'copy.db'" "ATTACH 'copy.db' AS copy" 'PRAGMA user_version = 7' \
			"UPDATE sqlite_master SET sql = ''"; do
			run -2 refcnt-analyze sql $input "$statement"
		done
	done
	cmp trace.db before.db
	[[ ! -e copy.db ]]
}

@test "with no query, sql is the sqlite3 shell, read-only" {
	need sqlite3
	mkdir tmp
	for _ in fresh cached; do
		TMPDIR=tmp run -0 refcnt-analyze sql -f csv leaks.zst <<<'SELECT refs FROM leaks;'
		assert_equal "${output//$'\r'/}" $'refs\n3'
	done
	run -2 refcnt-analyze sql leaks.zst <<<'DELETE FROM events;'
	assert_contains "$output" readonly
	assert_equal "$(ls tmp)" ""
}

@test "a file that is neither trace nor database gets one message" {
	sqlite3 other.db 'CREATE TABLE t (a)'
	refcnt-analyze load -o later.db
	head -c 9000 later.db >cut.db
	sqlite3 later.db 'PRAGMA user_version = 99'
	for input in missing.zst shop.c . other.db later.db cut.db; do
		run -2 refcnt-analyze leaks $input
		assert_equal "${#lines[@]}" 1
		assert_contains "$output" "$input"
	done
}

@test "a comment in a SQL file ends at any kind of line end" {
	printf 'SELECT 1 -- and\r+ 1\r' >sum.sql
	assert_equal "$(query sum.sql)" 2
}

@test "the ids of stacks may lie far apart, up to a limit" {
	local expected
	refcnt-analyze load -o sparse.db trace.zst
	expected=$(report_json check .findings sparse.db)
	sqlite3 sparse.db 'INSERT INTO stacks SELECT 5000000, NULL, frame_id, depth FROM stacks LIMIT 1'
	assert_equal "$(report_json check .findings sparse.db)" "$expected"
	sqlite3 sparse.db 'UPDATE stacks SET id = 1 << 40 WHERE id = 5000000'
	run -2 refcnt-analyze check sparse.db
	assert_contains "$output" 'damaged or too large'
}
