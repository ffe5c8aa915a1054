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
        [ "$(cat cpu/cpu2/topology/thread_siblings_list)" = 2-3 ] && echo value 1'
    write_smt_study smt.xml 'memory="384M"' '<workload file="shape.xml"/>'
    sed -i 's,smt="off"/>,smt="off"><set knob="halt_poll_ns" value="12345"/></configuration>,' smt.xml
    expect 0 "$vmtax" plan smt.xml --rounds 1 --seed 1
    read -ra order < <(sed -n 's/,//; s/^ *round 1 //p' out)

    "$vmtax" run smt.xml --yes --rounds 1 --seed 1 --store store.db --format json >out 2>err &
    for name in "${order[@]}"; do
        await_in_run $! look_at_guest "$name"
    done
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
    same "$(query store.db "SELECT count(*) FROM sample WHERE status = 'ok' AND exits > 0")" 2
    lacks err "not verified"
    same "$(host_state)" "$before"
    has err "Under 'off', halt_poll_ns is 12345 instead of"
    expect 0 "$vmtax" report --store store.db
    has out "host halt_poll_ns: 12345"
    has out "host halt_poll_ns: $(</sys/module/kvm/parameters/halt_poll_ns)"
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

test_floating_vcpus_keep_to_their_nodes_without_smt() {
    write_workload shape 'grep -qx 2 /sys/devices/system/cpu/cpu2/topology/thread_siblings_list &&
        echo value 1'
    write_smt_study smt.xml 'memory="384M" placement="floating"' '<workload file="shape.xml"/>'
    "$vmtax" run smt.xml --configuration off --yes --rounds 1 --store store.db >out 2>err &
    await_in_run $! look_at_guest off
    wait $! || fail "the run failed: $(<err)"
    same "$(<off.cpus) beside $(<off.rest)" "0,2 0,2 4,6 4,6 beside 0,4"
    same "$(<off.memory)" "bind:0:N0=192 bind:1:N1=192"
    has out "vCPUs float on 4 CPUs"
}

run_tests
