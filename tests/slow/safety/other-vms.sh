#!/bin/bash
# Other people's VMs, which need KVM.
# shellcheck source=tests/support/faults/controller.sh
. "$(dirname "$0")/../../support/faults/controller.sh"

boot_lab qemu-amd --topology 1x2 --append "$without_libvirt"
there hosts/inside/other-vms.sh
exit "$verdict"
