#!/usr/bin/env bats
# What earlier releases stored. fixtures/stored has a folder for each version of the formats, which
# is never rewritten. Each trace records the command that made it, on programs of tests/fixtures.

load helpers

STORED=$FIXTURES/stored

@test "every stored trace and database opens whole" {
	local file
	for file in "$STORED"/*/trace.{zst,db}; do
		refcnt-analyze sql --format csv --file "$STORED/facts.sql" "$file" | tr -d '\r' |
			diff "${file%/*}/facts.csv" -
		assert_equal "$(report_json check '[.complete, .unseen, .leaked.order > 0]' "$file")" '[true,0,true]'
	done
}

@test "a stored database keeps its findings, lines and source" {
	local file
	for file in "$STORED"/*/trace.db; do
		report_json check '.findings[] | "\(.kind) \(.type) \(.blame.file):\(.blame.line) \(.source)"' "$file" |
			sort | diff "${file%/*}/findings.txt" -
	done
}

@test "a database of version 1 combines with a newer one" {
	refcnt-analyze load -o newer.db "$STORED/1/trace.zst"
	refcnt-analyze load -o both.db "$STORED/1/trace.db" newer.db
	assert_equal "$(query 'SELECT count(*) FROM traces' both.db)" 2
	assert_equal "$(report_json check .leaked.order both.db)" \
		"$(report_json check '.leaked.order * 2' "$STORED/1/trace.db")"
}

@test "every report runs on what was stored, and leaves it as it is" {
	local file report
	cp -r "$STORED" stored
	for file in stored/*/trace.{zst,db}; do
		for report in summary info objects callers tree holders growth suppress report; do
			refcnt-analyze "$report" -o "out.$report" "$file"
			[[ -s out.$report ]]
		done
		assert_contains "$(refcnt-analyze history "$file" 'order#3@2')" "leaked"
	done
	diff -r "$STORED" stored
}
