#!/usr/bin/env bats

load shop

# The functions that are still blamed, given these lines as a suppression file.
left_by() {
	printf '%s\n' "$@" >rules.supp
	report_json check '[.findings[].blame.function] | sort | join(" ")' -s rules.supp trace.zst
}

@test "each kind of term matches what it names" {
	assert_equal "$(left_by type:order)" "advertise discount"
	assert_equal "$(left_by owner:audit)" "advertise discount relate"
	assert_equal "$(left_by owner:sell)" "advertise audit discount relate"
	assert_equal "$(left_by 'function:se?l function:main')" "advertise discount relate"
	assert_equal "$(left_by 'file:shop.c type:item')" "audit discount relate"
	assert_equal "$(left_by file:hop.c)" "advertise audit discount relate"
	assert_equal "$(left_by 'module:sh* kind:cycle')" "advertise audit discount"
	assert_equal "$(left_by global:special_offer)" "audit discount relate"
	assert_equal "$(left_by 'kind:* type:item')" "audit relate"
	assert_equal "$(left_by 'type:order !owner:audit')" "advertise audit discount"
	assert_equal "$(left_by birth:order_new)" "advertise discount"
	assert_equal "$(left_by caller:audit)" "advertise discount relate"
	assert_equal "$(left_by 'caller:shop entry:main')" "discount"
	assert_equal "$(left_by entry:audit)" "advertise audit discount relate"
	assert_equal "$(left_by callee:order_get)" "advertise discount"
	assert_equal "$(left_by 'owner:audit from:sell')" "advertise discount relate"
	assert_equal "$(left_by 'owner:audit from:main')" "advertise audit discount relate"
	assert_equal "$(left_by 'owner-module:shop taker:User maker:user reached:no')" "discount"
	assert_equal "$(left_by taker:library reached:yes)" "advertise audit discount relate"
}

@test "LeakSanitizer's lines match where an object was born" {
	assert_equal "$(left_by leak:der_new)" "advertise discount"
	assert_equal "$(left_by 'leak:^der_new')" "advertise audit discount relate"
	assert_equal "$(left_by 'leak:advertise()')" "audit discount relate"
}

@test "what a suppressed object keeps alive goes with it" {
	echo owner:audit >rules.supp
	assert_equal "$(report_json leaks .leaked -s rules.supp trace.zst)" '{"item":1,"order":2}'
}

@test "past its maximum a rule excuses nothing" {
	assert_equal "$(left_by 'owner:audit max:3')" "advertise discount relate"
	assert_equal "$(left_by 'owner:audit max:2')" "advertise audit discount relate"
	run -1 refcnt-analyze leaks -s rules.supp
	assert_contains "$output" "rules.supp:1: warning: suppression exceeded, with 3 objects"
}

@test "a bound on each line leaves the other lines excused" {
	assert_equal "$(left_by 'type:* max-per-line:3')" "discount"
	assert_equal "$(left_by 'type:* max-per-line:2')" "audit discount"
	run -1 refcnt-analyze leaks -s rules.supp
	assert_contains "$output" "suppression exceeded, with 3 objects from one line"
}

@test "a generated rule lets no more objects, references or callers pass" {
	compile prog reports/growing.c -O1
	refcnt-collect ./prog 2 3 0
	refcnt-analyze suppress -o known.supp
	assert_contains "$(<known.supp)" "owner:inspect callee:page_get from:print max:2 max-refs:6"
	run -0 refcnt-collect --check --suppressions known.supp ./prog 2 3 0
	run -0 refcnt-collect --check --suppressions known.supp ./prog 1 1 0
	run -1 refcnt-collect --check --suppressions known.supp ./prog 3 1 0
	assert_contains "$output" "exceeded, with 3 objects in a process"
	run -1 refcnt-collect --check --suppressions known.supp ./prog 1 1000 0
	assert_contains "$output" "exceeded, with 1000 references in a process"
	run -1 refcnt-collect --check --suppressions known.supp ./prog 1 0 1
}

@test "one test of a suite does not warn of the others' rules" {
	refcnt-analyze suppress -o all.supp
	run -0 refcnt-collect --check --suppressions all.supp -o one.zst \
		--spec "$FIXTURES/reports/shop.spec" ./shop sell=2
	refute_contains "$output" stale
	run -0 refcnt-analyze check -s all.supp one.zst
	assert_contains "$output" stale
}

@test "rules are reported when used and when stale" {
	printf 'owner:audit\nowner:long_gone\ntype:order\n' >rules.supp
	run -0 refcnt-analyze leaks -s rules.supp leaks.zst
	assert_contains "$output" "rules.supp:1: note: suppressed 3 objects: owner:audit"
	assert_contains "$output" "rules.supp:2: warning: stale suppression, matches nothing: owner:long_gone"
	refute_contains "$output" rules.supp:3
}

@test "a preset's rules apply unless turned off, and are never stale" {
	refcnt-analyze load -o trace.db leaks.zst
	sqlite3 trace.db "INSERT INTO preset_suppressions VALUES ('shop', 'owner:audit'||char(10)||'type:x')"
	run -0 refcnt-analyze leaks trace.db
	assert_contains "$output" "the shop preset suppressed 3 objects"
	refute_contains "$output" stale
	run -1 refcnt-analyze leaks --no-preset-suppressions trace.db
}

@test "generated rules cover the findings, and no others" {
	refcnt-analyze suppress -o all.supp
	run -0 refcnt-analyze check -s all.supp
	refute_contains "$output" stale
	assert_equal "$(left_by "$(refcnt-analyze suppress leaks.zst)")" "advertise discount relate"
}

@test "a file from Windows works, and a mistake is named with its line" {
	printf '\xef\xbb\xbfOwner: audit  # known\r\n\r\n' >rules.supp
	run -0 refcnt-analyze leaks -s rules.supp leaks.zst
	printf '# known\nfuntion:audit\n' >rules.supp
	run -2 refcnt-analyze leaks -s rules.supp
	assert_equal "$output" "refcnt-analyze: rules.supp:2: no key 'funtion'; did you mean 'function'?"
	echo 'type:item keeps:one' >rules.supp
	run -2 refcnt-analyze leaks -s rules.supp
	assert_contains "$output" "rules.supp:1: keeps takes a number of references, not 'one'"
	echo 'taker:me' >rules.supp
	run -2 refcnt-analyze leaks -s rules.supp
	assert_contains "$output" "rules.supp:1: taker takes user or library, not 'me'"
	echo 'type:item !max:1' >rules.supp
	run -2 refcnt-analyze leaks -s rules.supp
	assert_contains "$output" "rules.supp:1: 'max:' cannot be negated"
}
