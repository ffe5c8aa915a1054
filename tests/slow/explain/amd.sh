#!/bin/bash
# Exits by reason on AMD, and `watch` through libvirt, debugfs and SSH.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/hosts.sh
. "$top/tests/support/hosts.sh"

image=$("$vmtax" image build --workload vm-exit) || exit
on_host qemu-amd "$top/tests/slow/explain/inside/amd.sh" "$image" --package strace "$@"
