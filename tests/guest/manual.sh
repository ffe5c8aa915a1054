#!/bin/bash
# The commands of the README and the tutorial that need no privilege. hosts/l1tf.sh runs the others.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/manual.sh
. "$top/tests/support/manual.sh"

# Keeps off this machine's own store and daemon, and makes fewer rounds.
vmtax() {
    local options=(--store store.db)
    [[ $1 == report ]] || options+=(--connect qemu:///embed)
    [[ $1 != @(run|try) ]] || options+=(--rounds 2)
    "$vmtax" "$1" "${options[@]}" "${@:2}"
}

test_a_first_day() {
    try_manual_commands eval
    has said "What this host can do next"
    has said "mean ratio 95% interval verdict"
    has said "mean std dev least most n ratio 95% interval"
    has said "Each sample starts with a fresh copy of: data"
    has said "untrusted guests and untrusted host users"
    has report.html "pti-on"
}

run_tests
