#!/bin/bash
# KVM guests under two QEMUs, with their I/O threads, queues and vhost, on a host of two nodes.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/hosts.sh
. "$top/tests/support/hosts.sh"

image=$("$vmtax" image build --workload virtio-net-latency) || exit
# Where this machine's QEMU is old, a newer one has been unpacked with its libraries.
newer=$(dirname "$("$top/images/hosts/qemu")")
[[ ! -d $newer/usr ]] || set -- --copy "$newer/usr:/opt/qemu/usr" \
    --copy "$newer/qemu-system-x86_64:/opt/qemu/qemu-system-x86_64" "$@"
on_host qemu-amd "$top/tests/slow/large/inside/hardware.sh" "$image" --topology 2x2x1 "$@"
