#!/bin/bash
# The domains of the largest hosts, and tuned hosts, on an emulated one with three nodes.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/hosts.sh
. "$top/tests/support/hosts.sh"

image=$("$vmtax" image build --workload virtio-net-latency) || exit
on_host qemu-amd "$top/tests/slow/large/inside/domains.sh" "$image" --topology 3x2x1 --memory 6144 \
    --copy "$top/tests/fixtures/hosts:/opt/vmtax/hosts" --timeout 2400 "$@"
