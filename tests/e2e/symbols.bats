#!/usr/bin/env bats
# Symbols are right or absent: whatever happens to a binary and its debug info, a report names the
# line that was built, or none.

load helpers

CASE=error-path-early-return

setup() {
	enter_sandbox
	mkdir work
	cd work || return
}

teardown() {
	[[ -z ${server-} ]] || kill "$server"
}

record() {
	fault=main.c:$(marked_line main.c)
	collect_case $CASE
}

# blamed [ARGUMENT]...: FILE:LINE of the one finding, or "absent".
blamed() {
	report_json leaks '.findings | select(length == 1)[0].blame
		| if .line then "\(.file | split("/") | last):\(.line)" else "absent" end' \
		--no-cache "${@:-trace.zst}"
}

# Builds the same program with every line moved.
rebuild() {
	sed -i '1s/^/static volatile int moved __attribute__((used));\n\n\n/' main.c
	compile prog main.c "$@"
}

forget_cache() {
	export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/another-cache
}

split_off_debug_file() {
	objcopy --only-keep-debug prog prog.dbg
	objcopy --strip-all "$@" prog
}

# Leaves only the trace.
delete_build() {
	find . -mindepth 1 ! -name trace.zst -delete
}

# Discovery reads more of the debug info than a spec does.
assert_discovery_agrees() {
	refcnt-collect -o ../discovered.zst ./prog
	assert_equal "$(blamed ../discovered.zst)" "$fault"
}

assert_survives_rebuild_and_deletion() {
	record
	assert_discovery_agrees
	assert_equal "$(blamed)" "$fault"
	rebuild "$@"
	assert_equal "$(blamed)" "$fault"
	delete_build
	assert_equal "$(blamed)" "$fault"
}

assert_build_survives() {
	compile_case $CASE "$@"
	assert_survives_rebuild_and_deletion "$@"
}

@test "DWARF 5" {
	assert_build_survives -gdwarf-5
}

@test "DWARF 4" {
	assert_build_survives -gdwarf-4
}

@test "LTO" {
	assert_build_survives -flto
}

@test "compressed debug sections, in a program that is not position independent" {
	assert_build_survives -gz -fno-pie -no-pie
}

@test "debug sections that zstd compressed" {
	compile_case $CASE
	objcopy --compress-debug-sections=zstd prog || skip "objcopy has no zstd"
	assert_survives_rebuild_and_deletion
}

@test "type units" {
	assert_build_survives -fdebug-types-section
}

@test "split DWARF 4" {
	assert_build_survives -gsplit-dwarf -gdwarf-4
}

@test "split DWARF with type units is read, or gives no verdict" {
	for version in 4 5; do
		compile_case $CASE -gsplit-dwarf -gdwarf-$version -fdebug-types-section
		run refcnt-collect --check ./prog
		((status == 1)) || assert_contains "$output" "without -fdebug-types-section"
		((status != 0))
	done
}

@test "no build-id" {
	assert_build_survives -Wl,--build-id=none
}

@test "split DWARF from gcc" {
	assert_build_survives -gsplit-dwarf
}

@test "split DWARF from clang, with absolute paths to the .dwo files" {
	need clang
	compile_case $CASE
	COMPILER=clang compile "$PWD/main.o" main.c -c -gsplit-dwarf
	clang -o prog main.o
	record
	assert_discovery_agrees

	local report
	report=$(report_json leaks .findings --no-cache trace.zst)
	assert_equal "$(blamed)" "$fault"
	delete_build
	assert_equal "$(report_json leaks '[.findings[].stack[].function]' --no-cache trace.zst)" \
		"$(jq -c '[.[].stack[].function]' <<<"$report")"
	assert_equal "$(find "$XDG_CACHE_HOME" -name '*%main.dwo' | wc -l)" 1
}

@test "a debug file behind .gnu_debuglink" {
	compile_case $CASE
	split_off_debug_file --add-gnu-debuglink=prog.dbg
	assert_survives_rebuild_and_deletion
}

@test "without a build-id, .gnu_debuglink's checksum decides" {
	compile_case $CASE -Wl,--build-id=none
	split_off_debug_file --add-gnu-debuglink=prog.dbg
	mkdir .debug
	mv prog.dbg .debug
	record
	forget_cache
	assert_equal "$(blamed)" "$fault"

	mv prog stripped
	rebuild -Wl,--build-id=none
	objcopy --only-keep-debug prog .debug/prog.dbg
	mv stripped prog
	assert_equal "$(blamed)" absent
}

@test "dwz, and a shared file from another build" {
	need dwz
	compile_case $CASE -gdwarf-4
	cp prog twin
	dwz -m shared.debug prog twin
	cp prog traced
	record
	assert_discovery_agrees
	assert_equal "$(blamed)" "$fault"

	sed -i s/endpoint/terminal/g main.c
	rebuild -gdwarf-4
	cp prog twin
	dwz -m shared.debug prog twin
	mv traced prog
	assert_equal "$(blamed)" "$fault"
	forget_cache
	assert_equal "$(blamed)" absent
}

