#!/usr/bin/env bats
# Runs each recipe of docs/test-suites.md, as written there, on a project with one leaking test.

load helpers

setup() {
	local source=$FIXTURES/cases/error-path-early-return
	enter_sandbox
	cp "$FIXTURES"/suite/* .
	cp "$source/main.c" leaky.c
	patch -s -o tidy.c leaky.c "$source/fix.patch"
}

# recipe HEADING LANGUAGE
recipe() {
	awk -v heading="## $1" -v fence="\`\`\`$2" '
		/^## / { in_section = $0 == heading }
		$0 == "```" { in_block = 0 }
		in_section && in_block
		$0 == fence { in_block = 1 }' "$ROOT/docs/test-suites.md" | grep .
}

# add_recipe FILE HEADING LANGUAGE
add_recipe() {
	recipe "$2" "$3" >snippet
	sed -i '/^# RECIPE$/r snippet' "$1"
}

follow() {
	local commands
	commands=$(recipe "$1" sh) || return 99
	bash -ec "$commands"
}

assert_leak_shown() {
	assert_contains "$output" "leaky.c:$(marked_line leaky.c)"
}

assert_a_trace_each() {
	assert_equal "$(find . -name 'refcnt-*.zst' -printf '%f\n' | sort | sed 's/[0-9]\+/PID/' | xargs)" \
		"refcnt-leaky-PID.zst refcnt-tidy-PID.zst"
}

assert_meson_failed_the_leak() {
	assert_equal "$(jq -r '"\(.name) \(.result)"' build/meson-logs/testlog*.json | sort | xargs)" \
		"leaky FAIL tidy OK"
	output=$(cat build/meson-logs/testlog*.txt)
	assert_leak_shown
	assert_a_trace_each
}

@test "meson: a wrapper fails the leaking test, and the traces make one report" {
	need meson ninja xmllint
	run ! follow Meson
	assert_meson_failed_the_leak
	run -1 follow "One report for the whole suite"
	assert_equal "$(xmllint --xpath 'count(//failure)' refcnt.xml)" 1
}

@test "meson: a test setup fails the leaking test until its leak is suppressed" {
	need meson ninja
	add_recipe meson.build "Meson, as a test setup" meson
	touch refcnt.supp
	run ! follow "Meson, as a test setup"
	assert_meson_failed_the_leak
	follow "A project that already leaks"
	follow "Meson, as a test setup"
}

@test "CTest fails the leaking test" {
	need cmake
	add_recipe CMakeLists.txt CTest cmake
	run ! follow CTest
	assert_contains "$output" "1 tests failed out of 2"
	assert_contains "$output" "leaky (Failed)"
	assert_leak_shown
	assert_a_trace_each
}

@test "automake fails the leaking test" {
	need autoreconf automake
	autoreconf -i
	run ! follow Automake
	assert_contains "$output" "FAIL: leaky"
	assert_contains "$output" "PASS: tidy"
	assert_leak_shown
	assert_a_trace_each
}

@test "a whole make check has the one finding, and none in the tools" {
	need autoreconf automake
	autoreconf -i
	run ! follow "Any other runner"
	assert_contains "$output" "PASS: leaky"
	assert_leak_shown
	assert_equal "$(report_json check '.findings | length' refcnt-all.zst)" 1
}
