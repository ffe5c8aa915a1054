#!/bin/bash
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh
# shellcheck source=tests/support/placement.sh
. /opt/vmtax/tests/support/placement.sh

image=$(ls "$VMTAX_CACHE_DIR/images")

# Usage: start_paused HOST URI. Sets qemu, domain and holder. A login shell has this limit on files.
start_paused() {
    mkfifo hold
    (ulimit -Sn 1024 && exec /opt/vmtax/build/large/start-paused \
        "/opt/vmtax/hosts/made-up-$1.txt" "$2" "$image" <hold >started 2>err) &
    holder=$!
    exec 8>hold
    await_in_run "$holder" test -s started
    read -r qemu domain <started
    tr '\0' ' ' <"/proc/$qemu/cmdline" >arguments
}

# What QEMU itself says begins with its name. It remarks on any guest that has more vCPUs than the
# host has CPUs, which is true of this small host and not of the one that the guest is planned for.
end_without_warnings() {
    local log=/var/log/libvirt/qemu/$domain.log
    [[ -e $log ]] || log=/proc/$qemu/fd/2
    cp "$log" qemu.log
    has qemu.log "$domain"
    has arguments "-accel kvm"
    has arguments " -S "
    if grep -vF "exceeds the recommended cpus supported by KVM ($(nproc))" qemu.log |
        grep -iE 'qemu-system-x86_64:|warning|fallback'; then
        fail "QEMU has complained"
    fi
    exec 8>&-
    wait "$holder"
}

test_204_vcpus_on_two_sockets_are_accepted_without_a_daemon() {
    start_paused rome-2x64 qemu:///embed
    same "$(vcpu_cpus "$qemu" | wc -w)" 204
    has arguments "sockets=2,dies=1,cores=51,threads=2"
    lacks arguments iommu
    (($(awk '/^Max open files/ { print $4 }' "/proc/$qemu/limits") > 5 * 204))
    end_without_warnings
}

test_204_vcpus_on_three_sockets_are_accepted_with_an_iommu() {
    start_paused gnr-1x128-snc3 qemu:///system
    same "$(vcpu_cpus "$qemu" | wc -w)" 204
    has arguments "sockets=3,dies=1,cores=34,threads=2"
    has arguments intel-iommu
    same "$(bound_memory "$qemu")" "bind:0:N0=256 bind:1:N1=256 bind:2:N2=256"
    end_without_warnings
}

test_288_vcpus_are_accepted() {
    start_paused genoa-2x96 qemu:///system
    same "$(vcpu_cpus "$qemu" | wc -w)" 288
    has arguments intel-iommu
    end_without_warnings
}

test_too_few_descriptors_are_refused() {
    (ulimit -n 1024 && expect 1 /opt/vmtax/build/large/start-paused \
        /opt/vmtax/hosts/made-up-rome-2x64.txt qemu:///embed "$image" </dev/null)
    has err "QEMU may open only 1024 files"
}

# Usage: write_study GUEST_ATTRIBUTES
write_study() {
    echo "<study><guest $1/><configuration name='a'/><workload name='virtio-net-latency'/></study>" \
        >study.xml
}

# Usage: vhosts_are_pinned COUNT CPUS. One serves vsock, and one each of the card's queues.
vhosts_are_pinned() {
    local qemu vhost
    qemu=$(qemu_of store.db 2>/dev/null) || return
    for vhost in $(pgrep -x "vhost-$qemu"); do
        allowed_cpus "$vhost"
    done >vhosts
    [[ $(uniq -c vhosts | xargs) == "$1 $2" ]]
}

# With no daemon there is no cgroup, and on Linux 6.1 vhost's thread is not one of QEMU's.
test_vhost_is_pinned_without_a_daemon_and_a_move_voids_the_visit() {
    write_study 'max-vcpus="1" memory="256M"'
    "$vmtax" run study.xml -c qemu:///embed --rounds 1 --size smoke --store store.db >out 2>err &
    await_in_run $! vhosts_are_pinned 2 0-4
    await_in_run $! grep -q 'a: virtio-net-latency' err
    taskset -pc 0-5 "$(pgrep -o '^vhost-')"
    wait $! || true
    has err "may run on CPUs 0-5, but was pinned to 0-4"
    same "$(query store.db "SELECT status FROM visit ORDER BY id LIMIT 1")" void
}

# The guest's kernel lists only the queues that it has turned on.
test_card_and_scratch_disk_have_a_queue_for_each_vcpu() {
    # shellcheck disable=SC2016 # the guest's shell expands it
    write_workload queues '[ "$(echo /sys/class/net/eth0/queues/tx-* | wc -w)" = 3 ] &&
        [ "$(ls /sys/block/vdb/mq | wc -l)" = 3 ] && echo value 1'
    write_study 'vcpus="3" memory="384M"'
    sed -i 's,</study>,<workload file="queues.xml"/>&,' study.xml
    "$vmtax" run study.xml -c qemu:///embed --rounds 1 --size smoke --store store.db >out 2>err &
    await_in_run $! vhosts_are_pinned 4 0,2,4
    wait $! || fail "the run failed: $(<err)"
    same "$(query store.db "SELECT DISTINCT workload FROM sample WHERE status = 'ok'
        ORDER BY workload" | xargs)" "queues virtio-net-latency"
}

test_huge_pages_are_bound_under_apparmor() {
    local node
    for node in /sys/devices/system/node/node[012]; do
        echo 64 >"$node/hugepages/hugepages-2048kB/nr_hugepages"
    done
    write_study 'memory="384M" huge-pages="2M"'
    "$vmtax" run study.xml --rounds 1 --size smoke --store store.db >out 2>err &
    await_in_run $! guest_is_running store.db
    same "$(bound_memory "$(qemu_of store.db)")" "bind:0:N0=128 bind:1:N1=128 bind:2:N2=128"
    kill -INT $!
    wait $! || true
    echo 0 >/proc/sys/vm/nr_hugepages
}

# As on a host that is tuned for its VMs, which have CPUs that nothing else may use.
test_a_guest_runs_in_libvirts_cpuset_outside_our_own() {
    systemctl set-property --runtime machine.slice AllowedCPUs=2-5
    write_study 'max-vcpus="1" memory="256M"'
    systemd-run --quiet --scope -p AllowedCPUs=0-1 \
        "$vmtax" run study.xml --rounds 1 --size smoke --store store.db >out 2>err &
    await_in_run $! guest_is_running store.db
    same "$(vcpu_cpus "$(qemu_of store.db)") beside $(allowed_cpus "$(qemu_of store.db)")" \
        "5 beside 2-4"
    wait $! || fail "the run failed: $(<err)"
    has out "libvirt's guests have a cpuset without CPUs 0-1"
}

run_tests
