#!/bin/bash
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh

# The user's cache is in a home directory that the confined QEMU cannot enter.
VMTAX_CACHE_DIR=/home/operator1/.cache/vmtax
mkdir -p "$VMTAX_CACHE_DIR"
mv /var/cache/vmtax/images "$VMTAX_CACHE_DIR"
chown -R operator1: /home/operator1
chmod 700 /home/operator1

as_operator() {
    chown operator1 .
    setpriv --reuid=operator1 --regid=operator1 --init-groups env -i HOME=/home/operator1 \
        PATH="$PATH" "$vmtax" "$@"
}

# A guest may end at any moment, so its QEMU is judged by copies. An ended one has no arguments.
copy_facts_of_qemu() {
    local qemu
    grep -qs 'pti-o.*: ' err && qemu=$(qemu_of store.db) &&
        cat "/proc/$qemu/attr/current" >profile && cat "/proc/$qemu/cgroup" >cgroup &&
        stat -c %U "/proc/$qemu" >owner && tr '\0' ' ' <"/proc/$qemu/cmdline" >arguments &&
        [[ -s arguments ]]
}

no_domain_or_volume_is_left() {
    prints_nothing virsh -c qemu:///system list --all --name
    prints_nothing find /var/lib/libvirt/images/vmtax -type f ! -name 'image-*'
}

guest_is_running() {
    virsh -c qemu:///system list --state-running --name | grep vmtax- >guest
}

test_the_host_is_like_a_real_one() {
    same "$(</proc/1/comm)" systemd
    same "$(stat -fc %T /sys/fs/cgroup)" cgroup2fs
    same "$(</sys/module/apparmor/parameters/enabled)" Y
    same "$(grep -cvE '^(#|\s*$)' /etc/libvirt/qemu.conf)" 0
}

test_l1tf_is_refused_on_this_cpu() {
    expect 2 "$vmtax" run l1tf --yes --store store.db
    has err "L1TF does not affect this CPU"
    [[ ! -e store.db ]]
}

logs=/var/log/libvirt/qemu profiles=/etc/apparmor.d/libvirt

test_quick_runs_confined_on_the_system_daemon() {
    mkdir -p $logs
    touch start
    touch -d yesterday $logs/{vmtax-0123abcd-{1..12},vmtax-mine}.log
    as_operator run quick --rounds 1 --store store.db --format json >out 2>err &
    await_in_run $! copy_facts_of_qemu
    wait $! || fail "the run failed: $(<err)"

    grep -qE '^libvirt-.* \(enforce\)' profile
    same "$(<owner)" libvirt-qemu
    has cgroup machine.slice
    has arguments "-accel kvm"
    has arguments '"direct":true'
    has arguments vhost-vsock
    lacks arguments hostfwd
    same "$(query store.db "SELECT json_extract(resolved_study, '\$.connect') FROM run")" \
        qemu:///system
    holds out '.run.status == "complete" and .run.emulated and (.results | length) == 4'
    same "$(query store.db "SELECT count(*) FROM sample
        WHERE workload = 'vm-exit' AND exits >= 1000 AND flushes = 0")" 2
    same "$(query store.db "SELECT count(*) FROM execution WHERE exits > 0
        AND json_extract(evidence, '\$.run_queue_delay_s') >= 0
        AND json_extract(evidence, '\$.own_cpu_s') > 0")" 8
    holds out '.results[0].values[0].exits_per_second > 0'
    holds out 'all(.results[]; .values[2].configuration == "host")'
    # Of the logs of earlier runs the newest ten stay, and all guests have shared one profile.
    same "$(find $logs -name 'vmtax-0123abcd-*' | wc -l)" 10
    [[ -e $logs/vmtax-mine.log ]]
    same "$(find $logs -name 'vmtax-*' -newer start | wc -l)" 0
    has profile libvirt-766d7461-
    same "$(find $profiles -name 'libvirt-*' ! -name '*-766d7461-*' -newer start | wc -l)" 0
    no_domain_or_volume_is_left
    nothing_is_left store.db
}

# A device that is none stands for a host on which vsock is offered and does not work.
test_a_guest_is_reached_by_the_user_network_where_vsock_fails() {
    mount --bind /dev/null /dev/vhost-vsock
    trap 'umount /dev/vhost-vsock' EXIT
    as_operator run quick --rounds 1 --configuration pti-on --workload syscall --store store.db \
        >out 2>err &
    await_in_run $! copy_facts_of_qemu
    wait $! || fail "the run failed: $(<err)"
    has arguments hostfwd
    no_domain_or_volume_is_left
}

# The disk is blank, so the guest is killed as soon as its QEMU has it open.
test_a_disk_that_qemu_may_read_is_used_in_place_and_keeps_its_owner() {
    local disk=/var/lib/libvirt/images/windows.qcow2 run
    qemu-img create -q -f qcow2 $disk 64M
    chown operator1: $disk
    chmod 644 $disk
    stat -c '%U %G %a' $disk >before
    ssh-keygen -q -t ed25519 -N '' -f key
    cat >study.xml <<END
<study name="blank">
  <guest max-vcpus="1" memory="256M"/><windows file="$disk" user="admin" key="key"/>
  <configuration name="windows" system="windows"/><workload name="syscall"/>
</study>
END
    VMTAX_CACHE_DIR=$PWD/cache "$vmtax" run study.xml --rounds 1 --store store.db >out 2>err &
    run=$!
    await_in_run $run guest_is_running
    virsh -c qemu:///system dumpxml "$(<guest)" >definition
    kill -KILL $run
    has definition "<source file='$disk'> <seclabel model='dac' relabel='no'/>"
    await 120 no_domain_or_volume_is_left
    stat -c '%U %G %a' $disk | diff before -
}

if grep -qw vmtax.long /proc/cmdline; then
    test_quick_runs_in_a_session() {
        expect 0 as_operator run quick -c qemu:///session --rounds 1 --configuration pti-on \
            --store store.db
        same "$(query store.db "SELECT count(*) FROM sample WHERE status = 'ok' AND exits > 0")" 4
        nothing_is_left store.db
    }
fi

test_removing_the_image_empties_the_pool() {
    expect 0 as_operator image remove "$(ls "$VMTAX_CACHE_DIR/images")"
    prints_nothing ls /var/lib/libvirt/images/vmtax
}

run_tests
