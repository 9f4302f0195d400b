#!/usr/bin/env bats
# Source files are saved with the binary, so that a report quotes what ran.

load helpers

CASE=error-path-early-return

setup() {
	enter_sandbox
	use_empty_cache
	mkdir tree
	cd tree || return
}

record() {
	refcnt-collect -o ../trace.zst ./prog >/dev/null
}

quoted() {
	report_json leaks '.findings[0].source' --no-cache "$@" "$BATS_TEST_TMPDIR/trace.zst"
}

assert_quoted() {
	assert_contains "$(quoted "$@")" '/* FAULT */'
}

archive() {
	echo "$XDG_CACHE_HOME"/refcnt/binaries/"$(readelf -n prog | awk '/Build ID/ { print $3 }')"/sources
}

@test "an old trace quotes what ran, after the source is edited or deleted" {
	local build before
	for build in 'gcc -gdwarf-5' 'gcc -gdwarf-4' 'gcc -flto' 'gcc -gsplit-dwarf' 'gcc -gz' \
		'clang -gdwarf-5' 'clang -gdwarf-4' 'clang -gsplit-dwarf' 'clang -gz'; do
		COMPILER=${build% *} compile_case $CASE "${build#* }"
		record
		assert_contains "$build: $(quoted)" '/* FAULT */'
		before=$(refcnt-analyze report --no-cache ../trace.zst)
		sed -i 's/FAULT/EDITED/; 1s/^/\n/' main.c
		touch -d '-1 hour' main.c
		assert_equal "$(refcnt-analyze report --no-cache ../trace.zst)" "$before"
		rm ./*
		assert_equal "$(refcnt-analyze report --no-cache ../trace.zst)" "$before"
	done
	# The page shows the lines around the one at fault.
	assert_contains "$before" "$(grep -B 1 -F '/* FAULT */' "$FIXTURES/cases/$CASE/main.c" | head -1 | tr -d '\t' | cut -d '<' -f 1)"
}

@test "each build keeps its own version of a file" {
	compile_case $CASE
	record
	mv ../trace.zst ../old.zst
	sed -i 's/FAULT/SECOND/; 1s/^/\n/' main.c
	compile prog main.c
	record
	assert_contains "$(quoted)" SECOND
	assert_contains "$(report_json leaks '.findings[0].source' ../old.zst)" FAULT
}

@test "without a checksum, a file newer than the binary is not saved until the build is made again" {
	compile_case $CASE
	touch -d '-1 hour' prog
	record
	assert_equal "$(quoted)" null
	touch -d '-2 hours' main.c
	assert_equal "$(quoted)" null
	compile_case $CASE
	record
	assert_quoted
}

@test "a checksum outweighs the time, either way" {
	need clang
	local flag
	for flag in -gdwarf-5 -gdwarf64 -gz -gsplit-dwarf; do
		rm -rf "$XDG_CACHE_HOME/refcnt/binaries"
		COMPILER=clang compile_case $CASE -gdwarf-5 $flag
		touch -d '+1 hour' main.c
		record
		assert_quoted
		rm -r "$XDG_CACHE_HOME/refcnt/binaries"
		sed -i 's/FAULT/WRONG/' main.c
		touch -d '-1 hour' main.c
		record
		assert_equal "$(quoted)" null
	done
}

@test "sources are saved once, for their owner alone, and without the system's headers" {
	local saved
	compile_case $CASE
	record
	saved=$(stat -c '%i %a' "$(archive)")
	assert_equal "${saved#* }" 600
	run -1 grep -c /usr/include "$(archive)"
	assert_equal "$(find "$XDG_CACHE_HOME" -name sources)" "$(archive)"
	touch prog
	record
	assert_equal "$(stat -c '%i %a' "$(archive)")" "$saved"
}

@test "a copy of the cache brings the sources to another machine" {
	compile_case $CASE
	record
	mv "$XDG_CACHE_HOME" ../copy
	rm ./*
	assert_quoted --debug-dir ../copy
}

@test "with no saved sources, the tree is quoted only while it is as it was compiled" {
	compile_case $CASE
	record
	rm "$(archive)"
	assert_quoted
	touch -d '+1 minute' main.c
	assert_equal "$(quoted)" null
}

@test "a damaged archive, or a pipe in a source's place, only costs the quote" {
	local size
	compile_case $CASE
	record
	for size in 600 40 3; do
		truncate -s $size "$(archive)"
		assert_equal "$(quoted)" null
	done
	rm -r "$XDG_CACHE_HOME/refcnt/binaries" main.c
	mkfifo main.c
	record
	assert_equal "$(quoted)" null
}
