#!/bin/bash
# The host has two cores: CPUs 1 and 3 go when SMT does.
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh
# shellcheck source=tests/support/faults/stage.sh
. "$top/tests/support/faults/stage.sh"
# shellcheck source=tests/support/faults/kinds.sh
. "$faults/kinds.sh"
# shellcheck source=tests/support/placement.sh
. "$top/tests/support/placement.sh"

cpus=/sys/devices/system/cpu
smt=$cpus/smt/control
interrupt=/proc/irq/4/smp_affinity_list
study=(run "$faults/studies/smt.xml" --store store.db --yes)
in_first_visit=before:commit.5
stage_open "$tools/witness"
mount_state_disk

# Whatever became of a test, the next begins on a host with this state of SMT and nothing else.
begin_with_smt() {
    trap clear_up EXIT
    [[ $1 == on ]] || echo off >$smt
    ask snapshot
}

clear_up() {
    fsfreeze -u /var/lib/vmtax 2>/dev/null || true
    ask kill vmtax
    "$vmtax" restore &>/dev/null || true
    echo on >$smt
    echo 1 >$cpus/cpu3/online
    systemctl stop 'bystander-*'
}

# Usage: hold_with_smt on|off [OPTION...]
hold_with_smt() {
    hold_at $in_first_visit "${study[@]}" --rounds 1 --configuration "$@"
    same "$(<$smt)" "$1"
}

finish_with() {
    carry_on
    await_exit
    exited_with "$1"
}

# Usage: restored_within SECONDS. From the last mark.
restored_within() {
    ask restored 0 $(($1 * 1000))
    ((answer >= 0)) || settings_are_as_found
}

# Usage: start_service NAME OPTION_OR_WORD... Prints its process id.
start_service() {
    systemd-run --quiet --unit "bystander-$1" "${@:2}"
    systemctl show --property MainPID --value "bystander-$1"
}

masks_of() {
    local process
    for process; do allowed_cpus "$process"; done | xargs
}

# AllowedCPUs makes systemd turn the cpuset controller on, and so the kernel forgets every mask.
test_pinning_survives_and_the_question_names_who_is_bound() {
    local pids=() mask child
    begin_with_smt on
    pids+=("$(start_service allowed -p AllowedCPUs=2-3 sleep 999)")
    for mask in 0 2 3 1,3 2,3; do
        pids+=("$(start_service "on${mask/,/}" -p CPUAffinity=$mask sleep 999)")
    done
    mkfifo go
    # shellcheck disable=SC2016 # that shell expands them
    pids+=("$(start_service parent -p CPUAffinity=2,3 bash -c \
        'read -r <"$0/go"; sleep 999 & echo $$! >"$0/child"; wait' "$PWD")")
    pids+=("$(start_service reused -p CPUAffinity=3 sleep 999)")
    printf '[Service]\nCPUAffinity=1 3\nExecStart=true\n' >/run/systemd/system/nightly-job.service
    same "$(masks_of "${pids[@]}")" "2-3 0 2 3 1,3 2-3 2-3 3"

    hold_with_smt off
    has err "sleep (process ${pids[3]} of bystander-on3.service) on 3"
    has err "nightly-job.service on 1,3"
    lacks err bystander-on2.service
    same "$(masks_of "${pids[1]}" "${pids[2]}" "${pids[5]}")" "0 2 2"
    echo >go
    await 20 test -s child
    systemctl stop bystander-reused
    echo $((pids[7] - 1)) >/proc/sys/kernel/ns_last_pid
    sleep 999 &>/dev/null 3>&- &
    child=$!
    same $child "${pids[7]}"
    taskset -pc 0 "${pids[2]}"
    finish_with 0

    has err "The host is back as it was found."
    same "$(masks_of "${pids[@]}" "$(<child)")" "2-3 0 0 3 1,3 2-3 2-3 0-3 2-3"
    kill $child
    rm /run/systemd/system/nightly-job.service
}

test_pinning_survives_on_a_host_that_was_found_without_smt() {
    local pinned
    begin_with_smt off
    start_service allowed -p AllowedCPUs=2 sleep 999
    pinned=$(start_service pinned -p CPUAffinity=2 sleep 999)
    hold_with_smt on
    same "$(masks_of "$pinned")" 2
    strike_both
    await 30 grep -qx off $smt
    await_quiet
    same "$(masks_of "$pinned")" 2
}

test_the_watchdog_replaces_a_stopped_guardian_when_all_of_vmtax_is_stopped() {
    begin_with_smt off
    hold_with_smt on --lease 3s
    ask mark
    strike_all_stopped
    restored_within 8
}

test_vmtax_replaces_a_stopped_guardian_without_systemd() {
    begin_with_smt off
    launcher=exec_without_systemd hold_with_smt on --lease 3s
    ask mark
    strike_guardian_stopped
    signal TERM
    restored_within 8
    finish_with 3
}

test_restore_replaces_a_stopped_guardian_and_doctor_warns_of_it() {
    begin_with_smt off
    launcher=exec_without_systemd hold_with_smt on
    strike_all_stopped
    signal KILL
    expect 4 "$vmtax" doctor -c qemu:///embed
    has err "does not answer"
    expect 0 "$vmtax" restore
    settings_are_as_found
}

