#!/usr/bin/env bats
# Each form that refcnt-spec(5) documents, on the scenes of fixtures/specs/forms.c.

load helpers

WIDGET=('[widget]' 'new = widget_new' 'get = widget_get' 'put = widget_put')
GLYPH=('[glyph]' 'new = glyph_new' 'get = glyph_get' 'put = glyph_put')

setup_file() {
	enter_sandbox
	compile forms specs/forms.c -O0
	compile bare specs/forms.c -O0 -g1
	compile optimized specs/forms.c -O1
	export PATH=$PWD:$PATH
}

# record SCENE SPEC_LINE...: PROGRAM=bare runs the build that has lines but no types in its debug info.
record() {
	scene=$1
	printf '%s\n' "${@:2}" >types.spec
	refcnt-collect --spec types.spec -- "${PROGRAM:-forms}" "$scene" 2>said
}

# assert_finding "KIND TYPE OBJECTS": the only finding, on the line that has the scene's mark.
assert_finding() {
	local line
	line=$(marked_line specs/forms.c "$scene")
	assert_equal "$(<said)" ""
	assert_equal "$(report_json check '.complete, .unseen, (.findings[] |
		.kind, .type, .objects, .blame.function, .blame.line)' | xargs)" "true 0 $1 $scene $line"
}

assert_events() {
	assert_equal "$(query "SELECT op || count FROM events ORDER BY object_id, seq" | xargs)" "$1"
}

@test "the five roles, with the count by name, inferred, or absent" {
	local count
	for count in 'count = struct widget.base.refs' 'count = widget.base.refs' 'count = auto' '' \
		'count = none'; do
		record plain "${WIDGET[@]}" 'free = widget_delete' "$count"
		assert_finding "leak widget 1"
		assert_events "new1 get2 put1 put0 free0 new1"
	done
	record plain '[widget]' 'init = widget_init' 'get = *get_get' 'put = widget_[p]ut'
	assert_equal "$(report_json leaks .leaked)" '{"widget":1}'
}

@test "a count alone is enough, given debug info" {
	record plain '[widget]' 'count = struct widget.base.refs'
	assert_finding "leak widget 1"
}

@test "the object is another argument" {
	record arguments '[widget]' 'new = widget_new' 'get = session_hold(arg2)' \
		'put = session_drop(arg3)' 'count = none'
	assert_finding "leak widget 1"
	assert_events "new1 get2 put1 put0 free0 new1"
}

@test "an out-parameter, a pointer to the pointer, and a pointer to a member" {
	record pointers '[widget]' 'new = widget_open(*arg2) if return == 0' \
		'put = widget_clear(*arg1), link_drop(arg1 - 8)'
	assert_finding "leak widget 1"
	assert_events "new1 put0 new1 put0 new1"
}

@test "conditions choose the role" {
	record conditions '[widget]' 'new = widget_new if return != NULL' 'count = none' \
		'get = widget_adjust if arg2 > 0' 'put = widget_adjust if arg2 <= -1 and arg2 >= -1'
	assert_finding "leak widget 1"
	assert_events "new1 get2 put1 put0 free0 new1"
}

@test "an offset and a width serve without types in the debug info" {
	local PROGRAM=bare
	record immortal "${GLYPH[@]}" 'offset = 6' 'width = 2' 'immortal = 65535'
	assert_finding "leak glyph 1"
	assert_equal "$(query "SELECT count_offset, count_width FROM tracked")" "6|2"
	record plain "${WIDGET[@]}" 'count = 0x10'
	assert_finding "leak widget 1"
}

@test "an offset that the code contradicts is corrected, with a message" {
	PROGRAM=bare record plain "${WIDGET[@]}" 'offset = 8'
	assert_contains "$(<said)" "keeps the count of widget at offset 16, not 8"
	assert_equal "$(report_json check '[.unseen, .leaked]')" '[0,{"widget":1}]'
}

@test "an immortal count, signed or not, alone or in a range" {
	local sentinel
	for sentinel in 0xffff -1 1000.. 65534..65535; do
		record immortal "${GLYPH[@]}" 'count = struct glyph.refs' "immortal = $sentinel"
		assert_finding "leak glyph 1"
		assert_events "new1 get2 put1 put0 free0 new1"
	done
}

@test "a count in some bits of a word" {
	local count
	for count in 'count = struct cell.word' 'offset = 0'; do
		record packed '[cell]' 'new = cell_new' 'get = cell_get' 'put = cell_put' "$count" \
			'bits = 4..31'
		assert_finding "leak cell 1"
		assert_events "new1 get2 put1 put0 free0 new1"
	done
}

@test "a last put is seen where the compiler dropped its store" {
	local PROGRAM=optimized
	record immortal "${GLYPH[@]}" 'count = struct glyph.refs' 'immortal = -1'
	assert_events "new1 get2 put1 put0 free0 new1"
	record packed '[cell]' 'new = cell_new' 'count = struct cell.word' 'bits = 4..31'
	assert_events "new1 get2 put1 put0 free0 new1"
}

