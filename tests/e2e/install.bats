#!/usr/bin/env bats
# From a clone to an installed refcnt that an ordinary user runs, with the clone gone.

load helpers

as_user() {
	local become=()
	((EUID)) || become=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	"${become[@]}" env -i HOME="$PWD" PATH=/usr/bin:/bin "$@"
}

# Commits the working tree to a repository of its own, and clones that by URL.
clone_project() {
	mkdir origin
	tar -C "$ROOT" -c --exclude=./.git --exclude=./build . | tar -C origin -x --no-same-owner
	git -C origin init -q
	git -C origin add -A
	git -C origin -c user.name=test -c user.email=test@example.invalid commit -qm Import
	git clone -q "file://$PWD/origin" refcnt
	rm -rf origin
}

# One unoptimized build serves the package and `make install`.
setup_file() {
	need git
	enter_sandbox
	WORLD=$(mktemp -d)
	export WORLD
	chmod 755 "$WORLD"
	clone_project
	if command -v dh >/dev/null; then
		(cd refcnt && DEB_BUILD_OPTIONS=noopt dpkg-buildpackage -b -us -uc -j2)
	fi
	make -s -C refcnt -j2 CFLAGS=-O0 install DESTDIR="$WORLD/stage" PREFIX=/opt/refcnt
	make -C refcnt dist
	git -C refcnt status --porcelain >untracked
	mv refcnt/build/refcnt-*.tar.gz .
	rm -rf refcnt
}

teardown_file() {
	[[ -z ${WORLD-} ]] || rm -rf "$WORLD"
}

# assert_finds_leaks PREFIX: once by discovery, and once by an installed preset.
assert_finds_leaks() {
	local home source=$1/share/doc/refcnt/examples/playlist.c
	home=$(mktemp -d "$WORLD/home.XXXXXX")
	chmod 777 "$home"
	cd "$home" || return
	as_user gcc -O2 -g -o playlist "$source"
	as_user "$1/bin/refcnt-collect" ./playlist
	run -1 as_user "$1/bin/refcnt-analyze" leaks trace.zst
	assert_contains "$output" "playlist.c:$(grep -n 'library_find(number);' "$source" | tail -n 1 | cut -d: -f1)"
	[[ -d .cache/refcnt/binaries ]]

	compile_case gobject-property-get
	run -1 as_user "$1/bin/refcnt-collect" --check --preset gobject -o gobject.zst ./prog
	assert_contains "$output" "main.c:$(marked_line main.c)"
}

@test "make install from a clone works for an ordinary user, wherever it is moved" {
	cp -a "$WORLD/stage/opt/refcnt" "$WORLD/moved"
	assert_finds_leaks "$WORLD/moved"
}

@test "the Debian package's contents work for an ordinary user" {
	need dh
	dpkg-deb -x "$BATS_FILE_TMPDIR"/refcnt_*.deb "$WORLD/package"
	assert_contains "$(dpkg-deb -f "$BATS_FILE_TMPDIR"/refcnt_*.deb Depends)" libdw1
	assert_finds_leaks "$WORLD/package/usr"
}

@test "man pages, schema and header are installed, and pkg-config finds the header" {
	local prefix=$WORLD/stage/opt/refcnt flags
	diff <(cd "$ROOT/man" && printf '%s\n' *.[1-9] | sort) <(find "$prefix/share/man" -type f -printf '%f\n' | sort)
	diff -r "$ROOT/schema" "$prefix/share/refcnt/schema"
	read -ra flags < <(PKG_CONFIG_PATH=$prefix/share/pkgconfig pkg-config --cflags refcnt)
	gcc "${flags[@]}" -include refcnt.h -fsyntax-only -xc /dev/null
}

@test "the package, the pkg-config file and the changelog have the commands' version" {
	local version
	version=$(refcnt-analyze --version | cut -d ' ' -f 2)
	grep -qx "Version: $version" "$WORLD/stage/opt/refcnt/share/pkgconfig/refcnt.pc"
	grep -qx "## $version" "$ROOT/CHANGELOG.md"
	assert_contains "$(head -n 1 "$ROOT/debian/changelog")" "($version)"
}

@test "building leaves nothing for git to notice" {
	assert_equal "$(<"$BATS_FILE_TMPDIR/untracked")" ""
}

@test "make uninstall, from the archive of make dist, removes refcnt and nothing else" {
	cp -a "$WORLD/stage" stage
	touch stage/opt/refcnt/bin/other
	tar -xf "$BATS_FILE_TMPDIR"/refcnt-*.tar.gz
	make -C refcnt-*/ uninstall DESTDIR="$PWD/stage" PREFIX=/opt/refcnt
	assert_equal "$(cd stage/opt/refcnt && find . -type f -o -name 'refcnt*')" ./bin/other
}

# completions WORD...: what bash would offer for the last word.
completions() {
	# shellcheck disable=SC2016 # the inner shell expands it
	PATH=$WORLD/stage/opt/refcnt/bin:$PATH bash -c '
		source "$WORLD/stage/opt/refcnt/share/bash-completion/completions/$1"
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
		"$(complete -p "$1" | awk "{ print \$(NF - 1) }")" "$1"
		echo "${COMPREPLY[*]}"' - "$@"
}

@test "bash completes commands, options, formats and presets" {
	assert_equal "$(completions refcnt-analyze imb)" imbalance
	assert_equal "$(completions refcnt-analyze leaks --supp)" --suppressions
	assert_equal "$(completions refcnt-analyze leaks --format j)" "json junit"
	assert_equal "$(completions refcnt-analyze leaks --format = sa)" sarif
	assert_equal "$(completions refcnt-collect -o x.zst --pre)" --preset
	assert_equal "$(completions refcnt-collect --check --preset gob)" gobject
	assert_equal "$(completions refcnt-collect --preset = gob)" gobject
	assert_equal "$(completions refcnt-collect --preset gobject refcnt-an | xargs -n 1 | uniq)" refcnt-analyze
	assert_equal "$(completions refcnt-collect ls --pre)" ""
}
