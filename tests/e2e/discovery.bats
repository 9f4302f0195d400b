#!/usr/bin/env bats
# refcnt-collect with no options.

load helpers

BUILDS=('gcc -O0' 'gcc -O2' 'gcc -Os' 'gcc -flto' 'clang -O0' 'clang -O2')

compile_kinds() {
	need_package glib-2.0
	read -ra glib < <(pkg-config --cflags --libs glib-2.0)
	compile prog discovery/kinds.c "$@" "${glib[@]}"
}

KINDS='{"Anonymous":1,"atomic_users":1,"bit_field":1,"by_twos":1,"from_zero":1,"in_table":1,"plain":1,"shared_text":1,"with_downward":1,"with_glib":1,"with_kref":1,"with_release":1}'

@test "a count is found however it is spelled" {
	for build in "${BUILDS[@]}"; do
		COMPILER=${build% *} compile_kinds "${build#* }"
		refcnt-collect ./prog
		assert_equal "$build $(report_json leaks '[.leaked, .unseen]')" "$build [$KINDS,0]"
		assert_equal "$(report_json imbalance .findings)" '[]'
	done
}

@test "C++ objects are named by their most-derived class" {
	for build in "${BUILDS[@]}"; do
		COMPILER=${build% *} compile prog discovery/classes.cc "${build#* }"
		refcnt-collect ./prog
		assert_equal "$build $(report_json leaks '[.leaked, .unseen]')" "$build "'[{"Font":1,"ui::Button":1,"ui::Label":1},0]'
	done
}

@test "a count is found in a system header's class if the program inherits it" {
	for build in "${BUILDS[@]}"; do
		COMPILER=${build% *} compile prog discovery/heir.cc "${build#* }" \
			-fdebug-prefix-map="$FIXTURES/discovery/include=/usr/include/library"
		refcnt-collect ./prog
		assert_equal "$build $(report_json check '[.leaked, .unseen]')" "$build "'[{"Page":1},0]'
	done
}

@test "an extra put is seen although it writes nothing" {
	local type
	ulimit -c 0
	for build in "${BUILDS[@]}"; do
		COMPILER=${build% *} compile prog discovery/unwritten.c "${build#* }"
		refcnt-collect --check ./prog neither
		for type in checked plain; do
			refcnt-collect ./prog $type 2>/dev/null || true
			assert_equal "$build $(report_json check '.findings[] | [.kind, .type, .blame.line]')" \
				"$build [\"over-release\",\"$type\",$(marked_line discovery/unwritten.c "${type^^}")]"
		done
	done
}

@test "a wrong guess gives no finding" {
	for build in "${BUILDS[@]}"; do
		COMPILER=${build% *} compile prog discovery/impostors.c "${build#* }"
		refcnt-collect ./prog
		assert_equal "$build $(report_json check '[.leaked, .findings]')" "$build [{},[]]"
	done
}

# check_spellings TYPES [COLLECT_OPTION]...: ./prog is made from a `spellings` fixture.
check_spellings() {
	local types=$1 mode
	shift
	refcnt-collect "$@" ./prog
	assert_equal "$build $(report_json check '[.leaked, .findings, .unseen]')" "$build [{},[],0]"
	for mode in one:1 all:5 unused:1; do
		refcnt-collect "$@" ./prog "${mode%:*}"
		assert_equal "$build $mode $(report_json check '[(.leaked | length, ([.[]] | unique)), .unseen]')" \
			"$build $mode [$types,[${mode#*:}],0]"
	done
}

@test "a count is found behind a cast, header, union or pointer, among flags, and from 0" {
	for build in "${BUILDS[@]}"; do
		COMPILER=${build% *} compile prog discovery/spellings.c "${build#* }" -fno-builtin-memcpy
		check_spellings 22
		refcnt-collect ./prog one
		assert_equal "$build $(report_json check '[.findings[].blame.line] | unique')" \
			"$build [$(marked_line discovery/spellings.c)]"
	done
}

