#!/bin/bash
# A link to a lab host that is lost between making a guest's disks and starting it.
# shellcheck source=tests/support/faults/controller.sh
. "$(dirname "$0")/../../support/faults/controller.sh"

boot_lab qemu-amd --topology 1x2 --copy "$top/tests/hosts/inside/qemu.conf:/etc/libvirt/qemu.conf"
here support/faults/session.sh lab qemu-amd trials cut before:create-domain.1 severed before:create-domain.1
exit "$verdict"
