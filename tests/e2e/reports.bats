#!/usr/bin/env bats
# What each report says.

load shop

@test "a leak reads like a compiler's message" {
	cd "$BATS_FILE_TMPDIR"
	run -1 refcnt-analyze leaks leaks.zst
	diff -u "$FIXTURES/reports/leaks.txt" - <<<"${output//"$FIXTURES"/}"
}

@test "the command that a finding suggests runs as printed" {
	mv leaks.zst "./-it's \$(here).zst"
	run -1 refcnt-analyze leaks -- -it* clean.zst
	run -0 eval "$(sed -n 's/^  see: //p' <<<"$output")"
	assert_contains "$output" "$(at LEAK) in audit  <- lost"
}

@test "leaks, imbalance and check share out the kinds" {
	assert_equal "$(report_json leaks '[.findings[].kind]|sort')" '["cycle","leak","leak"]'
	assert_equal "$(report_json imbalance '[.findings[].kind, .leaked]')" '["over-release",{}]'
	assert_equal "$(report_json check '[(.findings|length), .leaked]')" '[4,{"item":7,"order":5}]'
	run -1 refcnt-analyze check
	assert_contains "$output" "$(at EXTRA): over-release: 1 item released 1 time too often"
	assert_contains "$output" "still held by global: special_offer"
	assert_contains "$output" ".related -> order#"
}

@test "JSON keeps its contract" {
	assert_equal "$(report_json leaks '[.format, .complete, .unseen, (.findings[] |
		.kind, .type, .objects, .references, .keeps_alive, .examples, .blame.function,
		"\(.blame.file):\(.blame.line)", (.stack[0] | .function, .module, (.offset|type)))]' leaks.zst)" \
		'[1,true,0,"leak","order",3,3,{"item":6},["order#3","order#4","order#5"],"audit","'"$(at LEAK)"'","order_get","shop","number"]'
}

@test "a clean run passes, and a run that saw nothing or never ended does not" {
	run -0 refcnt-analyze check clean.zst
	assert_contains "$output" "no leaks and no imbalance: 6 objects"
	record_idle
	run -3 refcnt-analyze check idle.zst
	assert_contains "$output" "no verdict: no event was recorded"
	run -137 record killed.zst rush kill
	run -3 refcnt-analyze leaks killed.zst
	assert_contains "$output" "no verdict: no tracked process reached its exit"
	head -c -20 clean.zst >cut.zst
	run -3 refcnt-analyze leaks --format json cut.zst
	assert_equal "$(jq .complete <<<"$output")" false
}

@test "open objects are listed and blamed on request" {
	run -137 record trace.zst sell rush kill
	assert_equal "$(report_json objects '[.[] | .object + " " + .fate]')" \
		'["order#2 open","item#3 open","item#4 open"]'
	run -1 refcnt-analyze leaks --open
	assert_contains "$output" "$(at LEAK): leak: 1 reference to 1 order still held"
}

@test "a trace that is still being recorded can be blamed" {
	mkfifo input ready
	record live.zst rush=2 wait <>input >ready &
	read -r <ready
	for _ in {1..100}; do
		run refcnt-analyze leaks --open live.zst
		[[ $output == *"2 order"* ]] && break
		sleep 0.1
	done
	echo >input
	wait $!
	assert_equal "$status" 1
	assert_contains "$output" "2 references to 2 order still held"
	assert_contains "$output" "still running"
	run -1 refcnt-analyze leaks live.zst
}

@test "growth tells a leak from what was allocated once" {
	record trace.zst mark advertise rush mark rush=2 mark rush
	local rows='[.[] | select(.function != "order_fill") | [.function, .before, .after, .rises]]'
	assert_equal "$(report_json growth "$rows")" '[["audit",0,3,2],["advertise",0,1,1]]'
	assert_equal "$(report_json growth "$rows" --from 2 --to end)" '[["audit",1,4,2]]'
	run -2 refcnt-analyze growth --from ruond
	assert_contains "$output" "did you mean 'round'?"
}

@test "bystanders are left out unless asked for" {
	printf '[block]\nnew = malloc, calloc\nput = free\n' >block.spec
	refcnt-collect --spec block.spec -- sh -c './shop smuggle; true'
	run -0 refcnt-analyze leaks
	assert_contains "$output" "--bystanders shows them"
	run -1 refcnt-analyze leaks --bystanders
	assert_contains "$output" "seen in: sh -c"
}

@test "changes that no probe saw are shown, and nobody is blamed for them" {
	record trace.zst smuggle=4
	assert_equal "$(report_json check '[.unseen, .findings]')" '[4,[]]'
	run -0 refcnt-analyze check
	assert_contains "$output" "4 changes of a count of order escaped the probes"
	assert_contains "$(refcnt-analyze history order#1)" "unseen"
}

@test "a function that was never found is noted beside a clean verdict" {
	sed 's/^get = item_get/&, item_borrow/' "$FIXTURES/reports/shop.spec" >typo.spec
	refcnt-collect --spec typo.spec -- ./shop sell 2>/dev/null
	run -0 refcnt-analyze check
	assert_contains "$output" item_borrow
}

