#!/bin/bash
# The Debian package, which is built from a copy of only a part of the tree.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

test_the_package_builds_and_runs_a_study_outside_the_checkout() {
    DEB_BUILD_OPTIONS=noopt MAKEFLAGS='' make -s -C "$top" deb BUILD="$PWD/packaging" >log 2>&1 ||
        fail "$(tail -n 30 log)"
    dpkg-deb -x packaging/vmtax_*.deb root
    expect 0 root/usr/bin/vmtax run quick --place host --workload syscall --rounds 1 \
        --store store.db --format json
    holds out '.run.status == "complete" and .results[0].values[0].mean > 0'
}

run_tests
