#!/usr/bin/env bats
# Each preset against the installed library. fixtures/presets/mode.h describes the programs.
# OTHER_GLIB names the lib directory of another GLib, without debug info, to try as well.

load helpers

GLIB_TESTS=/usr/libexec/installed-tests/glib

setup() {
	enter_sandbox
	ulimit -c 0
	export GST_REGISTRY=$BATS_FILE_TMPDIR/registry GIO_USE_VFS=local
	export DBUS_SESSION_BUS_ADDRESS=unix:path=$PWD/bus DBUS_SYSTEM_BUS_ADDRESS=unix:path=$PWD/none
}

teardown() {
	[[ -z ${bus-} ]] || kill "$bus"
}

start_bus() {
	need dbus-daemon
	echo "<busconfig><listen>$DBUS_SESSION_BUS_ADDRESS</listen><policy context='default'>
		<allow send_destination='*'/><allow receive_sender='*'/></policy></busconfig>" >bus.conf
	bus=$(dbus-daemon --config-file=bus.conf --fork --print-pid 2>/dev/null 3>&-)
}

# prepare PRESET [PACKAGE]: builds its program. A preset with no package is used only on request.
prepare() {
	local flags=()
	program=presets/$1.c options=(--preset "$1")
	if [[ ${2-} ]]; then
		need_package "$2"
		read -ra flags < <(pkg-config --cflags --libs "$2")
		options=()
	fi
	compile prog "$program" "${flags[@]}"
}

# findings MODE: a line for each finding, in the order of the source, and for all else that is amiss.
findings() {
	"${launcher[@]}" refcnt-collect "${options[@]}" ./prog "$1" >/dev/null 2>said || [[ $1 == extra ]] ||
		echo "the program failed: $(<said)"
	grep ^refcnt-collect: said
	report_json check '(select(.complete and .unseen == 0 | not) | "incomplete, or unseen changes"),
		(.findings | sort_by(.blame.line)[] | "\(.kind) \(.type) \(.blame.line)")'
}

clean() {
	local mode
	for mode in correct "$@"; do
		assert_equal "$mode: $(findings "$mode")" "$mode: "
		refcnt-analyze check >/dev/null
	done
}

# finds MODE KIND TYPE...: one finding on each line that has the mode's mark, of these types.
finds() {
	local expected
	expected=$(paste -d ' ' <(printf "$2 %s\n" "${@:3}") <(marked_line "$program" "${1^^}"))
	assert_equal "$(findings "$1")" "$expected"
}

leaks() {
	finds leak leak "$@"
}

over_releases() {
	finds extra over-release "$1"
}

sees_through_disguises() {
	finds disguised leak "$@"
}

# What `callers` shows as outstanding on each line that is marked LEAK.
outstanding() {
	local line
	for line in $(marked_line "$program" LEAK); do
		refcnt-analyze callers --format json | jq --arg at ".c:$line" \
			'map(select(.location | endswith($at)).outstanding) | add'
	done | xargs
}

check_gobject() {
	prepare gobject gio-2.0
	clean
	leaks DemoItem GParamInt
	over_releases DemoItem
	sees_through_disguises GParamObject GLocalVfs GClosure GLocalFile
}

check_glib() {
	prepare glib glib-2.0
	clean
	leaks GVariant GHashTable GByteArray GPtrArray GDateTime GSource
	over_releases GBytes
	sees_through_disguises GSource GSource GMainContext GTimeZone GTimeZone GTimeZone GHashTable \
		GByteArray
}

@test "gobject" {
	check_gobject
}

@test "glib" {
	check_glib
}

@test "a library's reach excuses its own references, and none of the program's" {
	prepare ownership gio-2.0
	clean
	finds context leak GMainContext
	finds zone leak GTimeZone
	finds singleton leak GLocalVfs
	finds sources leak GSource
	finds finish leak GFileInfo
}

@test "a lost pipeline, message or clock is blamed where the program received it" {
	prepare pipeline gstreamer-1.0
	./prog
	clean
	finds pipeline leak GstPipeline
	finds message leak GstMessage
	finds clock leak GstSystemClock
}

@test "another build of GLib, through LD_LIBRARY_PATH" {
	[[ ${OTHER_GLIB-} ]] || skip "OTHER_GLIB does not name the lib directory of another GLib"
	launcher=(env "LD_LIBRARY_PATH=$OTHER_GLIB")
	check_gobject
	check_glib
	assert_equal "$(query "SELECT path FROM modules WHERE name GLOB 'libglib*'")" \
		"$(realpath "$OTHER_GLIB/libglib-2.0.so.0")"
}

