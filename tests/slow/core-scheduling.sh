#!/bin/bash
# Core scheduling, on a host of three cores with two threads each. KERNEL names its kernel.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/hosts.sh
. "$top/tests/support/hosts.sh"

[[ -n ${KERNEL-} ]] || { echo "KERNEL must name a kernel with core scheduling: see docs/test-hosts.md" && exit 1; }
image=$("$vmtax" image build --workload arithmetic) || exit
on_host qemu-amd "$top/tests/hosts/inside/core-scheduling.sh" "$image" --topology 3x2 \
    --kernel "$KERNEL" --append schedstats=enable "$@"
