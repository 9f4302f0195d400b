#!/usr/bin/env bats
# Patching code of every shape, taking stacks, and seeing every write of a count.

load helpers

operations() {
	query 'SELECT op, count(*) FROM events GROUP BY op ORDER BY op' | xargs
}

shapes_spec() {
	printf '%s\n' '[shape]' 'requires = main' 'new = new_*' 'get = get_*' 'put = put_careful' \
		'free = free_*' "$1"
}

@test "functions that are hard to patch are probed and still work" {
	for count in 'count = none' 'count = 0' 'count = struct shape.refs'; do
		for linking in -pie '-no-pie -fno-pie'; do
			# shellcheck disable=SC2086
			compile prog probes/shapes.c "$FIXTURES/probes/shapes.S" $linking
			shapes_spec "$count" >shape.spec
			run --separate-stderr -0 refcnt-collect --spec shape.spec ./prog
			assert_equal "$output" '27 3 9891'
			# shellcheck disable=SC2154
			assert_equal "$stderr" ''
			assert_equal "$(operations)" 'free|3 get|24 new|3 put|27'
			assert_equal "$(report_json check '[.complete, .unseen, .findings]')" '[true,0,[]]'
		done
	done
}

@test "a function that no module has is reported by name" {
	compile prog probes/shapes.c "$FIXTURES/probes/shapes.S"
	shapes_spec 'get = get_lost' >shape.spec
	run -0 refcnt-collect --spec shape.spec ./prog
	assert_contains "$output" 'shape.spec:7: get_lost, the get function of shape, was not found'
	run refcnt-analyze info trace.zst
	assert_contains "$output" get_lost
}

@test "a function that cannot be probed is reported by name, and there is no clean verdict" {
	printf '%s\n' '.globl get_bare' '.type get_bare, @function' 'get_bare: ret' \
		'.section .note.GNU-stack, "", @progbits' >bare.s
	compile prog probes/shapes.c "$FIXTURES/probes/shapes.S" bare.s
	shapes_spec 'count = none' >shape.spec
	run -0 refcnt-collect --spec shape.spec ./prog
	assert_contains "$output" 'get_bare cannot be probed'
	run -3 refcnt-analyze check trace.zst
}

@test "an entry check and a possible write of a count that cannot be probed are reported" {
	compile prog probes/shapes.c "$FIXTURES"/probes/{shapes,crowded}.S
	shapes_spec 'count = 0' >shape.spec
	run -0 refcnt-collect --spec shape.spec ./prog
	assert_contains "$output" 'dead object cannot be placed: get_crowded at'
	assert_contains "$output" 'may be of a count cannot be probed: bump at'
}

@test "each of many four-byte functions that lie side by side is probed" {
	compile prog probes/tiny.c -Os -fno-ipa-icf -fno-toplevel-reorder -fcf-protection=none
	assert_equal "$(nm -S prog | grep -c ' 0*4 T get')" 16
	run -0 refcnt-collect ./prog
	assert_equal "$output" ''
	assert_equal "$(query 'SELECT op, count(*) FROM events WHERE delta GROUP BY op ORDER BY op' | xargs)" \
		'get|16 new|1 put|17'
}

@test "a jump table is not read on into the next" {
	compile prog probes/tables.c "$FIXTURES/probes/tables.S" -O0
	refcnt-collect ./prog
	assert_equal "$(query 'SELECT op FROM events WHERE delta ORDER BY seq' | xargs)" 'new get put put'
}

@test "a function's returns are each seen once, among jumps that look like tail calls" {
	printf '%s\n' '[token]' 'new = new_by_*' 'free = free_token' 'count = none' >token.spec
	for COMPILER in gcc clang; do
		for flags in -O0 -O2 '-fno-pie -no-pie' -mcmodel=large; do
			# shellcheck disable=SC2086
			COMPILER=$COMPILER compile prog probes/returns.c $flags
			run -0 refcnt-collect --spec token.spec ./prog
			assert_equal "$output" "$(./prog)"
			assert_equal "$COMPILER $flags $(operations)" "$COMPILER $flags free|12 new|12"
		done
	done
	COMPILER=gcc compile prog probes/returns.c -mindirect-branch=thunk -fjump-tables
	run -0 refcnt-collect --spec token.spec ./prog
	assert_contains "$output" "$(./prog)"
	assert_contains "$output" 'new_by_switch cannot be probed where it returns'
	run -3 refcnt-analyze check trace.zst
}

# segment_flags_set FLAGS: of the segment of ./prog that holds node_ref.
segment_flags_set() {
	python3 - "$1" <<-'END'
		import struct, sys
		with open("prog", "r+b") as file:
		    image = file.read()
		    for at in range(64, 64 + 56 * image[56], 56):
		        if struct.unpack_from("<I12xQ", image, at) == (1, 0x20000):
		            file.seek(at + 4)
		            file.write(bytes([int(sys.argv[1])]))
	END
}

