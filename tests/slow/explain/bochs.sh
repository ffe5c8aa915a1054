#!/bin/bash
# Exits by reason on Intel, and forecasts of the flush modes against a real kvm_intel.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/hosts.sh
. "$top/tests/support/hosts.sh"

image=$("$vmtax" image build --workload vm-exit) || exit
on_host bochs-intel "$top/tests/slow/explain/inside/bochs.sh" "$image" "$@"
