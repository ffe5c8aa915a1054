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

test_quick_runs_confined_on_the_system_daemon() {
    as_operator run quick --rounds 1 --store store.db --format json >out 2>err &
    await_in_run $! copy_facts_of_qemu
    wait $! || fail "the run failed: $(<err)"

    grep -qE '^libvirt-.* \(enforce\)' profile
    same "$(<owner)" libvirt-qemu
    has cgroup machine.slice
    has arguments "-accel kvm"
    has arguments '"direct":true'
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
    no_domain_or_volume_is_left
    nothing_is_left store.db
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
