#!/bin/bash
# The L1TF study on Bochs, with a real kvm_intel.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/hosts.sh
. "$top/tests/support/hosts.sh"
# shellcheck source=tests/support/manual.sh
. "$top/tests/support/manual.sh"

commands=$(mktemp) || exit
trap 'rm -f "$commands"' EXIT
manual_commands >"$commands"
image=$("$vmtax" image build --workload vm-exit) || exit
on_host bochs-intel "$top/tests/hosts/inside/l1tf.sh" "$image" \
    --copy "$commands:/opt/manual-commands" "$@"
