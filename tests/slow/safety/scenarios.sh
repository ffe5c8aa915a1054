#!/bin/bash
# Meddlers, dead runs, a full disk, the nightly service and a power cut, on one boot of a host with SMT.
# shellcheck source=tests/support/faults/controller.sh
. "$(dirname "$0")/../../support/faults/controller.sh"

boot_lab qemu-intel --append "$without_libvirt" --copy "$top/configs/nightly:/opt/vmtax/configs/nightly"
there hosts/inside/meddling.sh
there hosts/inside/restore.sh
there hosts/inside/nightly.sh
here support/faults/power-cut.sh
exit "$verdict"