@test "a rebuilt binary is never used, and the report falls back to module and offset" {
	compile_case $CASE
	cp prog ../original
	record
	rebuild
	forget_cache
	assert_equal "$(blamed)" absent
	run -1 refcnt-analyze leaks --stacks --no-cache trace.zst
	assert_contains "$(grep -oE 'prog\+0x[0-9a-f]+' <<<"$output" | cut -d + -f 2 | addr2line -i -e ../original)" "$fault"
}

@test "on another machine, a loaded database needs nothing else" {
	compile_case $CASE
	record
	refcnt-analyze load -o ../trace.db trace.zst
	delete_build
	forget_cache
	assert_equal "$(blamed ../trace.db)" "$fault"
}

@test "on another machine, --debug-dir takes a build tree, a build-id tree or a copied cache" {
	local id cache=$XDG_CACHE_HOME
	compile_case $CASE
	record
	id=$(readelf -n prog | sed -n 's/.*Build ID: //p')
	mkdir -p ../tree/deep/down "../ids/.build-id/${id:0:2}" ../wrong
	cp prog ../tree/deep/down
	objcopy --only-keep-debug prog "../ids/.build-id/${id:0:2}/${id:2}.debug"
	rebuild
	mv prog ../wrong
	forget_cache
	assert_equal "$(blamed --debug-dir ../wrong trace.zst)" absent
	assert_equal "$(blamed --debug-dir ../wrong --debug-dir ../tree trace.zst)" "$fault"
	assert_equal "$(blamed --debug-dir ../ids trace.zst)" "$fault"
	assert_equal "$(blamed --debug-dir "$cache" trace.zst)" "$fault"
}

@test "debuginfod is asked only with --debuginfod" {
	local id port
	need python3
	/sbin/ldconfig -p | grep -q libdebuginfod.so.1 || skip "libdebuginfod is not installed"
	compile_case $CASE
	id=$(readelf -n prog | sed -n 's/.*Build ID: //p')
	mkdir -p "../server/buildid/$id"
	cp prog "../server/buildid/$id/debuginfo"
	strip --strip-debug prog
	mkfifo ../banner
	python3 -u -m http.server --bind 127.0.0.1 -d ../server 0 >../banner 2>../requests 3>&- &
	server=$!
	read -r _ _ _ _ _ port _ <../banner
	export DEBUGINFOD_URLS=http://127.0.0.1:$port no_proxy=127.0.0.1
	use_empty_cache
	fault=main.c:$(marked_line main.c)
	sed -i /^count/d types.spec
	refcnt-collect --spec types.spec ./prog
	assert_equal "$(blamed)" absent
	assert_equal "$(<../requests)" ""
	assert_equal "$(blamed --debuginfod trace.zst)" "$fault"
}

@test "the cache is private, whatever the umask" {
	use_empty_cache
	umask 000
	compile_case $CASE
	record
	assert_equal "$(blamed)" "$fault"
	[[ -d $XDG_CACHE_HOME/refcnt/binaries ]]
	assert_equal "$(find "$XDG_CACHE_HOME/refcnt" -perm /077)" ""
}

@test "a cache that belongs to another user is left alone" {
	((EUID == 0)) || skip "only root can give a directory away"
	use_empty_cache
	install -d -m 777 -o 65534 "$XDG_CACHE_HOME/refcnt"
	compile_case $CASE
	record
	assert_equal "$(blamed)" "$fault"
	assert_equal "$(ls -A "$XDG_CACHE_HOME/refcnt")" ""
}

@test "a cache that cannot be made does not stop the run" {
	export XDG_CACHE_HOME=/dev/null/cache
	compile_case $CASE
	record
	assert_equal "$(blamed)" "$fault"
}

@test "the cache stays within its limit" {
	use_empty_cache
	export REFCNT_CACHE_MIB=4
	compile_case $CASE
	echo 'const char ballast[1 << 20] = { VERSION };' >ballast.c
	for version in 1 2 3 4 5 6; do
		compile prog main.c ballast.c -DVERSION=$version
		record
	done
	(($(find "$XDG_CACHE_HOME" -type f -exec cat {} + | wc -c) <= 4 << 20))
	rm prog
	assert_equal "$(blamed)" "$fault"
}

@test "runs that fill one cache at the same time all come out right" {
	local runs=()
	use_empty_cache
	compile_case $CASE
	for n in 1 2 3 4 5 6 7 8; do
		collect_case $CASE -o $n.zst &
		runs+=($!)
	done
	for pid in "${runs[@]}"; do
		wait "$pid"
	done
	rm prog
	for n in 1 2 3 4 5 6 7 8; do
		assert_equal "$(blamed $n.zst)" "main.c:$(marked_line main.c)"
	done
}
