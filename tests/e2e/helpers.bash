# shellcheck shell=bash
# What every end-to-end test shares. Each test runs in an empty directory with a private cache, and
# finds refcnt-collect and refcnt-analyze on PATH. A file with its own setup() calls enter_sandbox.

bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${REFCNT_BUILD:-$ROOT/build}
FIXTURES=$ROOT/tests/fixtures
export ROOT BUILD FIXTURES
export PATH=$BUILD:$PATH DEBUGINFOD_URLS=
unset NO_COLOR REFCNT_CACHE_MIB MAKEFLAGS MAKELEVEL MFLAGS

# The tests of one file share a cache, so that the system's libraries are planned once.
enter_sandbox() {
	export XDG_CACHE_HOME=$BATS_FILE_TMPDIR/cache
	cd "${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}" || return
}

setup() {
	enter_sandbox
}

# For a test that looks into the cache or needs it cold.
use_empty_cache() {
	export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache
}

die() {
	printf '%s\n' "$@" >&2
	return 1
}

# need COMMAND...: skips the test unless they are installed.
need() {
	local command
	for command; do
		command -v "$command" >/dev/null || skip "$command is not installed"
	done
}

# need_package NAME...: the same for pkg-config packages.
need_package() {
	pkg-config --exists "$@" || skip "pkg-config does not know $*"
}

# compile OUTPUT SOURCE [FLAG]...: SOURCE is in this directory or else in tests/fixtures. The flags
# follow -g -O2 -pthread. COMPILER=clang selects clang; a .cc file gets the C++ driver.
compile() {
	local output=$1 source=$2 driver=(gcc)
	shift 2
	[[ -e $source ]] || source=$FIXTURES/$source
	case ${COMPILER:-gcc},$source in
	gcc,*.cc) driver=(g++) ;;
	clang,*.cc) driver=(clang++ -Dnoipa=noinline) ;;
	clang,*) driver=(clang -Dnoipa=noinline) ;;
	esac
	"${driver[@]}" -g -O2 -pthread -I"$ROOT/src/collector" -o "$output" "$source" "$@"
}

# compile_case NAME [--fixed] [FLAG]...: copies tests/fixtures/cases/NAME here and builds ./prog.
compile_case() {
	local folder=$FIXTURES/cases/$1 main=main.c libraries=()
	shift
	find "$folder" -maxdepth 1 -type f -exec cp -t . {} +
	if [[ ${1-} == --fixed ]]; then
		patch -s -p0 <fix.patch
		shift
	fi
	[[ -e $folder/main.cc ]] && main=main.cc
	[[ -e $folder/pkgs ]] && read -ra libraries < <(xargs pkg-config --cflags --libs <pkgs)
	[[ -e $folder/plugin.c ]] && compile plugin.so plugin.c -shared -fPIC "$@"
	compile prog "$main" -rdynamic "$@" -ldl "${libraries[@]}"
}

# collect_case NAME [COLLECT_OPTION]...: records ./prog into trace.zst, by its spec or preset.
collect_case() {
	local folder=$FIXTURES/cases/$1 options=()
	shift
	[[ -e $folder/types.spec ]] && options=(--spec "$folder/types.spec")
	[[ -e $folder/preset ]] && options=(--preset "$(<"$folder/preset")")
	refcnt-collect "${options[@]}" "$@" -- ./prog
}

# marked_line FILE [MARKER]: the numbers of the lines that end in /* MARKER */, by default FAULT.
marked_line() {
	local file=$1
	[[ -e $file ]] || file=$FIXTURES/$file
	grep -nF "/* ${2:-FAULT} */" "$file" | cut -d: -f1
}

# query SQL [TRACE]: one line per row, with | between the columns.
query() {
	local rows
	rows=$(refcnt-analyze sql --format json "${2:-trace.zst}" "$1") || (($? == 3)) || return
	# From 1.7, jq prints 2.0 as it was written unless it has done arithmetic on it.
	jq -r '.[] | map((numbers + 0) // . | tostring) | join("|")' <<<"$rows"
}

# report_json REPORT JQ_FILTER [ARGUMENT]...: filters the JSON report, by default on trace.zst.
report_json() {
	local report=$1 filter=$2 json
	shift 2
	json=$(refcnt-analyze "$report" --format json "${@:-trace.zst}") || (($? != 2)) || return
	jq -rcS "$filter" <<<"$json"
}

assert_equal() {
	[[ $1 == "$2" ]] || die "expected: $2" "  actual: $1"
}

assert_contains() {
	[[ $1 == *"$2"* ]] || die "expected to find: $2" "in: $1"
}

refute_contains() {
	[[ $1 != *"$2"* ]] || die "expected not to find: $2" "in: $1"
}
