#!/bin/bash
# Real guests that fail or turn hostile. One run has many faults, since every boot is slow.
# shellcheck disable=SC2016 # workloads' scripts are expanded in the guest
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

# Usage: run_workloads STATUS NAME... With syscall, which must come through whatever the others do.
run_workloads() {
    cat >study.xml <<END
<study name="test">
  <guest max-vcpus="1" memory="256M"/>
  <method size="smoke" rounds="1"/>
  <configuration name="only"/>
  <workload name="syscall"/>$(printf '<workload file="%s.xml"/>' "${@:2}")
</study>
END
    # Freed memory that ASan holds back would count as growth.
    ASAN_OPTIONS=quarantine_size_mb=1 "$vmtax" run study.xml --connect qemu:///embed \
        --store store.db --seed 1 >out 2>err &
    run_pid=$!
    trap 'kill "$run_pid" 2>/dev/null || true' EXIT
    first_peak_kib='' status=0
    while peak=$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$run_pid/status") && [[ -n $peak ]]; do
        last_peak_kib=$peak
        grep -qvE 'booting|^Running|^warning' err && : "${first_peak_kib:=$peak}"
        sleep 0.2
    done
    wait "$run_pid" || status=$?
    ((status == $1)) || fail "the run exited with $status: $(<err)"
    same "$(query store.db "SELECT workload FROM sample WHERE status = 'ok'")" syscall
    nothing_is_left store.db
}

failure_of() {
    query store.db "SELECT failure FROM execution WHERE workload = '$1'" >failure
}

test_a_panic_a_flood_and_a_lack_of_memory_each_cost_one_guest() {
    write_workload panic 'echo c >/proc/sysrq-trigger'
    write_workload hungry 'exec tail /dev/zero'
    write_workload flood 'yes value 1' 'time-limit="1s"'
    run_workloads 3 panic hungry flood
    has out "Kernel panic"
    has out "the guest ran out of memory, and the command was killed by SIGKILL"
    query store.db "SELECT evidence FROM execution WHERE workload = 'hungry'" >evidence
    has evidence "Out of memory: Killed process"
    failure_of flood
    has failure "ran past its time limit"
    same "$(query store.db 'SELECT max(length(stdout)) FROM output')" 1048576
    same "$(query store.db "SELECT max(n) FROM (SELECT count(*) AS n FROM execution
        WHERE status = 'failed' GROUP BY visit_id)")" 1
}

# The workload takes over the agent's own stream, as a guest that is not ours could.
test_a_hostile_guest_cannot_reach_the_terminal_or_the_memory() {
    write_workload hostile 'printf "\033]0;title\007\033[2J../../escape\n" | tee /dev/console >&2
        yes "$(printf "\033[31m")" >/dev/console &
        agent=$(cut -d " " -f 4 /proc/$PPID/stat)
        { printf "\376V\2\1\377\377\377\0"; yes "$(printf "\033[2J")"; } >/proc/$agent/fd/1'
    run_workloads 3 hostile
    failure_of hostile
    has failure "lost the agent: it sent"
    lacks out $'\033'
    lacks err $'\033'
    growth_mib=$(((last_peak_kib - first_peak_kib) / 1024))
    measured "the orchestrator's peak memory grew by $growth_mib MiB"
    # A reply may have 16 MiB, and is held in a few buffers at once.
    ((growth_mib < 128))
    same "$(echo *)" "err failure hostile.xml out store.db study.xml"
}

if [[ -n ${LONG-} ]]; then
    test_the_probe_boots_a_tiny_guest() {
        expect 0 "$vmtax" doctor --probe --connect qemu:///embed
        for subject in Agent QEMU Pinning Guest Login 'Direct I/O' Namespaces; do
            has out " $subject ok: "
        done
        no_run_files
    }

    test_a_guest_that_hangs_is_replaced() {
        write_workload frozen 'kill -STOP -1; sleep 1000' 'time-limit="1s"'
        run_workloads 3 frozen
        failure_of frozen
        has failure "no answer came in time"
    }
fi

run_tests
