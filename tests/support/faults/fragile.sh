# shellcheck shell=bash
# Gives an emulated host the things that the kernel forgets when SMT goes off: an interrupt, cgroup
# v1 cpusets and processes that name a core's second thread. The witness watches the processes that
# are listed in /run/bystanders.
[[ -e /etc/vmtax-emulated-host ]] || fail "this runs only on an emulated host"

make_cpuset() {
    mkdir "/mnt/cpuset/$1"
    echo "$2" >"/mnt/cpuset/$1/cpuset.cpus"
    echo 0 >"/mnt/cpuset/$1/cpuset.mems"
}

# Usage: add_bystander CPUS [TASKS_FILE]. It wakes now and then, so the kernel must find it a CPU.
add_bystander() {
    setsid bash -c 'exec 8<> <(:); while :; do read -r -t 2 -u 8; done' </dev/null &>/dev/null 3>&- &
    disown $!
    [[ -z ${2-} ]] || echo $! >"$2"
    taskset -pc "$1" $! >/dev/null || fail "cannot pin a bystander"
    echo $! >>/run/bystanders
}

echo 1 >/proc/irq/4/smp_affinity_list || fail "cannot move the console's interrupt"

# libvirt's daemon would take such a mount for the host's own way with cgroups.
if [[ ! -d /mnt/cpuset && ! -d /sys/module/kvm_amd ]]; then
    mkdir /mnt/cpuset
    busybox mount -t cgroup -o cpuset cpuset /mnt/cpuset || fail "cannot mount cgroup v1 cpusets"
    make_cpuset tenant 0-1
    make_cpuset tenant/sibling 1
fi

if [[ ! -e /run/bystanders ]]; then
    add_bystander 1
    if [[ -d /mnt/cpuset ]]; then
        add_bystander 0 /mnt/cpuset/tenant/tasks
        add_bystander 1 /mnt/cpuset/tenant/tasks
        add_bystander 1 /mnt/cpuset/tenant/sibling/tasks
    elif [[ -d /run/systemd/system ]]; then
        # This turns on cgroup v2's cpuset controller, under which the kernel forgets every mask.
        systemctl set-property --runtime system.slice AllowedCPUs=0-1
        add_bystander 0
    fi
fi
