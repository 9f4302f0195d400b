#!/usr/bin/env bats
# The command line of refcnt-analyze.

load shop

commands() {
	refcnt-analyze --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

@test "--help and the man page list the same commands and options" {
	local command page
	page=$(sed 's/\\-/-/g' "$ROOT/man/refcnt-analyze.1")
	assert_equal "$(commands)" "$(sed -n '/^.SH COMMANDS/,/^.SH OPT/{/^.TP/{n;s/^.B //p}}' <<<"$page")"
	for command in "" $(commands); do
		refcnt-analyze ${command:+"$command"} --help
	done | grep -oE '^  (-., |    )--[a-z-]+' | tr -d ' ' | sort -u >helped
	sed -n '/^.SH OPTIONS/,/^.SH EXIT/{/^.TP/{n;p}}' <<<"$page" | grep -oE '(-., )?--[a-z-]+' |
		tr -d ' ' | sort -u | diff helped -
}

@test "--version names the release" {
	run -0 refcnt-analyze --version
	[[ $output =~ ^refcnt-analyze\ [0-9]+\.[0-9]+ ]]
}

# expect_usage_error MESSAGE ARGUMENT...
expect_usage_error() {
	run -2 refcnt-analyze "${@:2}"
	assert_contains "$output" "$1"
}

@test "a mistyped word gets a suggestion" {
	expect_usage_error "did you mean 'leaks'?" leeks
	expect_usage_error "did you mean '--format'?" leaks --fromat json
	expect_usage_error "did you mean 'sarif'?" leaks --format sariff
	expect_usage_error "did you mean 'order'?" leaks --type odrer
	expect_usage_error "did you mean 'order'?" history Order#1
	expect_usage_error "did you mean 'audit'?" callers --function audt
	expect_usage_error "did you mean 'taken'?" callers --sort token
}

@test "other mistakes say what to do" {
	expect_usage_error "a command comes first" trace.zst
	expect_usage_error "summary takes no --invert" summary --invert
	expect_usage_error "--limit takes a whole number" leaks --limit many
	expect_usage_error "--skip '('" leaks --skip '('
	expect_usage_error "history needs an OBJECT" history trace.zst
	expect_usage_error "at most 7 order were created" history order#99
	expect_usage_error "no finding 9" tree --finding 9
	expect_usage_error "has no checkpoint" growth
	expect_usage_error "load needs -o" load
	expect_usage_error "cannot write /dev/full" leaks -o /dev/full
}

on_terminal() {
	TERM=xterm script -qec "$*" /dev/null || true
}

@test "a long load shows progress on a terminal, until Ctrl-C" {
	need script
	record long.zst sell=1500000
	mkdir out
	mkfifo keys screen
	TERM=xterm env --default-signal=INT script -qec 'exec refcnt-analyze load -o out/long.db long.zst' \
		/dev/null <>keys >screen &
	{
		read -rd %
		printf '\003' >keys
		cat >rest
	} <screen
	wait $! || (($? == 130))
	assert_contains "$(<rest)" $'\e[K'
	assert_equal "$(ls out)" ""
}

@test "colour is for terminals, and never with NO_COLOR" {
	need script
	assert_contains "$(on_terminal refcnt-analyze leaks)" $'\e[1;31mleak:'
	refute_contains "$(on_terminal NO_COLOR=1 refcnt-analyze leaks)" $'\e'
	refute_contains "$(refcnt-analyze leaks)" $'\e'
}
