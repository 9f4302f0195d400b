#!/usr/bin/env bats
# The symbolizer's answers, through tests/tools/symbolize, for each way of building debug info.

load helpers

VARIANTS=('gcc' 'gcc -gdwarf-4' 'gcc -flto' 'gcc -gsplit-dwarf' 'gcc -gsplit-dwarf -gdwarf-4'
	'gcc -gz -fcf-protection -fno-plt' 'gcc -fdebug-types-section'
	'clang' 'clang -gdwarf-4' 'clang -ffunction-sections -Wl,--gc-sections')

ask() {
	"$BUILD/tests/tools/symbolize" prog <<<"$*"
}

# for_each_build SOURCE CHECK
for_each_build() {
	local variant words
	for variant in "${VARIANTS[@]}"; do
		read -ra words <<<"$variant"
		echo "built with $variant"
		COMPILER=${words[0]} compile prog "symbols/$1" -fPIE -pie "${words[@]:1}"
		"$2"
	done
}

at() {
	echo "calls.c:$(marked_line symbols/calls.c "$1")"
}

# The addresses of the caller and of the callee on a path through calls.c.
path() {
	./prog | sed -n "s/^$1 //p"
}

symbol() {
	nm -C prog | grep -F " $1" | head -n 1 | cut -d ' ' -f 1
}

check_calls() {
	assert_equal "$(ask frames "$(path inlined)")" \
		"inner@$(at INNER) < outer@$(at OUTER) < main@$(at MAIN)"
	assert_equal "$(ask frames "$(printf %x $((1 << 61 | 0x$(symbol first_hop))))")" "first_hop@?:0"
	assert_equal "$(ask tail "$(path inlined)")" ""
	assert_equal "$(ask tail "$(path chain)")" "first_hop@$(at FIRST) > last_hop@$(at LAST)"
	assert_equal "$(ask tail "$(path ambiguous)")" "forked_road@calls.c:0"
	assert_equal "$(ask tail "$(path pointer)")" "through_pointer@$(at POINTER)"
	assert_equal "$(ask called "$(path chain)")" first_hop
	assert_equal "$(ask called "$(path chain | cut -d ' ' -f 2)")" backtrace
	assert_equal "$(ask source "$(path inlined)")" 'report("inlined"); /* INNER */'
}

check_types() {
	local window='ui::Window ui::Counted'
	assert_equal "$(ask types "$(symbol ui::find)")" \
		"ui::find(ui::Ref<ui::Window> const&, ui::Window**, int): smart $window, smart $window, out $window, -"
	assert_equal "$(ask types "$(symbol opaque)")" \
		"opaque: pointer, const-pointer Board link, out link, bytes"
	assert_contains "$(ask types "$(symbol 'ui::Window::Window')")" "constructor ui::Window::Window()"
	assert_contains "$(ask types "$(symbol 'ui::Window::~Window')")" "destructor ui::Window::~Window()"
	assert_equal "$(ask member 8 ui::Window)" references
	assert_equal "$(ask member 10 ui::Window)" parent
	assert_equal "$(ask member 18 ui::Window)" children
	assert_equal "$(ask member 8 Board)" links.next
	assert_equal "$(ask member 30 Board)" "grid[1][1]"
	assert_equal "$(ask member 40 Board)" "?"
	assert_equal "$(ask global "$(printf %x $((0x$(symbol boards) + 0x88)))")" "boards[2].links.next"
	assert_equal "$(ask vtable "$(printf %x $((0x$(symbol 'vtable for ui::Window') + 16)))")" ui::Window
	assert_equal "$(ask vtable "$(symbol boards)")" "?"
}

@test "inlined frames, tail calls and source lines are found in every kind of build" {
	need clang
	for_each_build calls.c check_calls
}

@test "prototypes, members, globals and vtables are described in every kind of build" {
	need clang
	for_each_build types.cc check_types
}

@test "without DWARF, functions and tail calls are named by their symbols" {
	compile prog symbols/calls.c -g0 -fPIE -pie
	assert_equal "$(ask frames "$(path inlined)")" "main@?:0"
	assert_equal "$(ask tail "$(path chain)")" "first_hop@?:0 > last_hop@?:0"
	strip prog
	assert_equal "$(ask frames "$(path inlined)")" "?@?:0"
	assert_equal "$(ask tail "$(path chain)")" ""
}

@test "a source file that changed after the build is not quoted" {
	cp "$FIXTURES/symbols/calls.c" .
	compile prog calls.c -fPIE -pie
	assert_contains "$(ask source "$(path inlined)")" INNER
	touch -d '+1 minute' calls.c
	assert_equal "$(ask source "$(path inlined)")" "?"
}
