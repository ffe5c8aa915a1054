# shellcheck shell=bash
# For test scripts that change the machine they run on.
[[ -e /etc/vmtax-emulated-host ]] || { echo "this runs only on an emulated host" >&2 && exit 1; }

export VMTAX_CACHE_DIR=/var/cache/vmtax
# shellcheck source=tests/support/harness.sh
. /opt/vmtax/tests/support/harness.sh
# shellcheck source=tests/support/guests.sh
. /opt/vmtax/tests/support/guests.sh

# All that a run must put back.
host_state() {
    grep -sH . /sys/module/kvm_intel/parameters/vmentry_l1d_flush /sys/devices/system/cpu/online \
        /sys/devices/system/cpu/smt/{control,active} /sys/devices/system/cpu/vulnerabilities/l1tf \
        /sys/module/kvm/parameters/{halt_poll_ns,nx_huge_pages} \
        /sys/kernel/mm/{transparent_hugepage/enabled,ksm/run} \
        /proc/sys/{kernel/numa_balancing,vm/min_free_kbytes} \
        /sys/devices/system/cpu/cpu[0-9]*/power/pm_qos_resume_latency_us || true
}
