#!/usr/bin/env bats
# Generated programs full of indirect jumps run unchanged under probes, and every event is recorded.
# JUMPS_ROUNDS=N tries N programs with each build instead of one.

load helpers

# pgo stands for a build from a profile in which most cases never ran.
GCC_BUILDS=(-O0 -O1 -O2 -O3 -Os '-O2 -flto' '-O2 pgo' '-O3 -flto pgo' '-O2 -fno-pie -no-pie pgo'
	'-O2 -mcmodel=large' '-O2 -mcmodel=large -fno-pie -no-pie' '-O2 -mcmodel=medium -fPIC'
	'-O2 -fcf-protection' '-O2 -mindirect-branch=thunk -fjump-tables'
	'-O2 -mindirect-branch=thunk-inline -fjump-tables' '-O2 -Wl,-z,pack-relative-relocs')
CLANG_BUILDS=(-O0 -O2 -Oz '-O3 -flto -fuse-ld=lld' '-O2 pgo -fsplit-machine-functions'
	'-O2 -fno-pie -no-pie' '-O2 -mcmodel=large' '-O2 -fcf-protection' '-O2 -mretpoline'
	'-O2 -fbasic-block-sections=all')

# build SEED FLAGS: makes ./prog, and ./expected from its output.
build() {
	local flags split=()
	[[ $2 != *block-sections* ]] || split=(split)
	read -ra flags <<<"${2/pgo/} -w"
	"$BUILD/tests/tools/jumps_generate" "$1" "${split[@]}" >prog.c
	if [[ $2 == *pgo* ]]; then
		rm -rf profile
		compile prog prog.c "${flags[@]}" -fprofile-generate=profile
		./prog train >/dev/null
		[[ $COMPILER == gcc ]] || llvm-profdata merge -o profile/default.profdata profile/*.profraw
		flags+=(-fprofile-use=profile)
	fi
	compile prog prog.c "${flags[@]}"
	./prog >expected
}

# Every count is probed, and the trace agrees with the program's own tally.
counts_agree() {
	refcnt-collect ./prog >actual 2>messages && cmp expected actual &&
		assert_equal "$(<messages)" '' &&
		assert_equal "$(query 'SELECT op, count(*) FROM events GROUP BY op ORDER BY op' | xargs)" \
			"$(tail -n 1 expected)"
}

# survives PROGRAM ONE_IN: with a probe at one instruction in so many.
survives() {
	rm -f log
	XDG_CACHE_HOME=$PWD/cache PROBE_OWN=1 PROBE_LOG=$PWD/log PROBE_ONE_IN=$2 \
		./probe_everywhere "$1" >actual 2>messages && cmp expected actual &&
		awk '{ wanted += $2; placed += $3 } END { exit placed < 50 || placed < wanted * 0.9 }' log
}

tool_install() {
	cp "$BUILD/tests/tools/probe_everywhere" .
	ln -s "$BUILD/refcnt-agent.so" "$BUILD/presets" .
}

builds_try() {
	local flags round seed=0 failures=()
	tool_install
	for ((round = 0; round < ${JUMPS_ROUNDS:-1}; round++)); do
		for flags; do
			build $((++seed)) "$flags"
			counts_agree || failures+=("seed $seed, $flags: counts")
			strip -o stripped prog
			survives ./prog 1 || failures+=("seed $seed, $flags: every instruction")
			survives ./stripped 7 || failures+=("seed $seed, $flags: stripped")
		done
	done
	((${#failures[@]} == 0)) || die "${failures[@]}"
}

@test "switches, cold paths and computed gotos from gcc" {
	COMPILER=gcc builds_try "${GCC_BUILDS[@]}"
}

@test "exceptions land in other fragments" {
	tool_install
	for way in 'gcc -O2' 'clang -fbasic-block-sections=all'; do
		COMPILER=${way% *} compile prog probes/leaving.cc "${way#* }"
		./prog >expected
		counts_agree
		survives ./prog 1
	done
}

@test "a shell takes a signal with a probe at every instruction of the C library" {
	tool_install
	XDG_CACHE_HOME=$PWD/cache run -0 ./probe_everywhere sh -c 'trap "echo caught" USR1; kill -USR1 $$'
	assert_contains "$output" caught
}

@test "switches, cold paths and computed gotos from clang" {
	need llvm-profdata ld.lld
	COMPILER=clang builds_try "${CLANG_BUILDS[@]}"
}
