# shellcheck shell=bash
# For the programs in fixtures/robust, which keep a ledger of their own events.

SPEC=$FIXTURES/robust/widget.spec

# build NAME...: compiles those programs for all the tests of a file, and puts them on PATH.
build() {
	local name
	enter_sandbox
	for name; do
		compile "${name%.*}" "robust/$name"
	done
	export PATH=$PWD:$PATH
	ulimit -c 0
}

collect() {
	refcnt-collect --spec "$SPEC" "$@"
}

# faithfully STATUS COMMAND...: it ends with STATUS and prints the same, untraced and then traced.
# What refcnt-collect itself said is left in $said.
faithfully() {
	local expected=$1 status=0
	shift
	"$@" >plain.out 2>plain.err 3>&- || status=$?
	assert_equal "untraced: $status $(<plain.err)" "untraced: $expected $(<plain.err)"
	[[ ! -e ledger ]] || : >ledger
	status=0
	refcnt-collect --spec "$SPEC" -- "$@" >traced.out 2>traced.err 3>&- || status=$?
	said=$(grep '^refcnt-collect: ' traced.err || true)
	diff plain.err <(grep -v '^refcnt-collect: ' traced.err)
	diff plain.out traced.out
	assert_equal "$status" "$expected"
}

ledger_events() {
	od -An -v -td8 -N32 -w32 ledger | xargs | tr ' ' '|'
}

# trace_events [CONDITION]: frees|gets|births|puts, as in the ledger.
# shellcheck disable=SC2120 # tests pass one
trace_events() {
	query "SELECT total(op = 'free'), total(op = 'get'), total(op = 'new'), total(op = 'put')
		FROM events WHERE ${1:-1}"
}

assert_ledger() {
	assert_equal "$(trace_events)" "$(ledger_events)"
}

# assert_verdict STATUS JSON: of `check`; JSON is [complete, unseen, the kinds of the findings].
assert_verdict() {
	local status=0
	refcnt-analyze check --format json trace.zst >verdict.json || status=$?
	assert_equal "$status $(jq -c '[.complete, .unseen, .findings[].kind]' verdict.json)" "$1 $2"
}

# balanced COMMAND...: it runs as it does untraced, all its events are there, and nothing is found.
balanced() {
	faithfully 0 "$@"
	assert_equal "$said" ""
	assert_ledger
	assert_verdict 0 '[true,0]'
}

endings() {
	query "SELECT ending, status FROM processes WHERE events ORDER BY id" | xargs
}

# converse COMMAND...: starts it in the background as $job, in a process group of its own.
converse() {
	mkfifo to-job from-job
	set -m
	env --default-signal "$@" <to-job >from-job 3>&- &
	job=$!
	set +m
	exec 7>to-job 8<from-job
}

# Waits until the program is at a rendezvous(), and sets $pid.
# shellcheck disable=SC2034 # for the caller
await_rendezvous() {
	read -r -t 60 -u 8 pid
}

resume() {
	echo >&7
}

# await_job STATUS
await_job() {
	local status=0
	wait "$job" || status=$?
	assert_equal "$status" "$1"
}

# eventually COMMAND...: retries it for half a minute.
eventually() {
	local try
	for ((try = 0; try < 600; try++)); do
		"$@" && return
		sleep 0.05
	done
	die "never succeeded: $*"
}

need_root() {
	((EUID == 0)) || skip "needs root"
}
