#!/bin/bash
# KVM guests under two QEMUs, with their I/O threads, queues and vhost, on a host of two nodes.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/hosts.sh
. "$top/tests/support/hosts.sh"

image=$("$vmtax" image build --workload virtio-net-latency) || exit
qemu=$("$top/images/hosts/qemu") || exit
# One file goes onto the host's disk much faster than thousands.
archive=$(mktemp) || exit
trap 'rm -f "$archive"' EXIT
tar -cf "$archive" -C "${qemu%/*}" qemu-system-x86_64 usr/{bin/qemu-system-x86_64,lib,share/{qemu,seabios}} || exit
on_host qemu-amd "$top/tests/slow/large/inside/hardware.sh" "$image" --topology 2x2x1 \
    --copy "$archive:/opt/qemu.tar" "$@"