@test "a type's name is read from the object" {
	local instance=('[instance]' 'new = instance_new' 'get = instance_get' 'put = instance_put')
	record tagged "${instance[@]}" 'tag = *object' \
		'tags = class_register(arg1, name=*arg1, parent=*(arg1+8), size=*(arg1+16))'
	assert_finding "leak Circle 1"
	assert_equal "$(query "SELECT type FROM objects ORDER BY id" | xargs)" "Shape Circle"
	record tagged "${instance[@]}" 'tag = *object' 'tags = instance_new(arg1, name=*arg1)'
	assert_finding "leak Circle 1"
}

@test "C++ functions go by their qualified names, and objects by their most derived class" {
	compile classes specs/classes.cc -O0
	PROGRAM=./classes record - '[node]' 'get = ui::Node::AddRef' 'put = ui::Node::Release' \
		'count = class ui::Node.refs' 'tag = vtable'
	assert_equal "$(report_json leaks '[.leaked, .findings[].blame.line]')" \
		"[{\"ui::Button\":1},$(marked_line specs/classes.cc)]"
}

@test "handles are integers, from 0 on" {
	record handles '[texture]' 'handle = int' 'new = texture_create, texture_generate(*arg1)' \
		'get = texture_retain' 'put = texture_release'
	assert_finding "leak texture 1"
	assert_equal "$(query "SELECT address FROM objects ORDER BY id" | xargs)" "0 0 1"
	record tickets '[ticket]' 'handle = long' 'new = ticket_take' 'put = ticket_return'
	assert_finding "leak ticket 1"
}

@test "an allocator of one's own has leaks, sizes, callers and double frees" {
	local arena=('[block]' 'new = arena_alloc(return, size=arg2*arg3)' 'put = arena_free(arg2)')
	record allocator "${arena[@]}"
	assert_finding "leak block 3"
	assert_contains "$(refcnt-analyze callers --format csv)" "3,3,0,300,block,"
	record twice "${arena[@]}"
	assert_finding "over-release block 1"
}

@test "a deallocator takes the object in the memory along" {
	record arena_widgets '[widget]' 'init = widget_init' 'get = widget_get' 'put = widget_put' \
		'[arena]' 'deallocators = arena_free(arg2)'
	assert_finding "leak widget 1"
}

@test "helpers in a stripped library change the count" {
	compile libcounter.so specs/counter.c -shared -fPIC -s
	compile client specs/counter.c -O0 -DCLIENT ./libcounter.so
	local box=('[box]' 'new = box_new' 'count = struct box.refs')
	PROGRAM=./client record - "${box[@]}" '[counter]' 'helpers = counter_inc, counter_dec'
	assert_equal "$(<said)" ""
	assert_events "new1 get2 put1 put0 free0"
	PROGRAM=./client record - "${box[@]}" '[counter]' 'helpers = counter_add'
	assert_contains "$(<said)" "types.spec:5: counter_add, the helpers function of counter, was not"
}

@test "a flag or a function marks an object as kept on purpose" {
	record arguments "${WIDGET[@]}" 'keepers = widget_new(return)'
	run -0 refcnt-analyze check
	record kept "${WIDGET[@]}" 'kept = *(object+8) & 4'
	assert_finding "leak widget 1"
}

@test "leaf and size say where an object can hold others" {
	local widget=('[widget]' 'init = widget_init' 'get = widget_get' 'put = widget_put')
	record arena_parent "${widget[@]}"
	assert_equal "$(query "SELECT count(*) FROM leaks")" 2
	record arena_parent "${widget[@]}" 'size = 256'
	assert_finding "leak widget 1"
	record arena_parent "${widget[@]}" 'size = 256' 'leaf = *(object+16):4 == 1'
	assert_equal "$(query "SELECT count(*) FROM leaks")" 2
}

@test "a get at count 0 is a fault only if nothing revives" {
	record revival "${WIDGET[@]}"
	run -0 refcnt-analyze check
	record revival "${WIDGET[@]}" 'revives = no'
	assert_finding "use-after-free widget 1"
}

@test "births are found in the code" {
	PROGRAM=bare record tagged '[instance]' 'get = instance_get' 'put = instance_put' 'births = code'
	assert_events "new1 put0 free0 new1"
}

@test "a section that requires a symbol applies only where it is" {
	record plain "${WIDGET[@]}" 'requires = widget_open' 'count = auto'
	assert_finding "leak widget 1"
	record plain "${WIDGET[@]}" 'requires = gadget_open' 'count = auto'
	run -3 refcnt-analyze check
}

@test "a spec includes presets" {
	record plain 'include = fd, malloc' "${WIDGET[@]}"
	assert_equal "$(report_json leaks .leaked)" '{"malloc":1,"widget":1}'
}

@test "a function that is never found is named, with its line" {
	record plain "${WIDGET[@]}" 'free = widget_delete,' '	widget_destroy'
	assert_contains "$(<said)" "types.spec:6: widget_destroy, the free function of widget, was not"
}

