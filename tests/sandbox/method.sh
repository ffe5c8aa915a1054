#!/bin/bash
# Adaptive rounds, the budget, disturbance and a nightly job, in real runs. Place host, so no VM.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

# Usage: write_study WORKLOAD...
write_study() {
    cat >study.xml <<END
<study name="test">
  <guest max-vcpus="1" memory="256M"/>
  <configuration name="a" place="host"/>
  <configuration name="b" place="host"/>
  $(printf '<workload file="%s.xml"/>' "$@")
</study>
END
}

test_a_precise_workload_stops_and_the_next_plan_goes_by_the_run() {
    write_workload steady 'echo value 5000'
    # shellcheck disable=SC2016 # for the workload's shell
    write_workload noisy 'echo value $(($(od -An -N2 -tu2 /dev/urandom) + 1))'
    write_study steady noisy
    expect 0 "$vmtax" run study.xml --store store.db --format json
    holds out '[.results[].values[1] | [.rounds, .verdict == "same"]] == [[5, true], [30, false]]'
    same "$(query store.db "SELECT count(*) FROM execution WHERE json_extract(evidence, '\$.other_cpu_s') IS NULL")" 0
    expect 0 "$vmtax" plan study.xml --store store.db
    has out "going by run 1"
    expect 0 "$vmtax" plan study.xml --store other.db
    lacks out "going by"
}

test_a_precise_configuration_leaves_before_a_noisy_one() {
    # shellcheck disable=SC2016 # for the workload's shell
    write_workload mixed '[ ${memory_mib} = 256 ] && echo value 5000 ||
        echo value $(($(od -An -N2 -tu2 /dev/urandom) + 1))'
    write_study mixed
    sed -i '/name="b"/a <configuration name="noisy" place="host" memory="300M"/>' study.xml
    expect 0 "$vmtax" run study.xml --store store.db --format json
    holds out '[.results[0].values[1:][] | [.rounds, .verdict == "same"]] == [[10, true], [30, false]]'
    same "$(query store.db 'SELECT count(*) FROM visit GROUP BY configuration' | xargs)" "30 10 30"
}

test_a_class_and_the_metrics_beside_a_rate_are_stored() {
    cat >web.xml <<'END'
<workload class="service">
  <command shell="sh">echo "rate 5000 errors 0 p99 $(($(od -An -N2 -tu2 /dev/urandom) + 1))"</command>
  <metric name="rate" unit="1/s" better="higher" pattern="^rate (\S+)"/>
  <metric name="errors" unit="errors" better="lower" pattern="errors (\S+)" may-be-zero="true"/>
  <metric name="p99" unit="us" better="lower" pattern="p99 (\S+)" summary="false"/>
</workload>
END
    write_study web
    expect 0 "$vmtax" run study.xml --store store.db --format json
    holds out '[.results[] | [.class, .in_summary, .values[1].rounds]] ==
        [["service", true, 5], ["service", false, 5], ["service", false, 5]]'
    holds out '.results[1].values[1] | .mean == 0 and .verdict == "same"'
    holds out '.classes[1] | .class == "service" and .results == 1 and .ratio == 1'
}

# Each sample takes at least a second, so a sixth would have begun after the budget's end.
test_no_sample_begins_after_the_budget() {
    write_workload slow 'sleep 1; echo value 1'
    write_study slow
    expect 0 "$vmtax" run study.xml --size smoke --rounds 100 --budget 5s --store store.db
    has out "The time budget ended the run"
    sed '/^Running /,$d' err >beforehand
    has beforehand "warning: The budget of 5 s cannot hold 100 rounds"
    (($(query store.db 'SELECT count(*) FROM execution') <= 5))
}

# Keeps the workloads' first CPU busy, until the test ends.
start_hog() {
    local hogged
    hogged=$("$vmtax" plan study.xml | tr -d '\n' | grep -oP 'on +CPUs +\K\d+' | head -n 1)
    taskset -c "$hogged" timeout 120 sh -c 'while :; do :; done' &
    hog=$!
    trap 'kill "$hog" 2>/dev/null || true' EXIT
}