@test "a count is found in a virtual base, and in a block of its own" {
	for build in "${BUILDS[@]}"; do
		COMPILER=${build% *} compile prog discovery/spellings.cc "${build#* }"
		check_spellings 5
	done
}

@test "--list gives a spec that reads each count in the same way" {
	local build=listed source
	for source in spellings.cc:5 spellings.c:22; do
		compile prog "discovery/${source%:*}"
		refcnt-collect --list ./prog >listed.spec
		check_spellings "${source#*:}" --spec listed.spec
	done
	assert_contains "$(<listed.spec)" $'high_flags.refcount\nwidth = 4\nbits = 0..23\n'
	assert_contains "$(<listed.spec)" $'zero_atomic.refcount\nbias = 1\n'
}

@test "an object that a string instruction gives its first count is seen from then on" {
	local flags
	for flags in -Os -O2 '-O2 -mstringop-strategy=rep_byte' '-O0 -mstringop-strategy=rep_byte'; do
		# shellcheck disable=SC2086
		COMPILER=gcc compile prog discovery/blocks.c $flags
		assert_contains "$(objdump -d prog)" 'rep movs'
		refcnt-collect --check ./prog || die "$flags"
		refcnt-collect ./prog unused
		assert_equal "$flags $(report_json check '[.leaked, .unseen]')" \
			"$flags "'[{"assigned":1,"sized":1,"zeroed":1},0]'
	done
}

@test "a count that is a value in a map is named as not checked" {
	for build in "${BUILDS[@]}"; do
		COMPILER=${build% *} compile prog discovery/detached.cc "${build#* }"
		refcnt-collect ./prog
		run refcnt-analyze check trace.zst
		assert_contains "$build $output" 'the count that tree_put lowers'
		assert_contains "$build $output" 'the count that hash_put lowers'
	done
}

@test "code that frees at zero allows no clean verdict if no type fits its count" {
	for build in "${BUILDS[@]}"; do
		COMPILER=${build% *} compile prog discovery/ownerless.c "${build#* }"
		refcnt-collect ./prog
		run -3 refcnt-analyze check trace.zst
		assert_contains "$build $output" 'text_put frees an object when its count runs out'
	done
}

@test "a length or a statistic is no count, whatever its name" {
	for build in "${BUILDS[@]}"; do
		COMPILER=${build% *} compile prog discovery/lengths.c "${build#* }"
		refcnt-collect --check ./prog || die "$build"
	done
}

@test "the C++ library's own counts give no finding, and are named as not checked" {
	for build in "${BUILDS[@]}"; do
		COMPILER=${build% *} compile prog discovery/runtime.cc "${build#* }" \
			-static-libstdc++ -D_GLIBCXX_USE_CXX11_ABI=0
		refcnt-collect --check ./prog || die "$build"
		assert_contains "$(refcnt-analyze info trace.zst)" 'std::_Sp_counted_base._M_use_count'
	done
}

@test "Rust's own counts give no finding, and are named as not checked" {
	need rustc
	for level in 0 3; do
		rustc -g -C opt-level=$level -o prog "$FIXTURES/discovery/runtime.rs"
		refcnt-collect ./prog
		assert_equal "$(report_json check '[.leaked, .findings]')" '[{},[]]'
		assert_contains "$(refcnt-analyze info trace.zst)" 'alloc::sync::ArcInner.strong'
	done
}

@test "the Go runtime's own counts are not tracked" {
	need go
	cp "$FIXTURES/discovery/runtime.go" .
	GOCACHE=$PWD/go-cache go build -ldflags=-linkmode=external -o prog runtime.go
	assert_equal "$(refcnt-collect --list ./prog | grep '^count')" 'count = struct main.job.refcount'
}

