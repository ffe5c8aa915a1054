#!/bin/bash
# A core's threads are numbered in a row here, so node 0 has the CPUs 0-39.
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh
# shellcheck source=tests/support/placement.sh
. /opt/vmtax/tests/support/placement.sh

# The idle workload is long enough to be judged for disturbance, and counts the CPUs that it has.
write_study() {
    # shellcheck disable=SC2016 # the workload's shell expands it
    write_workload idle 'sleep 5; echo "value $(nproc)"'
    write_smt_study smt.xml 'memory="2G"' '<workload file="idle.xml"/>'
}

# Usage: check_run SAMPLES STATE_BEFORE. A sample is CONFIGURATION|VALUE.
check_run() {
    same "$(query store.db "SELECT configuration, value FROM sample WHERE status = 'ok'
        ORDER BY configuration DESC" | xargs)" "$1"
    same "$(query store.db "SELECT count(*), count(json_extract(evidence, '\$.disturbance')),
        min(json_extract(evidence, '\$.seconds')) >= 5 FROM execution")" "$(wc -w <<<"$1")|0|1"
    has err "The host is back as it was found."
    same "$(host_state)" "$2"
}

# Usage: cpus_on_host CONFIGURATION. As the sandbox's own status gave them.
cpus_on_host() {
    query store.db "SELECT json_extract(state, '\$.pinning.host_cpus') FROM visit
        WHERE configuration = '$1'" | jq -r 'join(" ")'
}

if grep -q isolcpus /proc/cmdline; then
    test_place_host_keeps_off_isolated_cpus() {
        local before
        before=$(host_state)
        write_study
        expect 0 "$vmtax" run smt.xml --place host --yes --rounds 1 --store store.db
        has out "CPUs 20-39,60-79 are isolated"
        same "$(cpus_on_host host-smt-on)" "$(echo {4..19} {44..59})"
        check_run "host-smt-on|32.0 host-smt-off|16.0" "$before"
    }
    ONLY=isolated
fi

test_place_host_has_the_guests_cpus() {
    local before
    before=$(host_state)
    write_study
    expect 0 "$vmtax" run smt.xml --place host --yes --rounds 1 --store store.db
    same "$(cpus_on_host host-smt-on)" "$(echo {8..39} {48..79})"
    same "$(cpus_on_host host-smt-off)" "$(echo {8..38..2} {48..78..2})"
    check_run "host-smt-on|64.0 host-smt-off|32.0" "$before"
}

# The guest is the one that the host gets by default. Only its memory is less. Size smoke leaves out the
# warming of that memory, which keeps every vCPU busy. QEMU takes one spin lock whenever an emulated CPU
# reads the clock, so 64 busy ones make no headway on a few real CPUs.
test_a_guest_of_64_vcpus_runs_with_smt_on_and_off() {
    local before name order started=$SECONDS
    before=$(host_state)
    write_study
    expect 0 "$vmtax" plan smt.xml --rounds 1 --seed 1
    read -ra order < <(sed -n 's/,//; s/^ *round 1 //p' out)
    "$vmtax" run smt.xml --yes --size smoke --rounds 1 --seed 1 --store store.db >out 2>err &
    for name in "${order[@]}"; do
        poll_s=5 await_in_run $! look_at_guest "$name"
    done
    wait $! || fail "the run failed: $(<err)"

    same "$(<on.cpus)" "$(echo {8..39} {48..79})"
    same "$(<off.cpus)" "$(printf '%s\n' {8..38..2} {48..78..2} | sed p | xargs)"
    same "$(<on.rest) $(<off.rest)" "0-7,40-47 0,2,4,6,40,42,44,46"
    for name in on off; do
        same "$(<"$name.memory")" "bind:0:N0=1024 bind:1:N1=1024"
        grep -qE '^libvirt-.* \(enforce\)' "$name.profile"
    done
    check_run "on|64.0 off|64.0" "$before"
    nothing_is_left store.db
    measured "the largest guest, of 64 vCPUs, ran with SMT on and off in $((SECONDS - started)) s"
}

test_place_host_floats_on_every_core() {
    local before
    before=$(host_state)
    write_study
    sed -i 's/<guest /&placement="floating" /' smt.xml
    expect 0 "$vmtax" run smt.xml --place host --yes --rounds 1 --store store.db
    same "$(cpus_on_host host-smt-off)" "$(echo {0..78..2})"
    check_run "host-smt-on|80.0 host-smt-off|40.0" "$before"
}

test_64_vcpus_float_on_40_cores_as_the_references_did() {
    local before
    before=$(host_state)
    write_study
    sed -i 's/<guest /&placement="floating" /' smt.xml
    "$vmtax" run smt.xml --configuration off --yes --rounds 1 --store store.db >out 2>err &
    poll_s=5 await_in_run $! look_at_guest off
    wait $! || fail "the run failed: $(<err)"

    same "$(xargs -n 1 <off.cpus | uniq -c | xargs)" "32 $(seq -s , 0 2 38) 32 $(seq -s , 40 2 78)"
    same "$(<off.rest) $(<off.memory)" "0,2,4,6,40,42,44,46 bind:0:N0=1024 bind:1:N1=1024"
    has out "64 vCPUs, overcommitted 1.6:1"
    has out "vCPUs float on 40 CPUs"
    check_run "off|64.0" "$before"
    nothing_is_left store.db
}

run_tests