@test "history numbers the events, marks the pairs and can hide them" {
	local rows='[.objects[].events[] | [.event, .op, .count, .pair, .remark]]'
	assert_equal "$(report_json history "$rows" leaks.zst order#3)" \
		'[[1,"new",1,5,null],[2,"get",2,3,null],[3,"put",1,2,null],[4,"get",2,null,"lost"],[5,"put",1,1,null]]'
	assert_equal "$(report_json history "$rows" --unpaired leaks.zst order#3)" '[[4,"get",2,null,"lost"]]'
	run -0 refcnt-analyze history leaks.zst item#5
	assert_contains "$output" "<- held by order#3.items[0]"
	run -0 refcnt-analyze history leaks.zst order#3
	assert_contains "$output" "--break order#3:4 -- ./shop"
}

@test "history takes an address, and a process where several have the type" {
	local address
	address=$(report_json history '.objects[0].address' leaks.zst order#3)
	assert_equal "$(report_json history '.objects[-1].object' leaks.zst "$address")" order#3
	assert_equal "$(report_json history '[.objects[] | .object, .fate]' clean.zst leaks.zst order#1)" \
		'["order#1@1","freed","order#1@2","freed"]'
	assert_equal "$(report_json history '[.objects[].object]' clean.zst leaks.zst order#1@2)" '["order#1@2"]'
}

@test "summary counts each type" {
	run -0 refcnt-analyze summary --format csv leaks.zst
	assert_equal "$output" 'type,created,freed,alive,leaked,peak,gets,puts,unseen
item,10,4,6,6,6,0,4,0
order,5,2,3,3,3,10,12,0'
}

@test "callers gives each call site's references, sorted as asked" {
	assert_equal "$(report_json callers '.[0] | [.outstanding, .taken, .location, .callee]' -t order leaks.zst)" \
		"[3,10,\"$(at LEAK)\",\"order_get\"]"
	assert_equal "$(report_json callers '.[0] | [.released, .location]' --sort released leaks.zst)" \
		"[7,\"$(at RELEASE)\"]"
	assert_equal "$(report_json callers '.[0] | [.function, .callee]' -t order --skip '^aud' leaks.zst)" \
		'["sell","audit"]'
}

@test "tree folds what is balanced, either way up" {
	cd "$BATS_FILE_TMPDIR"
	run -0 refcnt-analyze tree --finding 1 leaks.zst
	diff -u "$FIXTURES/reports/tree.txt" - <<<"$output"
	assert_equal "$(report_json tree '.nodes[0] | [.net, .taken, .at_fault]' --object order#3 leaks.zst)" '[1,3,1]'
	assert_equal "$(report_json tree '[.nodes[1,2].frame.function]' --invert -t order leaks.zst)" \
		'["order_get","audit"]'
	run -0 refcnt-analyze tree --balanced -t order leaks.zst
	refute_contains "$output" "balanced branch"
}

@test "holders shows the way from the lost reference to what it keeps alive" {
	assert_equal "$(report_json holders '[.[] | select(.object == "item#5") | .holder, .member]' leaks.zst)" \
		'["order#3","items[0]"]'
	record many.zst rush=20
	assert_equal "$(report_json holders '[.[] | [.kind, .member, .object, .refs]]' many.zst)" \
		'[["line",null,"20 order",20],["object","items[]","40 item kept alive",40]]'
}

@test "filters choose by type, function, module and process" {
	local functions='[.findings[].blame.function]|sort'
	assert_equal "$(report_json leaks "$functions" --type 'ord*')" '["audit","relate"]'
	assert_equal "$(report_json leaks "$functions" --type item)" '["advertise","audit"]'
	assert_equal "$(report_json check "$functions" --function sell --function refund)" '["audit","discount"]'
	assert_equal "$(report_json leaks "$functions" --module shop --function advertise)" '["advertise"]'
	run -0 refcnt-analyze leaks --process 1 clean.zst leaks.zst
	run -1 refcnt-analyze leaks --process '*rush*' clean.zst leaks.zst
}

@test "a bug in several traces is one finding that names their commands" {
	record other.zst rush
	assert_equal "$(report_json leaks '[.findings[] | .references, .commands]' leaks.zst other.zst ./other.zst)" \
		'[4,["./shop sell=2 rush=3","./shop rush"]]'
}

@test "--limit shortens the list, not the verdict" {
	run -1 refcnt-analyze check --limit 1
	assert_contains "$output" "3 more findings"
	assert_contains "$output" "12 objects leaked"
}

@test "info shows the processes, and a crash's stack" {
	record trace.zst sell fork sell crash sell
	run -0 refcnt-analyze info --probes
	assert_contains "$output" "got SIGSEGV at address 0x8"
	assert_contains "$output" "$(at CRASH) in play"
	assert_contains "$output" order_get
	assert_equal "$(report_json info '[.complete, .processes[].ending, .crashes[].stack[0].function]')" \
		'[true,"exit","crash","play"]'
}

@test "diff follows findings through an edit, and fails only on what got worse" {
	record old.zst rush=3 advertise
	sed -i '1i /* Every line moves. */' shop.c
	build_shop
	record better.zst rush=2
	record worse.zst rush=4 advertise relate
	local changes='[.changes[] | .change + " " + .function]'
	assert_equal "$(report_json diff "$changes" old.zst better.zst)" '["fixed advertise","shrunk audit"]'
	assert_equal "$(report_json diff "$changes" old.zst worse.zst)" '["new relate","grown audit","same advertise"]'
	run -0 refcnt-analyze diff old.zst better.zst
	run -1 refcnt-analyze diff old.zst worse.zst
	assert_contains "$output" "grown: it was 3"
	refute_contains "$output" special_offer
	record_idle
	run -3 refcnt-analyze diff old.zst idle.zst
	refute_contains "$output" fixed
}
