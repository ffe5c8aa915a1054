# shellcheck shell=bash
# Gives an emulated host the things that the kernel forgets when SMT goes off: an interrupt and
# cgroup v1 cpusets that name a core's second thread.
[[ -e /etc/vmtax-emulated-host ]] || fail "this runs only on an emulated host"

make_cpuset() {
    mkdir "/mnt/cpuset/$1"
    echo "$2" >"/mnt/cpuset/$1/cpuset.cpus"
}

echo 1 >/proc/irq/4/smp_affinity_list || fail "cannot move the console's interrupt"

# libvirt's daemon would take such a mount for the host's own way with cgroups.
if [[ ! -d /mnt/cpuset && ! -d /sys/module/kvm_amd ]]; then
    mkdir /mnt/cpuset
    busybox mount -t cgroup -o cpuset cpuset /mnt/cpuset || fail "cannot mount cgroup v1 cpusets"
    make_cpuset tenant 0-1
    make_cpuset tenant/sibling 1
fi
