#!/bin/bash
# The faults that need a KVM guest.
# shellcheck source=tests/support/faults/controller.sh
. "$(dirname "$0")/../support/faults/controller.sh"

boot_lab qemu-amd --topology 1x2 --copy "$top/tests/hosts/inside/qemu.conf:/etc/libvirt/qemu.conf"
there support/faults/session.sh local qemu-amd trials qemu after:resume-domain.1 libvirtd after:resume-domain.1
exit "$verdict"
