#!/bin/bash
# Other people's threads and changes, and a guardian that is stuck, on a host with cgroup v2 alone.
# shellcheck source=tests/support/faults/controller.sh
. "$(dirname "$0")/../support/faults/controller.sh"

boot_lab qemu-intel --append "$without_libvirt"
there hosts/inside/others.sh
exit "$verdict"