@test "pages keep their protection: data between code, writable code, execute-only code" {
	for pair in '5 r-x' '7 rwx' '1 --x'; do
		use_empty_cache
		rm -rf "$XDG_CACHE_HOME"
		compile prog probes/segments.c -Wl,--section-start=.far=0x20000
		segment_flags_set "${pair% *}"
		run -0 refcnt-collect ./prog
		assert_equal "$output" " r-x r-- rw- ${pair#* }"
		assert_equal "$(operations)" 'free|1 get|1 new|1 put|2'
	done
}

@test "code that does not decode is reported by function, and may jump anywhere" {
	compile prog probes/unreadable.c
	run --separate-stderr -0 refcnt-collect ./prog
	assert_equal "$output" 3
	assert_contains "$stderr" 'cannot decode an instruction, so the rest of its function is not probed: looping'
}

@test "inlined copies of a function without a count are never passed over in silence" {
	compile_case findnew-result-dropped --fixed -Dnoipa=unused
	printf '%s\n' '[task]' 'new = task__new' 'get = task__get' 'put = task__put' 'count = none' >task.spec
	run -0 refcnt-collect --spec task.spec ./prog
	assert_contains "$output" 'task__get is inlined'
	assert_equal "$(report_json leaks .complete)" false
}

@test "stacks are whole through every kind of frame" {
	printf '%s\n' '[token]' 'get = token_get' 'put = token_put' >token.spec
	for build in 'gcc -O2 1 12' 'gcc -O0 2 12' 'gcc -fno-omit-frame-pointer 3 30' 'clang -O2 4 30' \
		'gcc -fno-asynchronous-unwind-tables 5 12' 'gcc -O2 6 1500'; do
		read -r COMPILER flag seed depth <<<"$build"
		COMPILER=$COMPILER compile prog probes/stacks.c "$flag"
		refcnt-collect --spec token.spec ./prog "$seed" "$depth" $((depth > 100 ? 300 : 3000)) >expected
		query "WITH RECURSIVE named (id, path) AS (
			SELECT NULL, ''
			UNION ALL
			SELECT s.id, n.path || iif(f.function GLOB 'walk_*', ' ' || f.function, '')
			FROM named AS n JOIN stacks AS s ON s.parent_id IS n.id JOIN frames AS f ON f.id = s.frame_id)
			SELECT ltrim(n.path) FROM events AS e JOIN named AS n ON n.id = e.stack_id
			WHERE e.op = 'get' ORDER BY e.seq" >recorded
		[[ -s expected ]]
		cmp expected recorded
	done
}

@test "every write that a watchpoint sees is recorded once, however the code was optimized" {
	for COMPILER in gcc clang; do
		for flags in -O0 -O2 -Os '-O2 -flto' '-O3 -mavx2'; do
			[[ $flags != *avx2 ]] || grep -q avx2 /proc/cpuinfo || continue
			# shellcheck disable=SC2086
			COMPILER=$COMPILER compile prog probes/writes.cc $flags
			./prog watch | sort -s -n -t'|' -k1,1 >expected
			refcnt-collect ./prog
			query "SELECT (o.address - (SELECT min(address) FROM objects)) / 64 AS slot, e.count
				FROM events AS e JOIN objects AS o ON o.id = e.object_id
				WHERE e.delta ORDER BY slot, o.id, e.seq" >recorded
			(($(wc -l <expected) > 70))
			diff expected recorded || die "$COMPILER $flags"
			assert_equal "$(report_json check '[.unseen, .findings]')" '[0,[]]'
		done
	done
}

@test "refcnt.h: holders make the pairing exact, in C and C++" {
	cp "$FIXTURES/probes/annotated.c" annotated.cc
	for COMPILER in gcc clang; do
		for source in probes/annotated.c annotated.cc; do
			COMPILER=$COMPILER compile prog "$source" -Wall -Wextra -pedantic -Werror
			run -0 refcnt-collect ./prog
			assert_equal "$output" 3
			assert_equal "$(operations)" 'free|1 get|3 new|3 put|4'
			assert_equal "$(report_json leaks '[.leaked, (.findings | length)]')" '[{"file":1},1]'
			assert_equal "$(report_json leaks "[.findings[0].stack[].line] | any(. == $(marked_line probes/annotated.c))")" true
			assert_equal "$(query 'SELECT name FROM checkpoints LIMIT 1')" opened
		done
	done
}

@test "refcnt.h survives stripping and garbage collection, and is gone when disabled" {
	compile prog probes/annotated.c -s -ffunction-sections -Wl,--gc-sections
	refcnt-collect ./prog
	assert_equal "$(report_json leaks .leaked)" '{"file":1}'

	grep -v 'REFCNT_\|refcnt.h"' "$FIXTURES/probes/annotated.c" >bare.c
	compile disabled.o probes/annotated.c -c -g0 -DREFCNT_DISABLE -Wall -Wextra -Werror
	compile bare.o bare.c -c -g0
	assert_equal "$(objdump -d disabled.o | tail -n +4)" "$(objdump -d bare.o | tail -n +4)"
	refute_contains "$(readelf -S disabled.o)" refcnt
}
