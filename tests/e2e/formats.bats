#!/usr/bin/env bats
# Output for other programs. docs/output.md says how to set REFCNT_SCHEMAS.

load shop

# A type, a file and a command whose names are markup in every format, and not even UTF-8.
record_hostile() {
	local source=$'<b>&"\\;\e[31m\xff %s.c'
	cp shop.c "$source"
	compile shop "$source" -DREFCNT_DISABLE
	sed 's|^\[order\]|[=1+<i>"\&</script>]|' "$FIXTURES/reports/shop.spec" >hostile.spec
	refcnt-collect --spec hostile.spec -- ./shop rush relate refund $'</script><img src=x>\n\xff'
}

show_page() {
	local flags=()
	((EUID)) || flags=(--no-sandbox)
	chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
		--disable-component-update --disable-sync --user-data-dir="$PWD/profile" "${flags[@]}" \
		--dump-dom "file://$PWD/$1" 2>/dev/null | sed '/<style>/,$d'
}

@test "SARIF has a result per finding, at its line" {
	cd "$BATS_FILE_TMPDIR"
	run -1 refcnt-analyze leaks --format sarif leaks.zst
	assert_equal "$(jq -c '[.version, (.runs[0] | .invocations[0].executionSuccessful, (.results[] | .ruleId,
		(.locations[0].physicalLocation | "\(.artifactLocation.uri):\(.region.startLine)")))]' <<<"$output")" \
		"[\"2.1.0\",true,\"leak\",\"$(at LEAK)\"]"
}

@test "JUnit fails a case per finding, and errs without a verdict" {
	need xmllint
	run -1 refcnt-analyze check -o report.xml
	assert_equal "$(xmllint --xpath 'concat(//@tests, //@failures, count(//failure), //@errors)' report.xml)" 5440
	record_idle
	run -3 refcnt-analyze check -o report.xml idle.zst
	assert_equal "$(xmllint --xpath 'string(//error/@message)' report.xml)" "no event was recorded"
}

@test "SARIF and JUnit are valid against their schemas" {
	[[ ${REFCNT_SCHEMAS-} ]] || skip "REFCNT_SCHEMAS is not set"
	local arguments
	record idle.zst
	cp trace.zst plain.zst
	record_hostile
	compile shop shop.c -g0
	sed /^count/d "$FIXTURES/reports/shop.spec" >names.spec
	refcnt-collect -o stripped.zst --spec names.spec -- ./shop rush
	for arguments in "check "{trace,plain,clean,idle,stripped}.zst "diff leaks.zst plain.zst"; do
		# shellcheck disable=SC2086 # a command and its operands
		refcnt-analyze $arguments -o out.sarif || (($? != 2))
		# shellcheck disable=SC2086
		refcnt-analyze $arguments -o out.xml || (($? != 2))
		/usr/bin/python3 -m jsonschema -i out.sarif "$REFCNT_SCHEMAS"/sarif-2.1.0*.json
		xmllint --noout --schema "$REFCNT_SCHEMAS/JUnit.xsd" out.xml
		xmllint --noout --schema "$REFCNT_SCHEMAS/jenkins-junit.xsd" out.xml
		rm out.sarif out.xml
	done
}

@test "folded stacks weigh what is outstanding" {
	run -0 refcnt-analyze tree --format folded leaks.zst
	assert_equal "$output" 'main;play;sell;audit;order_get 3
main;play;sell;order_fill;item_new 6'
}

@test "Graphviz draws the holders" {
	need dot
	refcnt-analyze holders -o holders.dot
	assert_contains "$(dot -Tplain holders.dot)" "related"
}

@test "names stay text in every format" {
	need xmllint dot
	local command
	record_hostile
	for command in check callers tree info holders objects summary; do
		refcnt-analyze $command >>text || (($? == 1))
		refcnt-analyze $command --format json >>all.json || (($? == 1))
	done
	run -1 grep -c $'\e' text
	iconv -f UTF-8 -t UTF-8 text all.json >/dev/null
	assert_equal "$(jq -rs '.[0].findings[-1] | .type, .blame.file' all.json)" $'=1+<i>"&</script>\n<b>&"\\;\e[31m\\xff %s.c'
	assert_contains "$(refcnt-analyze summary --format csv)" "\"'=1+<i>\"\"&</script>\","
	assert_contains "$(refcnt-analyze check --format sarif | jq -r '.. | .uri? // empty')" '%3Cb%3E%26%22%5C%3B%1B%5B31m%FF%20%25s.c'
	refcnt-analyze check --format junit | xmllint --noout -
	refcnt-analyze holders --format dot | dot -Tsvg | xmllint --noout --nonet -
	refcnt-analyze suppress -o all.supp
	run -0 refcnt-analyze check -s all.supp
}

@test "the page draws the findings and every chart" {
	need chromium
	refcnt-analyze report -o report.html
	run -1 grep -cE '(src|href)="?http' report.html
	run -0 show_page 'report.html#finding-2'
	assert_contains "$output" "12 objects leaked"
	assert_contains "$output" "<div class=\"blamed\"><span>$(marked_line shop.c LEAK)</span>"
	assert_contains "$output" '>items[0]</text>'
	assert_contains "$output" '<circle class="mark"'
	assert_contains "$output" '>order_fill</button>'
	assert_contains "$output" '>events in the process</text>'
	assert_contains "$output" '<td>order</td>'
}

@test "the page filters its findings, zooms its flame graph and explains its charts" {
	need chromium
	refcnt-analyze report -o report.html
	cat >>report.html <<-'END'
		<script>
		byId("search").value = "advert";
		byId("search").dispatchEvent(new Event("input"));
		[...document.querySelectorAll("button")].find(box => box.textContent === "audit").click();
		byId("timeline-chart").firstChild.dispatchEvent(new PointerEvent("pointermove", { clientX: 9999 }));
		</script>
	END
	run -0 show_page report.html
	assert_equal "$(grep -o 'href="#finding-' <<<"$output" | wc -l)" 1
	assert_contains "$output" '>audit</button>'
	refute_contains "$output" '>order_fill</button>'
	assert_contains "$output" $'>7 item\n5 order</div>'
}

@test "names stay text on the page" {
	need chromium
	record_hostile
	refcnt-analyze report -o report.html
	run -0 show_page report.html
	assert_contains "$output" '<td>=1+&lt;i&gt;"&amp;&lt;/script&gt;</td>'
	refute_contains "$output" '<img'
	refute_contains "$output" '<b>'
}
