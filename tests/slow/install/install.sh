#!/bin/bash
# Installing, and then running `quick` from elsewhere. Needs root, for a clean Debian root.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

quick=(run quick --rounds 1 --connect qemu:///embed --format json)

test_make_install_outlives_its_clone_and_can_be_undone() {
    git clone -q "file://$top" clone
    make -s -C clone install PREFIX=/usr/local DESTDIR="$PWD/root" >/dev/null
    cp -a root removed
    make -s -C clone uninstall PREFIX=/usr/local DESTDIR="$PWD/removed" >/dev/null
    prints_nothing find removed -type f
    rm -rf clone
    MANPATH=$PWD/root/usr/local/share/man man vmtax-study >page
    has page "disk-cache"
    expect 0 env -C / "$PWD/root/usr/local/bin/vmtax" "${quick[@]}" --store "$PWD/store.db"
    holds out '.run.status == "complete"'
}

test_the_package_is_clean_and_runs_in_a_clean_root() {
    packaging=$PWD/packaging
    make -s -C "$top" deb BUILD="$packaging" >/dev/null
    # Three bytes of machine code spell a mistyped word by chance, in one build and not the next.
    lintian --fail-on error,warning,info --display-info --suppress-tags spelling-error-in-binary \
        "$packaging"/vmtax_*.deb
    mapfile -t sources < <("$top/images/apt-sources.sh" bookworm main)
    # The package brings what it recommends, and no daemon starts.
    # shellcheck disable=SC2016 # mmdebstrap's shell expands $1
    unshare --mount --pid --ipc --uts --fork --mount-proc mmdebstrap --quiet --variant=apt \
        --dpkgopt=force-unsafe-io --include="$(dpkg-deb -f "$packaging"/vmtax_*.deb Recommends)" \
        --include="$(echo "$packaging"/vmtax_*.deb)" --hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount \
        bookworm root "${sources[@]}"
    # As the process 1 of its namespace, the shell must outlive vmtax.
    # shellcheck disable=SC2016
    expect 0 unshare --mount --pid --fork sh -ec 'mount --bind root root
        for part in dev sys; do mount --rbind /$part root/$part; done
        mount -t proc proc root/proc && cd root && mkdir old && pivot_root . old && umount -l /old
        cd /srv && env -u VMTAX_CACHE_DIR vmtax "$@"; exit' sh "${quick[@]}"
    holds out '.run.status == "complete"'
    [[ -s root/var/lib/vmtax/results.db && -d root/var/cache/vmtax/images ]]
}

test_the_rpm_has_what_make_install_gives_and_passes_rpmlint() {
    make -s -C "$top" rpm BUILD="$PWD/packaging" >log 2>&1 || fail "$(tail -n 30 log)"
    rpm2archive - <packaging/vmtax-*.rpm | tar -xz
    expect 0 usr/bin/vmtax list studies
    [[ -x usr/libexec/vmtax/vmtax-agent && -s usr/lib/systemd/system/vmtax-nightly@.timer ]]
    expect 0 rpmlint --rpmlintrc "$top/packaging/vmtax.rpmlintrc" packaging/vmtax-*.rpm
}

run_tests