test_real_time_work_on_its_cpus_does_not_hold_the_guardian_up() {
    local cpu
    begin_with_smt off
    hold_with_smt on --lease 3s
    for cpu in 0 1; do
        start_service "hog$cpu" -p CPUAffinity=$cpu -p CPUSchedulingPolicy=fifo \
            -p CPUSchedulingPriority=50 -p RuntimeMaxSec=40 sh -c 'while :; do :; done'
    done
    same "$(chrt -p "$(pgrep vmtax-guardian)" | grep -o 'SCHED_FIFO\|[0-9]*$' | xargs)" "SCHED_FIFO 99"
    signal STOP
    await 30 grep -qx off $smt
    systemctl is-active bystander-hog0
}

test_a_frozen_disk_delays_neither_the_run_nor_the_restoring() {
    begin_with_smt off
    hold_at $in_first_visit "${study[@]}" --seed 3 --lease 3s
    strike_frozen_disk_run
    finish_with 0
    has err "its disk does not answer"
    settings_are_as_found
    expect 0 "$vmtax" doctor -c qemu:///embed
    thaw_frozen_disk
    await 10 test ! -e /var/lib/vmtax/journal
}

test_a_deleted_journal_loses_nothing() {
    begin_with_smt off
    hold_with_smt on
    rm /var/lib/vmtax/journal
    mkdir second && (cd second && expect 5 "$vmtax" restore)
    strike_guardian
    finish_with 3
    settings_are_as_found
}

test_the_host_is_read_back_even_if_no_journal_is_left() {
    begin_with_smt off
    hold_with_smt on
    rm -f /var/lib/vmtax/journal /run/vmtax/journal
    strike_guardian
    finish_with 4
    has err "$smt is 'on' and was 'off'"
    lacks err "is back as it was found"
}

test_restore_and_doctor_agree_on_a_read_only_disk() {
    begin_with_smt on
    launcher=launch_all hold_with_smt off
    strike_all
    await_exit
    mount -o remount,ro /var/lib/vmtax
    expect 0 "$vmtax" restore
    "$vmtax" doctor -c qemu:///embed >out 2>err && status=0 || status=$?
    mount -o remount,rw /var/lib/vmtax
    same "$status $(<$smt)" "0 on"
}

test_a_cpu_that_the_administrator_takes_offline_stays_offline() {
    begin_with_smt on
    hold_at $in_first_visit "${study[@]}" --seed 3
    echo 0 >$cpus/cpu3/online
    finish_with 3
    same "$(<$cpus/online) $(<$smt)" "0-2 on"
    has err "someone else set $cpus/cpu3/online to '0' during the run, so that is kept"
    lacks err "is back as it was found"
    same "$(query store.db "SELECT count(*) FROM visit")" 1
}

test_smt_that_the_administrator_turns_off_stays_off() {
    begin_with_smt on
    hold_with_smt off
    echo off >$smt
    finish_with 3
    same "$(<$smt)" off
    has err "someone else set $smt to 'off'"
}

test_an_interrupt_that_the_administrator_moves_stays_there() {
    echo 1 >$interrupt
    begin_with_smt on
    hold_with_smt off
    echo 2 >$interrupt
    finish_with 0
    same "$(<$interrupt)" 2
    has err "someone else moved 1 interrupt(s) during the run"
    lacks err "is back as it was found"
}

# The agent waits on its socket while systemd-run starts the guardian, so a stand-in for that kills it.
test_restore_removes_what_an_agent_left_when_it_was_killed() {
    local dead living=/var/lib/vmtax/vmtax-agent.vmtax-1
    begin_with_smt on
    # shellcheck disable=SC2016 # that script expands it
    printf '%s\n' '#!/bin/sh' 'kill -KILL $PPID' >killer
    chmod +x killer
    unshare --mount sh -c 'mount --bind killer /usr/bin/systemd-run && exec "$@"' sh \
        "$vmtax" "${study[@]}" --configuration off || true
    dead=$(echo /run/vmtax/link*)
    [[ -S $dead ]]
    touch "/var/lib/vmtax/vmtax-agent.vmtax-${dead##*-}" $living
    expect 0 "$vmtax" restore
    rm $living
    host_is_as_found
}

as_operator() {
    exec setpriv --reuid=operator1 --regid=operator1 --init-groups env HOME=/home/operator1 \
        VMTAX_CACHE_DIR=/home/operator1/cache LD_PRELOAD="$tools/breakpoint.so" "$vmtax" "$@"
}

test_a_users_stopped_run_does_not_keep_roots_out() {
    begin_with_smt on
    install -d -o operator1 /home/operator1/cache
    tar -C "$VMTAX_CACHE_DIR" --exclude='tree*' -Scf - images | tar -C /home/operator1/cache -xf -
    chown -R operator1 /home/operator1/cache .
    chmod -R a+rwX "$pipes"
    launcher=as_operator hold_at after:claim.1 "${study[@]}" --configuration on
    mkdir root
    (cd root && expect 0 "$vmtax" "${study[@]}" --rounds 1 --configuration off)
    has root/err "an unprivileged user had claimed the host (study smt, process $pid)"
    finish_with 3
    has err "root has taken it for a run of its own"
}

run_tests
