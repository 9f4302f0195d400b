#!/usr/bin/env bats
# The trace follows a program into its children, whatever it does to itself, or says that it cannot.
# shellcheck disable=SC2154 # robust.bash and run set them

load helpers
load robust

setup_file() {
	build family.c
}

# untraced_child REASON COMMAND...: it runs as ever, and the trace gives no clean verdict.
untraced_child() {
	faithfully 0 "${@:2}"
	assert_contains "$said" "was not traced"
	assert_contains "$said" "$1"
	assert_verdict 3 '[false,0]'
}

# Lets another user reach refcnt, the program and the ledger.
open_to_all() {
	need_root
	cp -L "$BUILD"/refcnt-{collect,agent.so} "$BATS_FILE_TMPDIR/family" .
	cp -rL "$BUILD/presets" .
	PATH=$PWD:$PATH
	install -m 666 /dev/null ledger
	chmod a+x "$BATS_RUN_TMPDIR"
	setpriv --reuid 65534 test -r "$PWD/family" || skip "other users cannot reach $PWD"
}

has_events_of_daemon() {
	[[ $(ledger_events 2>/dev/null) == 3001\|* ]]
}

@test "fork from a threaded program" {
	balanced family forks_among_threads
}

@test "vfork" {
	balanced family vforks
}

@test "vfork in a forked child that has had no event yet" {
	balanced family forks_then_vforks
}

@test "posix_spawn" {
	balanced family spawns
}

@test "system" {
	balanced family shells_out 'family child | cat; exit 3'
}

@test "exec with an emptied environment" {
	balanced family execs_bare
	assert_equal "$(endings)" 'exec|0 exit|0'
}

@test "fexecve" {
	balanced family execs_by_descriptor
}

@test "an exec that fails keeps its errno" {
	balanced family fails_to_exec
}

@test "a double-forked daemon is waited for" {
	collect --wait 60 family daemonizes
	assert_ledger
	assert_verdict 0 '[true,0]'
}

@test "a daemon that outlives the wait runs on, and the verdict is not clean" {
	for seconds in 0 0.5; do
		rm -f stop daemon-done
		run -0 collect --wait $seconds family daemonizes stop 3>&-
		assert_contains "$output" "outlived the command"
		touch stop
		eventually test -e daemon-done
		assert_verdict 3 '[false,0]'
	done
}

@test "a signal ends the wait for a daemon" {
	converse refcnt-collect --spec "$SPEC" --wait inf family daemonizes stop
	eventually has_events_of_daemon
	kill -INT "$job"
	await_job 0
	touch stop
	eventually test -e daemon-done
	assert_verdict 3 '[false,0]'
}

@test "a tool that outlives the command spoils no verdict" {
	run -0 collect --wait 0.2 sh -c 'sleep 2 >&- 2>&- & family child' 3>&-
	assert_contains "$output" "1 process outlived the command"
	assert_verdict 0 '[true,0]'
}

@test "closefrom" {
	balanced family closes_descriptors "$BATS_FILE_TMPDIR/family"
}

@test "dup2 over every descriptor" {
	balanced family overwrites_descriptors "$BATS_FILE_TMPDIR/family"
	[[ ! -s canary ]]
}

@test "an exhausted descriptor limit" {
	balanced family exhausts_descriptors "$BATS_FILE_TMPDIR/family"
}

@test "chdir" {
	mkdir elsewhere
	ln -s ../ledger "$BATS_FILE_TMPDIR/family" elsewhere
	balanced family changes_directory ./family
}

@test "chroot" {
	need_root
	mkdir elsewhere
	balanced family changes_root
}

@test "an exec inside a chroot is reported" {
	need_root
	mkdir elsewhere
	compile elsewhere/jailed robust/host.c -static -Wl,--no-warnings -Dmain=unused -Wl,--defsym=main=sched_yield
	untraced_child /jailed family changes_root /jailed
}

@test "dropped privileges" {
	open_to_all
	balanced family drops_privileges ./family
}

@test "an exec with a changed effective user is reported" {
	open_to_all
	untraced_child "user" family suspends_privileges ./family
}

@test "a limit on address space leaves the program what it asked for" {
	balanced family limits_its_memory "$BATS_FILE_TMPDIR/family"
	assert_equal "$(xargs <traced.out)" "granted refused child"
	balanced family shells_out 'ulimit -v 200000; family child; prlimit --as=100000000 family child'
}

@test "an exec and an exit by a syscall instruction of the program's own" {
	balanced family execs_without_libc
	assert_equal "$(endings)" 'exit|0 exec|0 exit|0'
}

@test "posix_spawn in a forked child that has had no event yet" {
	refcnt-collect --preset fd family forks_then_spawns
	assert_equal "$(report_json leaks '.findings[].blame.line')" "$(marked_line robust/family.c)"
}

@test "a child that the loader refuses is mentioned" {
	compile gone.so robust/plugin.c -shared -fPIC -DWORK=work
	compile orphan robust/host.c -Wl,--no-as-needed ./gone.so
	rm gone.so
	faithfully 0 family shells_out ./orphan
	assert_contains "$said" "./orphan ended before the agent started"
	sort -VC <<<$'6.15\n'"$(uname -r)" || skip "this kernel does not say how a grandchild ended"
	assert_verdict 0 '[true,0]'
}

# By this name a static program passes for the loader, so nothing shows that it will get no agent.
silent_child() {
	compile ld.so "robust/$1" -static || skip "cannot link statically"
	faithfully 0 family shells_out "exec ./ld.so $2"
	assert_contains "$said" "./ld.so "
	assert_verdict 3 '[false,0]'
}

@test "a child that runs without the agent, for no reason that its file shows, leaves no verdict" {
	silent_child family.c child
}

@test "so does one that fails or crashes" {
	silent_child deaths.c 'exits_at_once 7'
	silent_child deaths.c aborts
}

@test "a new pid namespace" {
	unshare --pid --fork true || skip "cannot make a pid namespace"
	balanced unshare --pid --fork family spawns
}

@test "a new IPC namespace is reported" {
	unshare --ipc true || skip "cannot make an IPC namespace"
	untraced_child namespace unshare --ipc family child
}

@test "2,000 processes at once" {
	balanced family multiplies
	assert_equal "$(query "SELECT count(*) FROM processes WHERE events AND ending = 'exit'")" 2000
}

# refused REASON PROGRAM: as the command and as a child.
refused() {
	run -125 collect "$2" child
	assert_contains "$output" "$1"
	[[ ! -e trace.zst ]]
	untraced_child "$1" family shells_out "$2 child"
}

@test "a static program" {
	compile static robust/family.c -static
	refused "statically linked" ./static
}

@test "a 32-bit program" {
	echo 'int main(void) { return 0; }' >empty.c
	compile narrow empty.c -m32 -nostdlib -e main
	refused 32-bit ./narrow
}

@test "a setuid program" {
	open_to_all
	findmnt -no OPTIONS -T . | grep -qv nosuid || skip "this file system ignores setuid"
	install -o 65534 -m 4755 family privileged
	refused setuid ./privileged
}
