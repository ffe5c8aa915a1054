#!/bin/bash
# Real KVM guests across the boots of an AMD host, and someone else's VM on a trial boot.
# shellcheck source=tests/support/rebooting.sh
. "$(dirname "$0")/../../support/rebooting.sh"

boot_host qemu-amd
found=$(boot_state)

test_mitigations_sets_host_and_guest_alike() {
    "$vmtax" show mitigations | sed 's|<each-mitigation/>|&<guest memory="256M"/>|' >study.xml
    expect 0 on_lab run study.xml --configuration default --configuration no-spectre-v2 \
        "${brief[@]}" "${allowed[@]}" --format json
    holds out '[.configurations[].vulnerabilities | .host, .guest | .spectre_v2[:10]] ==
        ["Mitigation", "Mitigation", "Vulnerable", "Vulnerable"]'
    same "$(query store.db 'SELECT count(DISTINCT boot_id), min(exits) > 0
        FROM visit JOIN execution ON visit_id = visit.id')" "2|1"
    same "$(boot_state)" "$found"
}

test_a_trial_boot_is_not_rebooted_under_another_vm() {
    local status=0
    write_workload slow 'sleep 600'
    write_study study.xml 'name="weak" host-parameters="spectre_v2=off"'
    sed -i 's/name="syscall"/file="slow.xml"/' study.xml
    on_lab run study.xml --rounds 1 "${allowed[@]}" >out 2>err &
    await_in_run $! grep -q 'weak: slow' err
    there qemu-system-x86_64 -name foreign -accel kvm -machine isapc -m 4 -S -nodefaults \
        -display none -daemonize -pidfile /run/foreign.pid
    wait $! || status=$?
    same $status 4
    has err "is not rebooted under another VM: foreign"
    expect 4 on_lab doctor
    is_on_trial_boot

    there pkill -F /run/foreign.pid
    expect 4 on_lab run quick --store store.db
    has err "left the host on a trial boot"
    expect 0 on_lab restore
    has out "The host is restored."
    same "$(boot_state)" "$found"
}

(run_tests)
