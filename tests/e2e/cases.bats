#!/usr/bin/env bats
# Scores every program in tests/fixtures/cases: exact leak counts, one finding per fault on a line
# marked FAULT, and nothing at all on the repaired twin.

load helpers

# judge CASE [--fixed]: prints what is wrong with the report on trace.zst.
judge() {
	local expect='{"leaked": {}, "faults": []}' marks
	[[ ${2-} ]] || expect=$(<"$FIXTURES/cases/$1/expect.json")
	marks=$(grep -HnF '/* FAULT */' -- *.c* | cut -d: -f1,2)
	refcnt-analyze check --format json trace.zst >report.json || [[ -s report.json ]] ||
		echo "no report"
	jq -r --argjson expect "$expect" --arg marks "$marks" -f "$FIXTURES/cases/judge.jq" \
		report.json 2>&1
}

# score_case CASE [--fixed] FLAG: builds once, and traces with the spec and with no options.
score_case() {
	local name=$1 twin=${3:+$2}
	mkdir "$name$twin" && cd "$name$twin" && compile_case "$@" || return
	if [[ -e types.spec || -e preset ]]; then
		collect_case "$name" >/dev/null 2>errors || (($? != 125)) || cat errors
		judge "$name" "$twin" | sed "s/^/$name$twin: /"
		rm -f trace.zst
	fi
	refcnt-collect ./prog >/dev/null 2>&1
	judge "$name" "$twin" | sed "s/^/$name$twin, no options: /"
}

# score_all [--fixed] FLAG
score_all() {
	local expect name problems
	problems=$(for expect in "$FIXTURES"/cases/*/expect.json; do
		name=$(basename "${expect%/*}")
		[[ $1 != --fixed || -e $FIXTURES/cases/$name/fix.patch ]] || continue
		(score_case "$name" "$@") 2>&1 || echo "$name: did not build"
	done)
	assert_equal "$problems" ""
}

@test "every case is judged right, gcc -O0" {
	score_all -O0
}

@test "every case is judged right, gcc -O2" {
	score_all -O2
}

@test "every case is judged right, clang -O0" {
	need clang
	COMPILER=clang score_all -O0
}

@test "every case is judged right, clang -O2" {
	need clang
	COMPILER=clang score_all -O2
}

@test "every repaired twin is clean, gcc -O2" {
	score_all --fixed -O2
}

@test "every repaired twin is clean, clang -O0" {
	need clang
	COMPILER=clang score_all --fixed -O0
}

@test "the judge notices a wrong count and a wrong line" {
	compile_case error-path-early-return
	collect_case error-path-early-return
	assert_contains "$(judge findnew-result-dropped)" "expected"
	sed -i '1s/^/\n/' main.c
	assert_contains "$(judge error-path-early-return)" "missed"
}