@test "a count in a packed word or a private struct makes each object once" {
	compile prog discovery/hidden.c -O2
	refcnt-collect --discover --spec "$FIXTURES/discovery/hidden.spec" ./prog
	assert_equal "$(report_json check '[.leaked, .findings, .unseen]')" '[{},[],0]'
	assert_equal "$(report_json summary 'map([.type, .created, .puts]) | sort')" '[["array",20,40],["closure",20,40]]'
}

@test "--list runs nothing, says why, and gives a spec that tracks the same" {
	compile_kinds
	refcnt-collect --list ./prog >listed.spec
	[[ ! -e trace.zst ]]
	assert_contains "$(<listed.spec)" 'count = struct with_kref.ref'
	assert_contains "$(<listed.spec)" '# discovered: users may be a count by its name'
	refcnt-collect --spec listed.spec ./prog
	assert_equal "$(report_json leaks .leaked)" "$KINDS"
}

@test "--type narrows structs, classes and GTypes" {
	compile_kinds
	refcnt-collect --type 'with_*b' --type plain ./prog
	assert_equal "$(report_json leaks .leaked)" '{"plain":1,"with_glib":1}'

	compile prog discovery/classes.cc
	refcnt-collect --type '*Button' ./prog
	assert_equal "$(report_json leaks .leaked)" '{"ui::Button":1}'

	compile_case gobject-closure-cycle
	refcnt-collect --type 'DemoC*' ./prog
	assert_equal "$(query 'SELECT DISTINCT type FROM objects')" DemoClock
}

@test "a program without debug info gets advice, and no clean verdict" {
	compile prog discovery/classes.cc -g0
	run -0 refcnt-collect ./prog
	assert_contains "$output" 'has no debug info; build it with -g'
	run -3 refcnt-analyze leaks trace.zst
}

@test "a type is found in the program's own library, and followed into the program" {
	printf '%s\n' '#include <stdlib.h>' 'struct page { long id; int refs; };' \
		'struct page *page_new(void); void page_put(struct page *);' >page.h
	printf '%s\n' '#include "page.h"' \
		'struct page *page_new(void) { struct page *p = malloc(sizeof(*p)); p->refs = 1; return p; }' \
		'void page_put(struct page *p) { if (!--p->refs) free(p); }' >page.c
	printf '%s\n' '#include "page.h"' 'int main(void) {' 'struct page *p = page_new();' \
		'p->refs++;' 'page_put(p);' 'return 0; }' >main.c
	compile libpage.so page.c -shared -fPIC
	compile prog main.c -L. -lpage -Wl,-rpath,"$PWD"
	refcnt-collect ./prog
	assert_equal "$(query 'SELECT op FROM events ORDER BY seq' | xargs)" 'new get put'
	assert_equal "$(report_json leaks '[.leaked, .unseen]')" '[{"page":1},0]'
}

@test "make check reports on the tests, not on the tools that ran" {
	need make openssl
	cp "$FIXTURES/cases/error-path-early-return/main.c" .
	printf '%s\n' 'check: prog' '	openssl dgst -sha256 prog | cat' '	sh -c ./prog' \
		'prog: main.c' '	gcc -g -O2 main.c -o prog' >Makefile
	refcnt-collect make check
	assert_equal "$(report_json leaks '[.complete, .leaked]')" '[true,{"endpoint":2}]'
}

@test "a plan is made once, and again when the spec changes" {
	use_empty_cache
	compile_case error-path-early-return
	refcnt-collect ./prog
	find "$XDG_CACHE_HOME" -name '*.plan' -printf '%i %p\n' | sort >first
	[[ -s first ]]
	refcnt-collect ./prog
	find "$XDG_CACHE_HOME" -name '*.plan' -printf '%i %p\n' | sort | cmp first -
	sed 's/\[endpoint/[phone/' types.spec >renamed.spec
	refcnt-collect --spec renamed.spec ./prog
	assert_equal "$(report_json leaks .leaked)" '{"phone":2}'
}
