#!/usr/bin/env bats
# The agent fits into any kind of program, which behaves as it does untraced.
# shellcheck disable=SC2154 # robust.bash and run set them

load helpers
load robust

setup_file() {
	build unwinding.cc registers.c family.c host.c
	compile first.so robust/plugin.c -shared -fPIC -DWORK=first_work
	compile other.so robust/plugin.c -shared -fPIC -DWORK=other_work
	export PLUGINS=$PWD
}

gets_under() {
	query "SELECT sum(events) FROM sites JOIN stack_frames USING (stack_id)
		WHERE op = 'get' AND function = '$1'"
}

@test "a library's constructors before main and destructors after it" {
	compile linked robust/host.c -Wl,--no-as-needed "$PLUGINS/first.so"
	balanced ./linked
	assert_equal "$(gets_under first_work)" 22
}

@test "the same beside a library that asks to be initialized first" {
	echo 'int eager;' >eager.c
	compile eager.so eager.c -shared -fPIC -Wl,-z,initfirst
	compile linked robust/host.c -Wl,--no-as-needed "$PLUGINS/first.so" ./eager.so
	balanced ./linked
	assert_equal "$(gets_under first_work)" 22
}

@test "dlopen, dlclose and another library at the same address" {
	collect host "$PLUGINS"/{first,other,first,other,other}.so 2>errors
	assert_contains "$(<errors)" "same address"
	assert_ledger
	assert_verdict 0 '[true,0]'
	assert_equal "$(gets_under first_work) $(gets_under other_work)" "44 66"
}

@test "the program's own LD_PRELOAD" {
	balanced env LD_PRELOAD="$PLUGINS/first.so" family spawns
	assert_equal "$(gets_under first_work)" 44
	assert_equal "$(LD_PRELOAD=$PLUGINS/first.so collect printenv LD_PRELOAD)" "$PLUGINS/first.so"
}

@test "the program's own allocator and zstd" {
	compile prog robust/own_allocator.c -rdynamic -fno-builtin
	balanced ./prog
}

@test "exceptions through constructors, tail-calling ones too, and through a put" {
	balanced unwinding throws
	balanced unwinding throws_from_put
}

@test "longjmp through constructors" {
	balanced unwinding jumps
}

@test "cancellation inside constructors" {
	balanced unwinding is_cancelled
}

@test "all of those, built by clang" {
	need clang++
	COMPILER=clang compile prog robust/unwinding.cc
	for scenario in throws throws_from_put jumps is_cancelled; do
		balanced ./prog $scenario
	done
}

@test "errno" {
	balanced registers keeps_errno
}

@test "flags, the red zone, and general and vector registers" {
	grep -qw xsave /proc/cpuinfo || skip "the processor has no xsave"
	faithfully 0 registers keeps_registers
	assert_ledger
}

# built_with FLAG...: threads, fork and exec in such a build.
built_with() {
	compile prog robust/family.c "$@" || skip "cannot build with $*"
	./prog child || skip "programs built with $* do not run here"
	balanced ./prog spawns
	balanced ./prog closes_descriptors
}

@test "a non-PIE build" {
	built_with -no-pie -fno-pie
}

@test "a build whose note was removed, but not the note's segment" {
	compile prog robust/family.c -no-pie -fno-pie
	objcopy -R .note.gnu.build-id -R .note.ABI-tag prog
	balanced ./prog child
}

@test "a CET build" {
	export GLIBC_TUNABLES=glibc.cpu.hwcaps=SHSTK
	built_with -fcf-protection=full -Wl,-z,ibt,-z,shstk
}

@test "an ASan build by gcc" {
	built_with -fsanitize=address
}

@test "an ASan build by clang" {
	need clang
	COMPILER=clang built_with -fsanitize=address
}

@test "a UBSan build" {
	built_with -fsanitize=undefined
}

@test "leaks are blamed although LeakSanitizer ends the program" {
	compile prog robust/deaths.c -fsanitize=address || skip "cannot build with ASan"
	run ./prog work
	[[ $output == *"detected memory leaks"* ]] || skip "LeakSanitizer does not work here"
	: >ledger
	run collect ./prog work
	assert_contains "$output" "detected memory leaks"
	assert_ledger
	assert_equal "$(report_json leaks .leaked)" '{"widget":1}'
	run -0 collect sh -c './prog work; true'
	assert_equal "$(report_json leaks .leaked)" '{"widget":1}'
}

@test "under gdb, with a breakpoint" {
	need gdb
	run -0 collect gdb -nx -batch -ex 'break spawns' -ex run -ex continue --args family spawns
	assert_contains "$output" "Breakpoint 1, spawns"
	assert_contains "$output" "exited normally"
	assert_ledger
	assert_verdict 0 '[true,0]'
}

@test "under gdb, with a breakpoint on a probed instruction" {
	need gdb
	run -0 collect gdb -nx -batch -ex 'break *widget_get' -ex run -ex bt -ex delete -ex continue --args family child
	assert_contains "$output" "in churn"
	assert_contains "$output" "exited normally"
	assert_contains "$output" "is a breakpoint set there?"
	assert_verdict 3 '[false,0]'
}

@test "the environment is as it was given, in the command and after exec" {
	for command in env "env env" "env -i env" "env LD_PRELOAD= env"; do
		# shellcheck disable=SC2086 # split on purpose
		diff <(env A=1 $command) <(env A=1 refcnt-collect $command 2>/dev/null)
	done
}

@test "the program has the descriptors, limits and input that it was given" {
	ulimit -Sn 100
	faithfully 0 sh -c 'ls /proc/self/fd; ulimit -a; umask; grep -E "^Sig(Blk|Ign)" /proc/self/status'
	assert_equal "$(echo hello | refcnt-collect cat 2>/dev/null)" hello
}

@test "a reader sees the end of the output as soon as the program closes it" {
	converse refcnt-collect sh -c 'echo early; exec >&-; read -r line'
	assert_equal "$(timeout 30 cat <&8 && echo end)" $'early\nend'
	resume
	await_job 0
}
