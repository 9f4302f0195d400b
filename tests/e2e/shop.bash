# shellcheck shell=bash
# For the tests of reports: tests/fixtures/reports/shop.c, built and recorded once per file.

load helpers

# record TRACE SCENE...
record() {
	refcnt-collect -o "$1" --spec "$FIXTURES/reports/shop.spec" -- ./shop "${@:2}"
}

# A run that never reached the user's code.
record_idle() {
	refcnt-collect -o idle.zst --spec "$FIXTURES/reports/shop.spec" -- true
}

# Built from a copy in the current directory, so that reports name plain shop.c.
build_shop() {
	[[ -e shop.c ]] || cp "$FIXTURES/reports/shop.c" .
	compile shop shop.c -O1 -falign-functions=16 -fno-optimize-sibling-calls
}

# shop.c:LINE for the first line with this marker.
at() {
	echo "shop.c:$(marked_line shop.c "$1" | head -1)"
}

# trace.zst has every kind of bug, leaks.zst only the leak in audit, and clean.zst none.
setup_file() {
	enter_sandbox
	build_shop
	record trace.zst sell=2 rush=3 advertise relate refund
	record leaks.zst sell=2 rush=3
	record clean.zst sell=2
}

setup() {
	enter_sandbox
	find "$BATS_FILE_TMPDIR" -maxdepth 1 -type f -exec cp -p -t . {} +
}
