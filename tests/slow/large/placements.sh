#!/bin/bash
# KVM guests that float or share their CPUs, on a host of two nodes.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/hosts.sh
. "$top/tests/support/hosts.sh"

image=$("$vmtax" image build --workload vm-exit) || exit
on_host qemu-amd "$top/tests/slow/large/inside/placements.sh" "$image" --topology 2x2x2 "$@"
