#!/bin/bash
# Others on the host during a run, and what its administrator had set up before.
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh
# shellcheck source=tests/support/faults/stage.sh
. "$top/tests/support/faults/stage.sh"
# shellcheck source=tests/support/faults/fragile.sh
. "$faults/fragile.sh"

cpus=/sys/devices/system/cpu
study=(run "$faults/studies/smt.xml" --store store.db --yes)
in_first_visit=before:commit.5
stage_open "$tools/witness"

test_a_second_run_is_refused_and_told_of_the_first() {
    hold_at $in_first_visit "${study[@]}" --configuration off --rounds 1
    mkdir second
    (
        cd second
        expect 5 "$vmtax" "${study[@]}"
        has err "study smt, process $pid"
        # This one would change nothing.
        expect 5 "$vmtax" "${study[@]}" --configuration on
        has err "study smt, process $pid"
        expect 5 "$vmtax" restore
    )
    same "$(<$cpus/smt/control)" off
    carry_on
    await_exit
    exited_with 0
    host_is_as_found
}

test_turning_smt_back_on_ends_the_run_and_voids_the_visit() {
    hold_at $in_first_visit "${study[@]}" --configuration off
    echo on >$cpus/smt/control
    carry_on
    await_exit
    exited_with 3
    has err "someone else wrote to $cpus/smt/control"
    same "$(query store.db "SELECT count(*), sum(status IN ('failed', 'void')) FROM visit")" "1|1"
    same "$(query store.db "SELECT count(*) FROM sample WHERE status = 'ok'")" 0
    host_is_as_found
}

test_cpusets_an_interrupt_and_an_offline_cpu_survive() {
    echo 0 >$cpus/cpu3/online
    trap 'echo 1 >$cpus/cpu3/online' EXIT
    ask snapshot
    hold_at after:write-setting.1 "${study[@]}" --seed 1
    await 60 grep -qx 0 /mnt/cpuset/tenant/cpuset.cpus
    await 60 grep -qvx 1 /proc/irq/4/smp_affinity_list
    carry_on
    await_exit
    exited_with 0
    host_is_as_found
    same "$(cat /mnt/cpuset/tenant/{,sibling/}cpuset.cpus $cpus/online | xargs)" "0-1 1 0-2"
    same "$(query store.db "SELECT configuration, json_extract(state, '\$.host.online_cpus')
        FROM visit ORDER BY id" | xargs)" "$(query store.db "SELECT configuration,
        iif(configuration = 'on', '0-2', '0,2') FROM visit ORDER BY id" | xargs)"
    # Or SMT would never have come back on before the end.
    [[ $(query store.db 'SELECT configuration FROM visit ORDER BY id' | xargs) == *'off on'* ]]
}

run_tests
