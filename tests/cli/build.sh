#!/bin/bash
# The Makefile, and the script that installs its prerequisites.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# The make that runs the tests must not pass its own options on.
make_object() {
    MAKEFLAGS='' expect 0 make -C "$top" BUILD="$PWD/build" "$@" "$PWD/build/objects/orchestrator/base/error.o"
}

test_an_object_is_rebuilt_when_the_flags_change_and_only_then() {
    local change
    make_object
    for change in CFLAGS=-O0 VERSION=9 SANITIZE=1; do
        make_object "$change"
        has out "CC orchestrator/base/error.c"
        make_object "$change"
        lacks out error.c
    done
}

test_no_install_only_names_what_is_missing() {
    printf '#!/bin/sh\n' >dpkg-query
    printf '#!/bin/sh\ntouch %s/installed\n' "$PWD" | tee sudo >apt-get
    chmod +x dpkg-query sudo apt-get
    PATH=$PWD:$PATH NO_INSTALL=1 expect 0 "$top/scripts/prerequisites.sh" build
    has err "NO_INSTALL is set: gcc"
    [[ ! -e installed ]] || fail "apt-get was run"
    PATH=$PWD:$PATH NO_INSTALL='' expect 0 "$top/scripts/prerequisites.sh" build
    [[ -e installed ]] || fail "apt-get was not run"
}

test_a_name_that_another_package_provides_is_not_installed() {
    cat >dpkg-query <<'END'
#!/bin/sh
echo 'installed pve-qemu-kvm, qemu-system-x86 (= 9.0), qemu-utils'
echo 'config-files mmdebstrap, '
echo 'installed gcc, c-compiler'
END
    printf '#!/bin/sh\necho "$@" >>%s/asked\n' "$PWD" | tee sudo >apt-get
    printf '#!/bin/sh\n' >getent
    chmod +x dpkg-query sudo apt-get getent
    PATH=$PWD:$PATH NO_INSTALL='' expect 0 "$top/scripts/prerequisites.sh" run
    has asked "--no-remove libc6-dev make"
    has asked " mmdebstrap "
    lacks asked qemu-system-x86
    lacks asked qemu-utils
}

test_a_missing_library_is_named_with_the_command_that_installs_it() {
    printf '#!/bin/sh\ncase "$*" in *jansson*) exit 1 ;; esac\n' >pkg-config
    printf '#!/bin/sh\necho libc.a\n' >compiler
    printf '#!/bin/sh\n' >dnf
    chmod +x pkg-config compiler dnf
    PATH=$PWD:$PATH MAKEFLAGS='' expect 2 make -C "$top" BUILD="$PWD/build"
    has err "the development files of: jansson Run: sudo dnf install gcc glibc-static 'pkgconfig(jansson)'"
    lacks err glib.h
    PATH=$PWD:$PATH MAKEFLAGS='' expect 2 make -C "$top" BUILD="$PWD/build" CC=compiler
    has err "the static C library"
}

run_tests
