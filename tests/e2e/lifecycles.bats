#!/usr/bin/env bats
# Where objects begin and end: inside other blocks, moved by realloc, and across forks.

load helpers

HERE=$FIXTURES/lifecycles

findings() {
	report_json check '[.findings[] | "\(.kind) \(.blame.line)"] | join(", ")'
}

# twins NAME [FLAG]...: with no options, the program is clean as it is, and with an argument it has
# one finding, at its FAULT line.
twins() {
	local source=$HERE/$1.c build
	shift
	for build in 'gcc -O0' 'gcc -O2' 'clang -O2'; do
		COMPILER=${build% *} compile prog "$source" "${build#* }" "$@"
		run -0 refcnt-collect --check ./prog
		assert_equal "$(report_json check .unseen)" 0
		refcnt-collect ./prog leak
		assert_equal "$build: $(findings)" "$build: leak $(marked_line "$source")"
	done
}

@test "an object may be born with hundreds of references, and poison is no birth" {
	twins large-birth
}

@test "a counted member dies with the block that it lies in" {
	twins embedded
}

@test "an object that realloc moves is the same object" {
	twins reallocated
	assert_equal "$(query 'SELECT count(*) FROM objects')" 10
}

@test "counted entries move with their array, however it grows" {
	for growth in 1 2 3; do
		twins growing -DGROWTH=$growth
	done
}

@test "counted entries move with their std::vector" {
	for build in 'gcc -O0' 'gcc -O2' 'clang -O2'; do
		COMPILER=${build% *} compile prog "$HERE/vector.cc" "${build#* }" -std=c++17
		run -0 refcnt-collect --check ./prog
		assert_equal "$(query 'SELECT sum(gets), sum(puts) FROM type_totals')" '100|200'
	done
}

@test "counted entries move and die with their mapping" {
	twins mapped
}

@test "memory that realloc has just left may go to another thread" {
	compile prog "$HERE/racing.c"
	run -0 refcnt-collect --check ./prog
	assert_equal "$(query 'SELECT sum(created), sum(freed), sum(unseen) FROM type_totals')" '160000|160000|0'
}

@test "a forked child answers for its own gets, and not for what it inherited" {
	twins child
	twins shared-cleanup
}

@test "a daemon takes over the references of the process that started it" {
	twins daemon
	twins daemon -DFORKS
}

@test "a child's put does not excuse a parent that waited for it" {
	twins waiting-parent
}

@test "holders are found through the blocks of any allocator" {
	compile allocator.so "$HERE/allocator.c" -shared -fPIC -fno-builtin
	for flags in '' "-Wl,--no-as-needed $PWD/allocator.so"; do
		# shellcheck disable=SC2086 # several flags, or none
		twins table $flags
		assert_equal "$(report_json leaks '.findings[0].keeps_alive')" '{"conn":100}'
		assert_equal "$(query "SELECT count(*) FROM outstanding WHERE evidence = 'pointer'")" 100
	done
	twins reallocated -Wl,--no-as-needed "$PWD/allocator.so"
}

@test "holders are found through the blocks of AddressSanitizer and jemalloc" {
	export ASAN_OPTIONS=detect_leaks=0
	for flags in -fsanitize=address '-Wl,--no-as-needed -l:libjemalloc.so.2'; do
		# shellcheck disable=SC2086 # one flag or two
		compile prog "$HERE/table.c" $flags
		refcnt-collect ./prog leak
		assert_equal "$(findings)" "leak $(marked_line "$HERE/table.c")"
		assert_equal "$(query "SELECT count(*) FROM outstanding WHERE evidence = 'pointer'")" 100
	done
}

@test "a free that jumps back to its own start releases once" {
	compile allocator.so "$HERE/allocator.c" -shared -fPIC -fno-builtin -Wl,-Bsymbolic
	compile prog "$HERE/embedded.c" -Wl,--no-as-needed "$PWD/allocator.so"
	objdump -d allocator.so | grep -q 'jmp .*<free>'
	run -0 refcnt-collect --preset malloc --check ./prog
}
