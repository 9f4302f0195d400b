#!/usr/bin/env bats
# The program's budgets are not spent on the agent, and a system that refuses something is named.
# shellcheck disable=SC2154,SC2016 # robust.bash and run set them; inner shells expand

load helpers
load robust

setup_file() {
	build budgets.c family.c refuse.c sandboxed.c
}

# Sets $plain_user to a prefix that takes away root's exemptions from limits.
drop_exemptions() {
	plain_user=(prlimit --memlock=8388608)
	((EUID)) || plain_user+=(setpriv --bounding-set '-ipc_lock,-sys_resource')
	"${plain_user[@]}" true || skip "cannot set the usual limits"
}

@test "mlockall locks the program alone, with any flags" {
	drop_exemptions
	for flags in 1 2 3 5 6 7 4 64; do
		balanced "${plain_user[@]}" budgets locks $flags
	done
	balanced budgets locks 3
	assert_contains "$(<traced.out)" $'done\nresident: 1'
}

@test "mlockall fails where it would untraced" {
	drop_exemptions
	balanced "${plain_user[@]}" budgets locks_too_much
	assert_contains "$(<traced.out)" "Cannot allocate memory"
}

@test "a limit on data, set by the program or inherited" {
	drop_exemptions
	balanced budgets limits_data
	assert_equal "$(<traced.out)" refused
	: >ledger
	run -0 "${plain_user[@]}" prlimit --data=$((256 << 20)) refcnt-collect --spec "$SPEC" budgets fills
	assert_equal "$output" refused
	assert_ledger
}

@test "a limit on address space holds as it was set, and reads back so after an exec" {
	drop_exemptions
	balanced budgets limits_address_space
	balanced "${plain_user[@]}" budgets limits_address_space
	assert_contains "$(<traced.out)" $'refused\nbackwards: Invalid argument\nhigher: Operation not permitted'
}

@test "an inherited soft limit on address space" {
	drop_exemptions
	run -0 "${plain_user[@]}" prlimit --as=$((256 << 20)): refcnt-collect --spec "$SPEC" budgets fills
	assert_equal "$output" refused
	assert_ledger
}

@test "an inherited hard limit must be shared, and the user is told" {
	drop_exemptions
	run -0 "${plain_user[@]}" prlimit --as=$((1 << 30)) refcnt-collect --spec "$SPEC" budgets fills
	assert_contains "$output" "count against the hard limit"
	assert_ledger
}

@test "a program that cannot be traced gets the limit that was set" {
	compile static robust/budgets.c -static
	faithfully 0 sh -c 'ulimit -Sv 300000; ./static reads_limit'
}

@test "without pidfd_open or process_vm_readv, nothing changes" {
	for call in pidfd_open process_vm_readv; do
		rm -f ledger
		run -0 refuse $call refcnt-collect --spec "$SPEC" family execs_bare
		assert_equal "$output $(endings)" 'child exec|0 exit|0'
		assert_ledger
		assert_verdict 0 '[true,0]'
	done
}

@test "without MADV_WIPEONFORK, fork() is followed and any other fork is reported" {
	balanced refuse wipeonfork family forks_among_threads
	balanced refuse wipeonfork family forks_then_vforks
	balanced family forks_by_number
	faithfully 0 refuse wipeonfork family forks_by_number
	assert_contains "$said" MADV_WIPEONFORK
	assert_verdict 3 '[false,0]'
}

@test "without System V shared memory, the program is not run" {
	for call in shmget shmat; do
		run -125 refuse $call refcnt-collect family child
		assert_contains "$output" "System V shared memory"
		[[ ! -e ledger ]]
	done
}

@test "a child that may not attach it is reported" {
	faithfully 0 refuse shmat family child
	assert_contains "$said" "was not traced: an IPC namespace or a seccomp filter"
	assert_verdict 3 '[false,0]'
}

@test "a seccomp filter that would kill for the agent's calls ends the recording, not the program" {
	balanced sandboxed forbids_sockets
	for scenario in forbids_futexes is_strict; do
		sandboxed $scenario || skip "$scenario does not run here"
		faithfully 0 sandboxed $scenario
		assert_contains "$said" "seccomp filter"
		assert_verdict 3 '[false,0]'
	done
}

# under_ipc_limit NAME VALUE COMMAND...: in an IPC namespace, which has settings of its own.
under_ipc_limit() {
	unshare --ipc sh -c 'echo "$2" >"/proc/sys/kernel/$1" && shift 2 && exec "$@"' sh "$@"
}

@test "the channel shrinks to the System V limits, or names the one that is too low" {
	under_ipc_limit shmmni 100 true || skip "cannot set limits in an IPC namespace"
	under_ipc_limit shmmax $((64 << 20)) refcnt-collect --spec "$SPEC" family spawns
	assert_ledger
	assert_verdict 0 '[true,0]'
	run -125 under_ipc_limit shmmax 1000000 refcnt-collect family child
	assert_contains "$output" kernel.shmmax
	run -125 under_ipc_limit shmall 100 refcnt-collect family child
	assert_contains "$output" kernel.shmall
}

@test "without /proc, the program is not run" {
	unshare --mount mount -t tmpfs none /proc || skip "cannot hide /proc"
	run -125 unshare --mount sh -c 'mount -t tmpfs none /proc && exec refcnt-collect family child'
	assert_contains "$output" /proc
	[[ ! -e ledger ]]
}
