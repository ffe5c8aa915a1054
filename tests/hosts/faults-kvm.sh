#!/bin/bash
# The faults and the other tenants that need KVM.
# shellcheck source=tests/faults/controller.sh
. "$(dirname "$0")/../faults/controller.sh"

boot_lab qemu-amd --topology 1x2
there faults/session.sh local qemu-amd trials \
    sigkill after:resume-domain.1 qemu after:resume-domain.1 libvirtd before:guest-run.3
there hosts/inside/tenants.sh
exit "$verdict"
