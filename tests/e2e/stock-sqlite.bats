#!/usr/bin/env bats
# The installed SQL files, in the stock sqlite3 shell. `make install` copies schema/ as it is.

load shop

SCHEMA=$ROOT/schema

# stock FILE [COMMAND]...: runs the commands and then FILE on trace.db, and prints the rows as JSON.
stock() {
	sqlite3 -bail -json trace.db "${@:2}" ".read $SCHEMA/$1" | jq -c '.[]'
}

verdict() {
	sqlite3 "$1" 'SELECT * FROM findings; SELECT * FROM finding_objects; SELECT * FROM owners'
}

@test "every file runs by itself on a stored database, and leaves its verdict as it is" {
	need sqlite3
	local file
	refcnt-analyze load -o stored.db
	for file in "$SCHEMA"/*.sql "$SCHEMA"/reports/*.sql; do
		cp stored.db trace.db
		sqlite3 -bail trace.db <"$file" >/dev/null || die "$file failed"
		assert_equal "$(verdict trace.db)" "$(verdict stored.db)"
	done
}

@test "every report gives the rows that it gives inside refcnt-analyze" {
	need sqlite3
	local file
	refcnt-analyze load -o trace.db
	for file in $(cd "$SCHEMA" && grep -l '^-- Columns:' reports/*.sql); do
		assert_equal "$(stock "$file" | jq -c 'map_values((numbers + 0) // .)')" \
			"$(refcnt-analyze sql -f json --file "$SCHEMA/$file" trace.db |
				jq -c '.[] | map_values((numbers + 0) // .)')"
	done
}

@test "the reports give the rows of their commands" {
	need sqlite3
	local report
	refcnt-analyze load -o trace.db
	for report in callers summary objects holders; do
		[[ $(stock "reports/$report.sql") ]]
		assert_equal "$(stock "reports/$report.sql")" "$(refcnt-analyze $report -f json | jq -c '.[]')"
	done
	assert_equal "$(stock reports/findings.sql | jq -r .fingerprint)" "$(report_json check '.findings[].fingerprint')"
	assert_equal "$(stock reports/history_objects.sql | jq -r .object | sort)" \
		"$(stock reports/findings.sql | jq -r .example | sort -u)"
	assert_equal "$(stock reports/summary.sql ".parameter set :types '[\"item\"]'" \
		".read $SCHEMA/reports/filter.sql")" "$(refcnt-analyze summary -f json --type item | jq -c '.[]')"
}

@test "settle.sql judges again, with other excuses and wrappers" {
	need sqlite3
	refcnt-analyze load -o trace.db leaks.zst
	refcnt-analyze load -o skipped.db --skip audit leaks.zst
	[[ $(verdict trace.db) != "$(verdict skipped.db)" ]]
	stock settle.sql ".parameter set :skipped '[\"audit\"]'"
	assert_equal "$(verdict trace.db)" "$(verdict skipped.db)"
	stock settle.sql "INSERT INTO excuses SELECT id, 'by hand' FROM causes"
	assert_equal "$(sqlite3 trace.db 'SELECT count(*) FROM leaks')" 0
	run -1 refcnt-analyze leaks trace.db
}