@test "a spec works as it was saved or typed" {
	record plain $'\xef\xbb\xbf; From Windows\r' $'  [ widget ]  # ours\r' $'NEW: widget_new()\r' \
		$'\tGet\xc2\xa0=\xc2\xa0"widget_get" ; pasted\r' "put = 'widget_put'," \
		"free = $(printf 'widget_delete, %.0s' {1..40})"
	assert_finding "leak widget 1"
}

# refused MESSAGE SPEC_LINE...
refused() {
	printf '%s\n' "${@:2}" >bad.spec
	run -125 refcnt-collect --spec bad.spec -- touch ran
	assert_equal "$output" "refcnt-collect: bad.spec:$1"
	[[ ! -e ran && ! -e trace.zst ]]
}

@test "a mistake in the layout is named with its file and line" {
	refused "1: the spec names no type; begin one with a line such as [widget]" '# empty'
	refused "1: 'get' comes before any section; begin with the type's name, as in [widget]" 'get = f'
	refused "2: expected ']' at the end of the line" '' '[a'
	refused "1: a section needs a type's name, without '#'" '[]'
	refused "5: [widget] is already on line 1" "${WIDGET[@]}" '[widget]'
	refused "5: unknown key 'fre'; did you mean 'free'?" "${WIDGET[@]}" 'fre = f'
	refused "5: 'include' must come before the first section" "${WIDGET[@]}" 'include = glib'
	refused "2: there is no preset 'gobjcet'; did you mean 'gobject'?" '' 'include = gobjcet'
	refused "6: [widget] already has 'width', on line 5" "${WIDGET[@]}" 'width = 2' 'width = 4'
	refused "5: expected [TYPE] or KEY = VALUE; to continue a list, end its line with a comma" \
		"${WIDGET[@]}" '  widget_unref'
	refused "2: a name is longer than 160 bytes; shorten it with *" '[a]' "get = $(printf %0200d 0)"
	refused "1001: more than 1000 sections" '[t'{1..1001}']'
}

@test "a mistake in a value is named with its file and line" {
	refused "2: get: expected a function's name" '[a]' 'get ='
	refused "3: get: expected arg1 to arg6, return, object or a number at 'arg7)'" \
		'[a]' 'get = f,' 'g(arg7)'
	refused "2: put: expected ')'" '[a]' 'put = f(*arg1'
	refused "2: put: expected at most two loads, the first of a whole pointer at ')'" \
		'[a]' 'put = f(***arg1)'
	refused "2: new: expected ==, !=, <, <=, > or >= at '= 0'" '[a]' 'new = f if return = 0'
	refused "2: count: expected struct NAME.MEMBER, an offset, auto or none" '[a]' 'count = refs'
	refused "2: width: expected 1, 2, 4 or 8 at '32'" '[a]' 'width = 32'
	refused "2: offset: expected nothing more at 'bytes'" '[a]' 'offset = 8 bytes'
	refused "2: kept: expected a mask of one bit" '[a]' 'kept = *object & 3'
	refused "2: handle: expected int or long at 'yes'" '[a]' 'handle = yes'
}

@test "a section that cannot work is refused" {
	refused "1: [a] needs put, free or count: nothing would ever release its objects" '[a]' 'get = f'
	refused "1: [a] needs new, init, get or count: nothing would ever take a reference" '[a]' 'put = f'
	refused "1: [widget] has bits beyond the width of its count" "${WIDGET[@]}" 'bits = 8..40'
	refused "1: [a] cannot have a count as well as a handle or size=" '[a]' 'handle = int' 'count = 8'
	refused "1: [a] cannot have a count as well as a handle or size=" '[a]' 'count = 8' 'handle = int'
}

@test "a file that is no spec is refused" {
	run -125 refcnt-collect --spec missing.spec true
	assert_contains "$output" "cannot read missing.spec"
	printf '[\0a\0]\0' >wide.spec
	run -125 refcnt-collect --spec wide.spec true
	assert_contains "$output" "save it as UTF-8"
	yes '# filler' | head -c 2M >large.spec
	run -125 refcnt-collect --spec large.spec true
	assert_contains "$output" "larger than the limit of 1024 KiB"
}

@test "the manual has every key, and its examples are valid" {
	local page key
	page=$(sed 's/\\-/-/g' "$ROOT/man/refcnt-spec.5")
	for key in $(grep -oP '"\K[a-z-]+(?=", read_)' "$ROOT/src/collector/spec/spec_keys.c") \
		$(cat "$BUILD"/presets/*.spec | grep -oP '^[a-z-]+(?= =)' | sort -u); do
		sed -n '/^.T[PQ]/{n;p}' <<<"$page" | grep -qE "^.BI? \"$key = " || die "$key is missing"
	done
	sed -n '/^.SH EXAMPLES/,$p' <<<"$page" | sed -n '/^.nf/,/^.fi/{/^\./!p}' >examples.spec
	run -0 refcnt-collect --spec examples.spec true
}
