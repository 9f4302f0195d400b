#!/usr/bin/env bats
# A verdict says what it covers, and nothing that was not seen passes as clean.

load helpers

setup() {
	enter_sandbox
	cp "$FIXTURES"/coverage/* .
}

# build_library [FLAG]...: DIRECTORY/libitem.so with these flags, and ./prog, which uses it.
build_library() {
	local directory=${DIRECTORY:-$PWD}
	mkdir -p "$directory"
	compile "$directory/libitem.so" item.c -shared -fPIC "$@"
	compile prog main.c -L"$directory" -litem -Wl,-rpath,"$directory"
}

# build_object [FLAG]...: the same, linked into ./prog.
build_object() {
	compile item.o item.c -c "$@"
	compile prog main.c item.o
}

build_plain() {
	echo 'int main(void) { return 0; }' >plain.c
	compile plain plain.c "$@"
}

assert_no_verdict() {
	run -3 refcnt-collect --check ./prog
	assert_contains "$output" "has no usable debug info"
	assert_contains "$output" "$1"
}

assert_finds_item() {
	run -1 refcnt-collect --check "$@"
	assert_contains "$output" "1 item"
}

@test "a clean run says in two lines what it checked" {
	build_library
	run -0 refcnt-collect --check ./prog
	assert_equal "${#lines[@]}" 2
	assert_equal "${lines[0]}" "checked: item, session in prog, libitem.so"
	assert_equal "$(report_json check .coverage)" \
		'{"bystanders":0,"filters":[],"idle":false,"modules":["prog","libitem.so"],"types":["item","session"],"unchecked":[]}'
}

@test "every report names the gaps and the filters" {
	local report
	build_library -g0
	refcnt-collect --type 's*' ./prog
	for report in check 'check -f json' 'check -f sarif' 'check -f junit' report info 'info -f json'; do
		# shellcheck disable=SC2086 # a command and its options
		run refcnt-analyze $report
		assert_contains "$output" "libitem.so: it has no debug info"
		assert_contains "$output" "refcnt-collect --type"
	done
	assert_equal "$(report_json check '.coverage.filters[1]' -t session trace.zst)" "--type session"
	assert_equal "$(report_json check '.coverage.unchecked[] | [.kind, .subject, .bars_verdict]')" \
		"[\"debug-info\",\"$PWD/libitem.so\",true]"
}

@test "a library without types gives no verdict, with the reason" {
	build_library -g0
	assert_no_verdict "build it with -g"
	build_library -g1
	assert_no_verdict "-g1"
	build_library -O1
	objcopy --only-keep-debug libitem.so item.debug
	objcopy -g --add-gnu-debuglink=item.debug libitem.so
	mv item.debug elsewhere
	assert_no_verdict "item.debug"
	mv elsewhere item.debug
	assert_finds_item ./prog leak
}

@test "line tables from clang are no types" {
	need clang
	COMPILER=clang build_library -gline-tables-only
	assert_no_verdict "line tables"
}

@test "a lost .dwo file gives no verdict until it is back" {
	build_object -gsplit-dwarf
	mv item.dwo elsewhere
	assert_no_verdict item.dwo
	mv elsewhere item.dwo
	assert_finds_item ./prog leak
}

@test "a .dwp package is read or refused by name" {
	need dwp
	build_object -gsplit-dwarf -gdwarf-4
	dwp -o prog.dwp item.dwo
	rm item.dwo
	run refcnt-collect --check ./prog leak
	((status == 1)) || assert_no_verdict prog.dwp
}

@test "dwz --dwarf-5 is refused by name" {
	need dwz
	build_library -gdwarf-5
	cp libitem.so twin.so
	dwz --dwarf-5 -m shared.debug libitem.so twin.so || skip "dwz has no --dwarf-5"
	assert_no_verdict .debug_sup
}

@test "an object without types in a program that has them is named" {
	build_object -g0
	run -0 refcnt-collect --check ./prog
	assert_contains "$output" "not checked: prog: the debug info has no types for item_"
}

@test "a rule accepts a module, and suppress writes it" {
	build_library -g0
	assert_no_verdict "unchecked:libitem.so"
	refcnt-analyze suppress -o accepted.supp
	run -0 refcnt-collect --check --suppressions accepted.supp ./prog
	assert_contains "$output" "accepted unchecked: libitem.so"
	refute_contains "$output" stale
	echo 'unchecked:libother.so' >other.supp
	run -3 refcnt-analyze check -s other.supp
	assert_contains "$output" "stale suppression"
	echo 'unchecked:libitem.so type:item' >mixed.supp
	run -2 refcnt-analyze check -s mixed.supp
}

@test "with a spec, a module needs no debug info" {
	build_library -g0
	printf '%s\n' '[session]' 'count = struct session.refcount' >session.spec
	run -0 refcnt-collect --check --spec session.spec ./prog
	assert_contains "$output" "limited by refcnt-collect --spec session.spec"
}

@test "a test with nothing to count passes, unless it could not be examined" {
	build_plain
	run -0 refcnt-collect --check ./plain
	assert_contains "$output" "nothing to count"
	run -0 refcnt-collect --check sh -c './plain; true'
	run -3 refcnt-collect --check --type missing ./plain
	run -3 refcnt-collect --check --preset gobject ./plain
	compile plain plain.c item.c
	run -0 refcnt-collect --check ./plain
	assert_contains "$output" "never seen: item"
	build_plain -g0
	run -3 refcnt-collect --check ./plain
}

@test "a library's own events do not pass for a look at its user" {
	local glib
	need_package glib-2.0
	read -ra glib < <(pkg-config --cflags --libs glib-2.0)
	mkdir -p prefix/{conda-meta,lib}
	compile prefix/lib/libhandle.so handle.c -g0 -shared -fPIC "${glib[@]}"
	compile prog handle_user.c -Lprefix/lib -lhandle -Wl,-rpath,"$PWD/prefix/lib" "${glib[@]}"
	run -3 refcnt-collect --check ./prog
	assert_contains "$output" "nothing tracks handle_ref and handle_unref"
	assert_contains "$output" "only libraries used them"
	echo unchecked:handle_ref >accepted.supp
	run -0 refcnt-analyze check -s accepted.supp
	run -0 refcnt-collect --check ./prog with-glib
	assert_contains "$output" "nothing tracks handle_ref and handle_unref"
}

@test "a program that counts only with std::shared_ptr gets no verdict" {
	need g++
	printf '%s\n' '#include <memory>' 'struct node { std::shared_ptr<node> next; };' \
		'int main() { auto first = std::make_shared<node>(); first->next = first; }' >ring.cc
	compile prog ring.cc
	run -3 refcnt-collect --check ./prog
	assert_contains "$output" _M_use_count
}

@test "a program that counts only through a library's methods gets no verdict" {
	need g++
	mkdir -p include/c++
	echo 'int step(void *); struct handle { void *data; void deref() { step(data); } };' \
		>include/c++/handle.h
	echo 'int step(void *) { return 0; } int main() { handle{}.deref(); }' >user.cc
	compile prog user.cc -O0 -include "$PWD/include/c++/handle.h"
	run -3 refcnt-collect --check ./prog
	assert_contains "$output" "the count in handle"
}

@test "a Rust program gets no verdict if it uses Rc, and passes if it counts nothing" {
	need rustc
	echo 'fn main() { std::mem::forget(std::rc::Rc::new(1).clone()); }' >forgets.rs
	echo 'fn main() { println!("{:?}", vec![1]); }' >plain.rs
	rustc -g forgets.rs
	rustc -g plain.rs
	run -3 refcnt-collect --check ./forgets
	assert_contains "$output" alloc::rc::Rc
	run -0 refcnt-collect --check ./plain
	refute_contains "$output" "not checked"
}

@test "a library is the user's wherever its debug info says that it was built" {
	DIRECTORY=$PWD/lib build_library -ffile-prefix-map="$PWD"=/nowhere
	mkdir tests
	mv prog tests
	cd tests
	assert_finds_item ./prog leak
}

@test "a stripped twin that runs first hides nothing" {
	build_object
	mkdir -p prefix/{conda-meta,bin}
	strip -o prefix/bin/prog prog
	use_empty_cache
	run -3 refcnt-collect --check prefix/bin/prog
	assert_finds_item ./prog leak
	use_empty_cache
	assert_finds_item sh -c 'prefix/bin/prog; ./prog leak'
	assert_contains "$output" "item.c:"
}

@test "an installed tool without debug info spoils no verdict" {
	build_object
	build_plain -g0
	mkdir -p tools/bin work
	mv plain tools/bin
	PATH=$PWD/tools/bin:$PATH
	cd work
	run -0 refcnt-collect --check sh -c 'plain; ../prog'
}

@test "traces and databases are their owner's alone, also in place of older files" {
	build_object
	use_empty_cache
	umask 000
	touch old.zst old.db
	refcnt-collect -o old.zst ./prog
	refcnt-collect ./prog
	refcnt-analyze load -o old.db
	refcnt-analyze load -o new.db
	refcnt-analyze check
	assert_equal "$(find ./*.zst ./*.db "$XDG_CACHE_HOME" -type f -perm /077)" ""
}

@test "reports that are made to be published have no arguments, unless asked" {
	local report input
	build_object
	cp prog 'my prog'
	run refcnt-collect sh -c './prog hunter2; "./my prog" hunter2 again' hunter2
	refcnt-analyze load -o trace.db
	for input in trace.zst trace.db; do
		for report in report 'check -f sarif' 'check -f junit'; do
			# shellcheck disable=SC2086 # a command and its options
			run refcnt-analyze $report $input
			assert_contains "$output" "my prog"
			refute_contains "$output" hunter2
			# shellcheck disable=SC2086
			run refcnt-analyze $report --arguments $input
			assert_contains "$output" hunter2
		done
	done
}
