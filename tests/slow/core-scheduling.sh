#!/bin/bash
# Core scheduling, on a host of three cores with two threads each. KERNEL names its kernel.
#
# Debian's kernels have no CONFIG_SCHED_CORE. A bzImage that has is quickly built from Debian's
# linux-source-6.1, with `make allnoconfig` and these options set to y in KCONFIG_ALLCONFIG:
#     64BIT SMP SCHED_SMT SCHED_MC SCHED_CORE SCHEDSTATS DEBUG_KERNEL DEBUG_FS DEBUG_FS_ALLOW_ALL
#     HOTPLUG_CPU X86_X2APIC HYPERVISOR_GUEST NO_HZ_IDLE HIGH_RES_TIMERS CC_OPTIMIZE_FOR_SIZE ACPI
#     PCI PCI_MSI TTY SERIAL_8250 SERIAL_8250_CONSOLE BINFMT_ELF BINFMT_SCRIPT SYSVIPC POSIX_MQUEUE
#     BLOCK BLK_DEV VIRTIO_MENU VIRTIO_PCI VIRTIO_BLK EXT4_FS TMPFS TMPFS_XATTR TMPFS_POSIX_ACL
#     DEVTMPFS DEVTMPFS_MOUNT INOTIFY_USER VIRTUALIZATION KVM KVM_AMD VHOST_MENU VHOST_VSOCK
#     VSOCKETS NET UNIX INET NETDEVICES NET_CORE TUN CGROUPS CGROUP_SCHED FAIR_GROUP_SCHED CPUSETS
#     CGROUP_CPUACCT CGROUP_PIDS NAMESPACES UTS_NS IPC_NS USER_NS PID_NS NET_NS SECCOMP
#     SECCOMP_FILTER DMI DMIID RTC_CLASS RTC_DRV_CMOS UNWINDER_FRAME_POINTER
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/hosts.sh
. "$top/tests/support/hosts.sh"

[[ -n ${KERNEL-} ]] || { echo "KERNEL must name a kernel with core scheduling: see $0" && exit 1; }
image=$("$vmtax" image build --workload arithmetic) || exit
on_host qemu-amd "$top/tests/hosts/inside/core-scheduling.sh" "$image" --topology 3x2 \
    --kernel "$KERNEL" --append schedstats=enable "$@"