@test "GLib's own tests pass, with a complete trace and no imbalance" {
	local name
	[[ -d $GLIB_TESTS ]] || skip "libglib2.0-tests is not installed"
	for name in reference binding signals properties dynamictests glistmodel; do
		refcnt-collect "$GLIB_TESTS/$name" >traced.tap
		assert_equal "$(grep -c ^ok traced.tap)" "$("$GLIB_TESTS/$name" | grep -c ^ok)"
		refcnt-analyze imbalance
		assert_equal "$name $(report_json imbalance .unseen)" "$name 0"
	done
}

@test "gstreamer" {
	prepare gstreamer gstreamer-1.0
	./prog
	clean deinit critical
	leaks GstBuffer GstCaps GstFakeSink
	over_releases GstEvent
	finds refused over-release GstPad
	sees_through_disguises GstElementFactory GstPlugin GstTask
}

@test "an object that a child inherits keeps its type's name" {
	need_package gio-2.0
	cat >fork.c <<-'END'
		#include <gio/gio.h>
		#include <sys/wait.h>
		int main(void) { GMenu *menu = g_menu_new(); if (!fork()) g_object_unref(g_object_ref(menu)); wait(0); g_object_unref(menu); }
	END
	read -ra flags < <(pkg-config --cflags --libs gio-2.0)
	compile prog fork.c "${flags[@]}"
	refcnt-collect ./prog
	assert_equal "$(query "SELECT type FROM objects WHERE process_id = 2")" GMenu
}

@test "what GTK keeps is no leak, and hides none" {
	need xvfb-run
	export NO_AT_BRIDGE=1 GSETTINGS_BACKEND=memory
	prepare gtk gtk+-3.0
	launcher=(xvfb-run -a)
	clean
	leaks GtkListStore
	finds window leak GtkWindow
}

@test "cairo" {
	prepare cairo cairo-pdf
	clean reset
	leaks cairo_t cairo_pattern_t cairo_font_face_t
	over_releases cairo_pattern_t
	sees_through_disguises cairo_scaled_font_t
}

@test "json-c" {
	prepare json-c json-c
	clean
	leaks json_object
	over_releases json_object
}

@test "jansson" {
	prepare jansson jansson
	clean
	leaks json_t
	over_releases json_t
	compile prog "$program" -g0 -s -ljansson
	options=(--preset jansson)
	clean
	assert_equal "$(findings leak)" "leak json_t null"
}

@test "openssl" {
	prepare openssl openssl
	clean no-cleanup
	leaks X509 BIO EVP_MD
	finds no-cleanup-fetched leak EVP_MD
	assert_equal "$(report_json check ".findings[0].references")" 3
	over_releases BIO
}

@test "harfbuzz" {
	prepare harfbuzz harfbuzz
	clean
	leaks hb_buffer_t hb_blob_t
	over_releases hb_set_t
}

@test "libdbus" {
	prepare libdbus dbus-1
	start_bus
	clean shutdown
	leaks DBusMessage
	finds dispatched leak DBusMessage
	assert_equal "$(report_json check ".findings[0].objects")" 3
	over_releases DBusMessage
	sees_through_disguises DBusConnection DBusMessage
}

@test "sd-bus" {
	prepare sd-bus libsystemd
	start_bus
	clean
	leaks sd_bus_message
	over_releases sd_bus
}

@test "sd-event" {
	prepare sd-event libsystemd
	clean
	leaks sd_event_source
	over_releases sd_event
}

@test "malloc" {
	prepare malloc
	compile plugin.so "$program" -shared -fPIC -DPLUGIN
	clean
	leaks malloc malloc malloc
	assert_equal "$(outstanding)" "3 3 3"
	over_releases malloc
	sees_through_disguises malloc malloc malloc malloc
}

@test "mmap" {
	prepare mmap
	clean
	leaks mmap
	assert_equal "$(outstanding)" 3
	over_releases mmap
}

@test "fd" {
	prepare fd
	clean
	leaks fd fd fd
	assert_equal "$(outstanding)" "3 3 3"
	over_releases fd
}

@test "every preset has a test" {
	local preset
	for preset in $(refcnt-collect --list-presets); do
		grep -qxF "@test \"$preset\" {" "$BATS_TEST_FILENAME" || die "$preset has none"
	done
}

# prepare_moved FLAG...: a stripped stand-in for a library, and its client.
prepare_moved() {
	program=presets/moved.c options=()
	compile libmoved.so "$program" -shared -fPIC -s "$@"
	compile prog "$program" -DCLIENT "$@" ./libmoved.so
}

@test "a count that has moved is found in the get function" {
	prepare_moved -DJSON_C
	leaks json_object
	assert_equal "$(query "SELECT count_offset, count_width FROM tracked")" "16|8"
}

@test "a count that has moved, with no get function to show it, gives no verdict" {
	prepare_moved
	run -0 refcnt-collect ./prog
	assert_contains "$output" "this build does not keep the count of json_t at offset 8"
	run -3 refcnt-analyze check
	assert_equal "$(query "SELECT max(count) FROM events")" 1
}
