#!/bin/bash
# Visits that share a boot of a real guest. Nothing here changes the host.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

# Usage: run_on_three STATUS COMMAND OPTION...
run_on_three() {
    write_workload look "$2"
    cat >study.xml <<'END'
<study name="test">
  <guest max-vcpus="1" memory="256M"/>
  <configuration name="a"/><configuration name="b"/><configuration name="c"/>
  <workload file="look.xml"/>
</study>
END
    expect "$1" "$vmtax" run study.xml --connect qemu:///embed --store store.db "${@:3}"
}

# For each round, its visits and its boots.
count_boots() {
    query store.db "SELECT count(*), count(DISTINCT json_extract(state, '\$.guest.boot_id'))
        FROM visit GROUP BY round" | xargs
}

test_a_round_has_one_boot_and_each_visit_finds_it_clean() {
    # shellcheck disable=SC2016 # the guest's shell expands it
    run_on_three 0 'set -e
        for directory in /tmp /var/tmp /dev/shm /scratch; do mkdir $directory/once; done
        [ "$(wc -l </proc/sysvipc/shm)" = 1 ] && ipcmk -M 4096 >/dev/null
        read -r _ _ before _ </sys/block/vda/stat
        cat /usr/bin/perl >/dev/null
        read -r _ _ after _ </sys/block/vda/stat
        read -r _ _ _ _ _ _ written _ </sys/block/vdb/stat
        [ $written -ge $(cat /sys/block/vdb/size) ] && echo value $((after - before + 1))' --rounds 2
    same "$(count_boots)" "3|1 3|1"
    same "$(query store.db "SELECT count(*), min(value) > 1000 FROM sample WHERE status = 'ok'")" "6|1"
    nothing_is_left store.db
}

test_a_changed_root_disk_gives_the_next_visit_a_new_boot() {
    run_on_three 0 'mkdir /root/once && echo value 1' --rounds 1 --size smoke
    same "$(count_boots)" "3|3"
    has out "could not share a boot"
    has err "a workload has changed /root on its root disk"
    nothing_is_left store.db
}

if [[ -n ${LONG-} ]]; then
    # Both workloads read one file, so the second finds it in the cache unless that was dropped.
    test_no_cache_stays_warm_once_a_configuration_has_left() {
        local name
        for name in one other; do
            # shellcheck disable=SC2016 # the guest's shell expands it
            write_workload $name 'read -r _ _ before _ </sys/block/vda/stat
                cat /usr/bin/perl >/dev/null
                read -r _ _ after _ </sys/block/vda/stat
                [ $((after - before)) -gt 1000 ] && echo cold || echo warm
                [ ${memory_mib} = 256 ] && echo value 5000 ||
                    echo value $(($(od -An -N2 -tu2 /dev/urandom) + 1))'
        done
        cat >study.xml <<'END'
<study name="test">
  <guest max-vcpus="1" memory="256M"/>
  <configuration name="a"/><configuration name="b"/><configuration name="noisy" memory="300M"/>
  <workload file="one.xml"/><workload file="other.xml"/>
</study>
END
        "$vmtax" run study.xml --size smoke --connect qemu:///embed --store store.db >out 2>err &
        await_in_run $! grep -qs 'round 12/' err
        kill -TERM $!
        wait $! || same $? 3
        same "$(query store.db "SELECT round, count(*), sum(CAST(stdout AS TEXT) LIKE 'cold%') FROM visit
            JOIN execution ON visit_id = visit.id JOIN output ON execution_id = execution.id
            WHERE round IN (10, 11) GROUP BY 1" | xargs)" "10|6|3 11|4|4"
    }
fi

run_tests
