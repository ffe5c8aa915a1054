#!/bin/bash
# Every knob that the AMD host has, with a KVM guest, and KVM's counts of its polling.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/hosts.sh
. "$top/tests/support/hosts.sh"

image=$("$vmtax" image build --workload vm-exit) || exit
on_host qemu-amd "$top/tests/hosts/inside/knobs.sh" "$image" "$@"
