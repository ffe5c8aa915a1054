#!/bin/bash
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh

forced_idle_ms() {
    awk '$1 == "core_sched.force_idle_usec" { print int($2 / 1000) }' /sys/fs/cgroup/cpu.stat
}

# Perl asks the kernel itself, without vmtax's help. Prints each QEMU's distinct cookies on a line.
list_cookies() {
    local qemu
    for qemu in $(qemu_of store.db); do
        perl -e 'for (@ARGV) { s|.*/||; $c = "\0" x 8; syscall(157, 62, 0, $_ + 0, 0, $c) or
            print unpack("H*", $c), "\n" }' /proc/"$qemu"/task/* | sort -u | xargs
    done
}

# Usage: run_pair on|off. Two busy guests have one core between them.
run_pair() {
    local before
    rm -f store.db
    cat >study.xml <<END
<study name="pair">
  <guest guests="2" overcommit="2" max-vcpus="1" memory="256M" placement="floating"/>
  <configuration name="pair" core-scheduling="$1"/><workload file="busy.xml"/>
</study>
END
    "$vmtax" run study.xml -c qemu:///embed --size smoke --rounds 1 --store store.db >out 2>err &
    await_in_run $! grep -q ': busy\b' err
    before=$(forced_idle_ms)
    list_cookies >cookies
    wait $! || fail "the run failed: $(<err)"
    idle_ms=$(($(forced_idle_ms) - before))
    busy_percent=$(query store.db "SELECT CAST(100 * json_extract(evidence, '\$.own_cpu_s') /
        json_extract(evidence, '\$.seconds') AS INTEGER) FROM execution")
    measured "core scheduling $1: $busy_percent% of a thread busy, $idle_ms ms forced idle, cookies $(xargs <cookies)"
}

test_guests_with_cookies_no_longer_share_a_core() {
    local idle_ms busy_percent
    write_workload busy 'timeout 10 sh -c "while :; do :; done" || echo value 1'
    run_pair off
    same "$(xargs <cookies)" "0000000000000000 0000000000000000"
    ((busy_percent > 170 && idle_ms == 0))
    run_pair on
    same "$(wc -w <cookies) $(grep -v '^0*$' cookies | sort -u | wc -l)" "2 2"
    ((busy_percent < 120 && idle_ms > 7000))
}

test_the_study_smt_has_all_three_columns() {
    local before
    before=$(host_state)
    "$vmtax" show smt | sed 's/<guest /&memory="256M" /' >smt.xml
    expect 0 "$vmtax" run smt.xml -c qemu:///embed --workload arithmetic --size smoke --rounds 1 \
        --yes --store store.db --format json
    holds out '[.configurations[] | [.guests, .vcpus, .overcommit, .devices.core_scheduling]] ==
        [[2, 2, 1, "off"], [2, 2, 1, "on"], [2, 2, 2, "off"]]'
    same "$(host_state)" "$before"
    nothing_is_left store.db
}

run_tests
