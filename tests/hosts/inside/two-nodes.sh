#!/bin/bash
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh
# shellcheck source=tests/support/placement.sh
. /opt/vmtax/tests/support/placement.sh

test_a_confined_guest_has_a_cell_on_each_node_with_smt_on_and_off() {
    local before name order
    before=$(host_state)
    # shellcheck disable=SC2016 # the guest's shell expands it
    write_workload shape 'cd /sys/devices/system
        [ "$(cat node/node0/cpulist) $(cat node/node1/cpulist)" = "0-1 2-3" ] &&
        [ "$(cat cpu/cpu2/topology/physical_package_id)" = 1 ] &&
        [ "$(cat cpu/cpu2/topology/thread_siblings_list)" = 2-3 ] && sleep 2 && echo value 1'
    write_smt_study smt.xml 'memory="384M"' '<workload file="shape.xml"/>'
    expect 0 "$vmtax" plan smt.xml --rounds 2 --seed 1
    mapfile -t order < <(sed -n 's/^ *round 1 *//p' out | tr -s ', ' '\n')

    # The second round has the reverse order, so the guest is pinned anew in both directions.
    "$vmtax" run smt.xml --yes --rounds 2 --seed 1 --store store.db --format json >out 2>err &
    await_in_run $! look_at_guest "${order[1]}"
    await_in_run $! grep -q 'round 2/2' err
    await_in_run $! look_at_guest "${order[0]}"
    wait $! || fail "the run failed: $(<err)"

    same "$(<on.cpus) beside $(<on.rest)" "2 3 6 7 beside 0-1,4-5"
    same "$(<off.cpus) beside $(<off.rest)" "2 2 6 6 beside 0,4"
    for name in on off; do
        same "$(<"$name.memory")" "bind:0:N0=192 bind:1:N1=192"
        grep -qE '^libvirt-.* \(enforce\)' "$name.profile"
        has "$name.arguments" "-accel kvm"
        has "$name.arguments" "host-cache-info=on"
    done
    holds out '.run.status == "complete" and [.configurations[].overcommit] == [1, 2]'
    same "$(query store.db "SELECT count(*) FROM sample WHERE status = 'ok' AND exits > 0")" 4
    same "$(query store.db "SELECT count(DISTINCT json_extract(state, '\$.guest.boot_id')) FROM visit")" 2
    lacks err "not verified"
    same "$(host_state)" "$before"
    nothing_is_left store.db
}

test_a_snapshot_gives_the_hosts_own_plan() {
    write_smt_study smt.xml 'memory="384M"' '<workload name="syscall"/>'
    expect 0 "$vmtax" snapshot -o host.txt
    has host.txt $'libvirt.max_vcpus\t288'
    "$vmtax" plan smt.xml --format json | jq .configurations >direct.json
    "$vmtax" plan smt.xml --format json --snapshot host.txt | jq .configurations >carried.json
    holds direct.json 'length == 2'
    cmp direct.json carried.json
}

run_tests
