#!/bin/bash
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh
# shellcheck source=tests/support/placement.sh
. /opt/vmtax/tests/support/placement.sh

# images/hosts/qemu describes the race that this provokes. The kernel has no root disk, and so boots as
# far as a panic that says so.
test_the_emulator_keeps_a_guest_on_its_first_cpu_alive() {
    taskset -c 4 /opt/vmtax/build/large/restore-fpu &
    restorer=$!
    trap 'kill "$restorer"' EXIT
    timeout 300 taskset -c 0 qemu-system-x86_64 -accel kvm -cpu host -machine q35 -m 192 -nodefaults \
        -display none -no-reboot -serial file:console -kernel "$VMTAX_CACHE_DIR"/images/*/kernel \
        -append 'console=ttyS0 panic=-1 cryptomgr.notests'
    has console "Unable to mount root"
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

count_guests() {
    grep -q ': vm-exit\b' err && qemu_of store.db | wc -l >guests
}

test_two_guests_and_a_neighbour_run_at_once() {
    cat >study.xml <<END
<study name="crowd">
  <guest guests="2" neighbours="1" neighbour-load="wake-ups" overcommit="2" max-vcpus="1" memory="192M"/>
  <configuration name="crowd" core-scheduling="off"/>
  <configuration name="tagged" core-scheduling="on" optional="true"/>
  <workload name="vm-exit"/><workload file="rate.xml"/>
</study>
END
    # shellcheck disable=SC2016 # the guest's shell expands it
    write_workload rate 'sleep 3; echo value $(($(od -An -N2 -tu2 /dev/urandom) + 1))'
    expect 2 "$vmtax" run study.xml --configuration tagged --store store.db
    has err "'tagged' cannot run: this kernel has no core scheduling"
    "$vmtax" run study.xml --size smoke --rounds 1 --store store.db >out 2>err &
    await_in_run $! count_guests
    wait $! || fail "the run failed: $(<err)"
    same "$(<guests)" 3
    has out "2 guests at once"
    has out "The study goes without 'tagged'"
    same "$(query store.db "SELECT metric, count(*), sample.value =
            iif(better = 'higher', sum(part.value), max(part.value))
        FROM sample JOIN guest_value AS part USING (execution_id, metric)
        WHERE status = 'ok' AND exits > 0 GROUP BY 1" | xargs)" "exit|2|1 value|2|1"
    measured "overlaps: $(query store.db "SELECT round(json_extract(evidence, '\$.overlap'), 2) FROM execution" | xargs)"
    nothing_is_left store.db
}

run_tests