test_a_disturbed_sample_is_taken_again_once() {
    write_workload slow "timeout 3 sh -c 'while :; do :; done' || echo value 1"
    write_workload brief 'echo value 1'
    write_study slow brief
    start_hog
    expect 0 "$vmtax" run study.xml --configuration a --rounds 1 --store store.db --format json
    has err "slow was disturbed, and is taken again: other work took"
    holds out '[.disturbed_samples[] | [.workload, .counts]] == [["slow", false], ["slow", true]]'
    holds out '[.disturbed_visits[] | [.attempt, .counts]] == [[1, true]]'
    holds out '[.results[].values[0].samples] == [1, 1] and .run.status == "complete"'
    has out "1 disturbed sample is in the figures. In round 1 of a, during slow, other work took"
    same "$(query store.db 'SELECT count(*) FROM visit')" 1
    same "$(query store.db "SELECT count(*) FROM execution WHERE workload = 'brief'")" 1
}

# The sandbox's /dev/shm lasts for the visit. The second sample is too short to be judged, so the
# test holds on a busy machine too.
test_the_second_sample_replaces_the_disturbed_one() {
    write_workload slow 'if mkdir /dev/shm/seen; then sleep 3; echo value 1; else echo value 2; fi'
    write_study slow
    start_hog
    expect 0 "$vmtax" run study.xml --configuration a --rounds 1 --store store.db --format json
    holds out '.results[0].values[0] | .mean == 2 and .samples == 1'
    holds out '.disturbed_visits == [] and [.disturbed_samples[].counts] == [false]'
    has out "1 disturbed sample was taken again, and left out of the figures."
    same "$(query store.db "SELECT status, json_extract(evidence, '\$.disturbance') IS NOT NULL
        FROM execution ORDER BY id" | xargs)" "void|1 ok|0"
    expect 0 "$vmtax" report --store store.db --format html
    has out "<dt>slow in a, round 1</dt><dd>other work took"
    expect 0 "$vmtax" report --store store.db --format csv
    has out ",1,superseded,"
    mv out samples.csv
    expect 0 "$vmtax" import samples.csv --store copy.db
    expect 0 "$vmtax" report --store copy.db --format json
    holds out '.results[0].values[0].mean == 2 and .run.status == "complete"'
}

test_no_sample_is_taken_again_at_smoke_size_or_after_the_budget() {
    write_workload slow 'sleep 6; echo value 1'
    write_study slow
    start_hog
    for option in --size=smoke --budget=5s; do
        expect 0 "$vmtax" run study.xml --configuration a --rounds 1 "$option" --store store.db --format json
        holds out '[.disturbed_samples[].counts] == [true]'
    done
}

test_a_workload_is_left_out_where_the_cpu_lacks_its_flag() {
    write_workload usual 'echo value 5' 'cpu-flag="sse2"'
    write_workload exotic 'exit 1' 'cpu-flag="no_such_flag"'
    write_study usual exotic
    expect 0 "$vmtax" run study.xml --store store.db --format json
    has out "exotic is left out where the CPU lacks the flag no_such_flag."
    holds out '[.results[].workload] == ["usual"] and .run.status == "complete"'
    same "$(query store.db 'SELECT count(*) FROM visit')" 10
    expect 3 "$vmtax" run study.xml --workload exotic --store store.db
}

test_null_runs_the_baseline_against_itself() {
    write_workload steady 'echo value 5000'
    write_study steady
    expect 0 "$vmtax" run study.xml --null --baseline b --store store.db --format json
    holds out '.run.study == "test-null" and [.configurations[].name] == ["b", "b-again"]'
    has out "every difference is this host's noise"
}

test_the_nightly_script_reports_checks_and_passes_the_status_on() {
    local nightly=("$top/configs/nightly/vmtax-nightly" "out put" study.xml --rounds 1)
    export VMTAX=$vmtax VMTAX_STORE="$PWD/a store.db"
    write_workload steady 'echo value 5'
    write_study steady
    for _ in {1..6}; do
        expect 0 "${nightly[@]}"
    done
    has out "No regression in 3 figures"
    has "out put/report.txt" "Run 6"
    query "$VMTAX_STORE" 'UPDATE value SET value = 10'
    expect 1 "${nightly[@]}"
    has "out put/check.xml" 'failures="2"'
    has "out put/check.md" "It began with run 7"
    expect 2 "${nightly[@]}" --workload absent
    prints_nothing ls "out put"
}

run_tests
