#!/bin/bash
# Several machines in a visit. They are sandboxes that share one CPU, so no VM is needed.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

# Usage: write_study ATTRIBUTES
write_study() {
    cat >study.xml <<END
<study name="test">
  <guest max-vcpus="1" memory="256M" overcommit="3" $1/><method size="smoke" rounds="1"/>
  <configuration name="full" place="host"/>
  <workload file="work.xml"/>
</study>
END
}

test_rates_are_added_and_the_worst_time_counts() {
    cat >work.xml <<'END'
<workload>
  <setup shell="sh">sleep 0.$(($(od -An -N1 -tu1 /dev/urandom) % 9))</setup>
  <command shell="sh">date +%s%3N; sleep 1; od -An -N4 -tu2 /dev/urandom</command>
  <metric name="rate" unit="1/s" better="higher" pattern="^ +(\d+)" may-be-zero="true"/>
  <metric name="time" unit="us" better="lower" pattern="\d +(\d+)$" may-be-zero="true"/>
  <metric name="start" unit="ms" better="lower" pattern="^(\d+)$"/>
</workload>
END
    write_study 'guests="3"'
    expect 0 "$vmtax" run study.xml --store store.db
    has out "3 sandboxes at once: rates are their total, and times the worst one's"
    has out "overcommitted 3:1"
    same "$(query store.db "SELECT value FROM sample WHERE metric = 'rate'")" \
        "$(query store.db "SELECT sum(value) FROM guest_value WHERE metric = 'rate' HAVING count(*) = 3")"
    same "$(query store.db "SELECT value FROM sample WHERE metric = 'time'")" \
        "$(query store.db "SELECT max(value) FROM guest_value WHERE metric = 'time'")"
    # By the commands' own clock they were all running at one moment, whatever their set-up took.
    same "$(query store.db "SELECT max(value) - min(value) < 1000 FROM guest_value WHERE metric = 'start'")" 1
    same "$(query store.db "SELECT json_array_length(evidence, '\$.spans_s') FROM execution")" 3
    expect 0 "$vmtax" import store.db --store other.db
    same "$(query other.db 'SELECT count(*) FROM guest_value')" 9
    nothing_is_left store.db
}

test_a_failure_before_the_command_holds_nobody_up() {
    write_workload work 'echo value 1'
    sed -i 's,<command,<setup shell="sh">echo no luck; exit 7</setup>&,' work.xml
    write_study 'guests="2"'
    expect 3 "$vmtax" run study.xml --store store.db
    has err "the set-up exited with status 7"
    same "$(query store.db "SELECT json_extract(evidence, '\$.guest') FROM execution")" 1
}

is_sampling() {
    grep -q ': work\b' err && load=$(pgrep -nf 'bench load-memory threads=1 memory=64 ')
}

test_a_neighbour_that_stops_voids_the_visit() {
    local load
    write_workload work 'sleep 1.5; echo value 1'
    write_study 'neighbours="1" neighbour-load="memory"'
    "$vmtax" run study.xml --store store.db >out 2>err &
    await_in_run $! is_sampling
    kill -KILL "$load"
    wait $! || same $? 3
    has err "is void: neighbour 1: its load has ended"
    same "$(query store.db 'SELECT status FROM execution')" void
    same "$(query store.db 'SELECT count(*) FROM guest_value')" 0
    nothing_is_left store.db
}

test_an_interruption_ends_all_of_them() {
    write_workload work 'sleep 60'
    write_study 'guests="2" neighbours="1"'
    "$vmtax" run study.xml --store store.db >out 2>err &
    await_in_run $! grep -q ': work\b' err
    kill -TERM $!
    wait $! || same $? 3
    has err "interrupted by SIGTERM"
    nothing_is_left store.db
}

run_tests
