#!/usr/bin/env bats
# Generated programs of random reference traffic: counts and verdicts agree with their ledgers.
# SEEDS="$(seq 100)" tries more.

load helpers
load robust

# check_seed SEED [COLLECT_OPTION]...
check_seed() {
	local seed=$1 levels=(-O2 -O0 -O3 -Os) faults alive
	echo "seed $seed"
	"$BUILD/tests/tools/traffic_generate" "$seed" >traffic.c
	compile traffic traffic.c -I"$FIXTURES/robust" -w "${levels[seed % 4]}"
	rm -f ledger
	refcnt-collect "${@:2}" ./traffic
	assert_ledger
	read -r faults alive < <(od -An -v -td8 -j32 -w32 ledger | xargs)
	assert_equal "$(report_json check '[.complete, .unseen, (.leaked["apple", "berry", "cherry"] | . // 0),
		([.findings[] | select(.kind == "over-release").objects] | add // 0),
		(.findings[].kind | select(. != "over-release" and . != "leak" and . != "cycle"))] | join(" ")')" \
		"true 0 $alive $faults"
}

@test "with a spec" {
	for type in apple berry cherry; do
		printf '%s\n' "[$type]" {new,get,put,free}" = ${type}_" "count = struct $type.refcount"
	done | sed -E 's/^([a-z]+) = .*_$/&\1/' >traffic.spec
	for seed in ${SEEDS:-1 2 3}; do
		check_seed "$seed" --spec traffic.spec
	done
}

@test "by discovery" {
	for seed in ${SEEDS:-4 5 6}; do
		check_seed $((seed + 1000))
	done
}
