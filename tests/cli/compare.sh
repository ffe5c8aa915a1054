#!/bin/bash
# `vmtax compare`, and the spread of a single configuration, on samples from CSV and on stores.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

stores=$(cd "$(dirname "$0")/../fixtures/stores" && pwd)

# Usage: cell FILE CONFIGURATION WORKLOAD VALUE... A round for each value. These variables fill the
# other columns: host, day, microcode, version, emulated, class.
cell() {
    local file=$1 configuration=$2 workload=$3 round=0 value
    shift 3
    [[ -s $file ]] ||
        echo host,study,run,time,microcode,version,emulated,class,configuration,workload,round,unit,better,value >"$file"
    for value; do
        echo "${host:-lab1},l1tf,${file%.csv}${day:-},2026-01-${day:-28}T02:00:00Z,${microcode:-0xf0},${version:-1},${emulated:-false},${class:-service},$configuration,$workload,$((++round)),ns,lower,$value"
    done >>"$file"
}

# After the update, `on` takes a quarter longer, and `off` is as it was.
two_runs() {
    cell a.csv off web 100.1 99.8 100.3 99.9 100.0
    cell a.csv on web 200.4 199.7 200.1 199.5 200.2
    microcode=0xf4 cell b.csv off web 100.2 99.7 100.1 100.0 99.9 100.1 99.8
    microcode=0xf4 cell b.csv on web 250.1 249.2 250.9 250.3 249.6 250.0 250.2
}

test_each_configuration_is_compared_with_itself() {
    two_runs
    expect 0 "$vmtax" compare a.csv b.csv
    has out "microcode: 0xf0 to 0xf4"
    has out "on@b costs 20.0%"
    has out "drift between runs is not in the intervals"
    expect 0 "$vmtax" compare a.csv b.csv --format json
    holds out '[.configurations[] | .name, .baseline] == ["off@a", "off@a", "off@b", "off@a", "on@a", "on@a", "on@b", "on@a"]'
    holds out '[.results[0].values[].verdict] == ["baseline", "same", "baseline", "slower"]'
    holds out '[.summary[].verdict] == [.classes[].verdict] and .classes[3].verdict == "slower"'
    holds out '.changes == [{what: "microcode", a: "0xf0", b: "0xf4", configurations: []}]'
    holds out '.runs.a.id == "a" and .runs.b.id == "b"'
    expect 0 "$vmtax" compare b.csv a.csv --configuration on --format json
    holds out '[.summary[].verdict] == ["baseline", "faster"] and (.summary[1].ratio - 1.25 | fabs) < 0.001'
}

# The logarithms to base 2 are 0, 1, 2 and 1, 3, 5, 7, so the error is ln 2 * sqrt(1/3 + 5/3). With
# two degrees of freedom, Student's quantile of 0.98 is 0.96 / sqrt(2 * 0.98 * 0.02).
test_the_interval_is_unpaired() {
    cell a.csv one web 1000 2000 4000
    cell b.csv one web 2000 8000 32000 128000
    expect 0 "$vmtax" compare a.csv b.csv --format json
    holds out '.results[0].values[1] | (.ratio - 0.125 | fabs) < 1e-9 and
        ((.high / .ratio | log) - (2 | log) * (2 | sqrt) * 0.96 / (0.0392 | sqrt) | fabs) < 1e-6'
    holds out '.summary[1].low == .results[0].values[1].low'
}

test_a_mechanism_has_its_added_time() {
    class=mechanism cell a.csv one call 50.1 49.9 50.0 50.2 49.8
    class=mechanism cell b.csv one call 80.2 79.8 80.0
    expect 0 "$vmtax" compare a.csv b.csv --format json
    holds out '.mechanisms | length == 1 and .[0].low_ns < 30 and .[0].low_ns > 29 and .[0].high_ns > 30'
}

test_every_format_has_both_runs() {
    two_runs
    local format
    for format in text markdown html json csv benchstat pts; do
        expect 0 "$vmtax" compare a.csv b.csv --format $format
        sed -i 's/\\@/@/g' out
        has out on@a
        has out on@b
        has out 0xf4
    done
    expect 0 "$vmtax" compare a.csv b.csv -o both.csv
    expect 0 "$vmtax" report both.csv --format json
    holds out '[.[] | .baseline, .run.software.microcode] == ["off@a", "0xf0", "off@b", "0xf4"]'
    expect 2 "$vmtax" compare a.csv b.csv -o b.csv
}

test_what_only_one_run_has_is_named() {
    two_runs
    cell a.csv old web 1 2 3
    microcode=0xf4 cell b.csv on fresh 1 2 3
    cell a.csv on cache 10.1 10.2 10.0
    microcode=0xf4 version=2 cell b.csv on cache 20.2 20.4 20.0
    expect 0 "$vmtax" compare a.csv b.csv
    has out "Configurations that only run a has are left out: old."
    has out "Workloads that only run b has are left out: fresh."
    has out "version of cache: 1 to 2"
    has out "50.0% on cache"
    expect 2 "$vmtax" compare a.csv b.csv --configuration old
    has err "they share 'off', 'on'"
    expect 2 "$vmtax" compare a.csv b.csv --workload fresh
}

test_runs_with_nothing_in_common_are_refused() {
    two_runs
    cell c.csv other web 1 2
    expect 2 "$vmtax" compare a.csv c.csv
    has err "the first has 'off', 'on', and the second 'other'"
    cell d.csv on other 1 2
    expect 2 "$vmtax" compare a.csv d.csv
    has err "no workload in common"
    expect 2 "$vmtax" compare a.csv gone.csv --store none.db
    has err "there is no file gone.csv"
    expect 2 "$vmtax" compare a.csv
    host=lab2 day=29 cell a.csv on web 1 2
    expect 2 "$vmtax" compare a.csv b.csv
    has err "2 runs of different hosts or studies"
}

test_single_configurations_are_paired_whatever_their_names() {
    cell a.csv before web 100
    cell b.csv after web 125 125.1 124.9
    expect 0 "$vmtax" compare a.csv b.csv
    has out "after@b unclear (one round: costs 20.0%)"
}

test_emulation_and_a_repeated_run_are_told() {
    cell a.csv on web 100 101 102
    emulated=true cell b.csv on web 900 910 920
    expect 0 "$vmtax" compare a.csv b.csv
    has out "Run b is emulated"
    expect 0 "$vmtax" compare a.csv b.csv --format json
    holds out '[.configurations[].emulated] == [false, true] and .run.emulated'
    expect 0 "$vmtax" compare a.csv a.csv
    has out "Both are the same run"
}

test_a_history_widens_the_intervals() {
    local level day=10
    for level in 100 104 97 103 98 105 96 100 104; do
        day=$((day + 1))
        cell nights.csv on web "$level.1" "$level.3" "$level.2" "$level.0" "$level.4"
    done
    expect 0 "$vmtax" import nights.csv --store s.db
    expect 0 "$vmtax" compare 1 2 --store s.db --format json
    holds out '.results[0].values[1] | .verdict == "slower" and .nights == 0'
    expect 0 "$vmtax" compare 8 9 --store s.db --format json
    holds out '.results[0].values[1] | .verdict == "unclear" and .nights == 7 and .high > 1.05'
    holds out '.summary[1].verdict == "unclear"'
    day=28 cell new.csv on web 96.1 96.3 96.2
    expect 0 "$vmtax" compare nights.csv new.csv
    has out "a: Imported run (nights19)"
    has out "allow for the spread between nights, from a history of 8 runs"
}

# Usage: other_store SQL. Makes a.db, and b.db with another run that the statements change.
other_store() {
    cp "$stores/format-1.db" a.db && cp a.db b.db && chmod u+w b.db
    sqlite3 b.db "UPDATE run SET uuid = '0' || substr(uuid, 2); $1"
}

test_what_the_visits_verified_is_among_the_changes() {
    other_store "
        UPDATE run SET software = json_set(software, '$.kernel', '6.12.1', '$.qemu', '99.0'),
            resolved_study = json_set(resolved_study, '$.host_as_found.cpu_model', 'EPYC');
        UPDATE visit SET state = json_set(state, '$.host.kernel', '6.12.1', '$.host.cpu_model', 'EPYC',
            '$.host.cpu_flags[#]', 'md_clear', '$.host.vulnerabilities.srbds', 'Mitigation: Microcode');
        UPDATE visit SET state = json_set(state, '$.pinning.vcpus', 64) WHERE configuration = 'full'"
    expect 0 "$vmtax" compare a.db b.db
    has out "kernel: 6.1.0-59-cloud-amd64 to 6.12.1"
    has out "to 99.0"
    has out "to 'EPYC'"
    has out "'Vulnerable: No microcode' to 'Mitigation: Microcode'"
    has out "none to md_clear"
    has out "vCPUs, in full: 2 to 64"
    has out "These figures are emulated"
    lacks out "host kernel"
}

test_a_workload_that_did_other_work_has_no_ratio() {
    other_store "UPDATE execution SET definition_hash = 'other'"
    expect 2 "$vmtax" compare a.db b.db
    has err "such as 'vm-exit', has another definition or size"

    cell a.csv on web 100 101 && cell a.csv on cache 10 11
    cell b.csv on web 100 101 && cell b.csv on cache 90 91
    expect 0 "$vmtax" import a.csv b.csv --store s.db
    sqlite3 s.db "UPDATE execution SET definition_hash = iif(workload = 'web', 'same',
        'size' || (SELECT run_id FROM visit WHERE id = visit_id))"
    expect 0 "$vmtax" compare 1 2 --store s.db
    has out "definition of cache: size1 to size2"
    has out "left out, since they did other work: cache."
    has out "from 1 result"
}

test_a_resumed_round_of_one_run_does_not_hide_the_others() {
    other_store "UPDATE visit SET segment = segment + 1"
    expect 0 "$vmtax" compare a.db b.db --format json
    holds out '[.results[0].values[].ratio] == [1, 1, 1, 1, 1, 1, 1, 1]'
}

test_a_single_configuration_shows_its_spread() {
    cell a.csv one web 98 100 102
    expect 0 "$vmtax" report a.csv
    has out "one 100.0 +-5.6% 2.0% 98.00-102.0 3"
    expect 0 "$vmtax" report a.csv --format markdown
    has out "| 100.0 | +-5.6% | 2.0% | 98.00-102.0 | 3 |"
    expect 0 "$vmtax" report a.csv --format html
    has out "std dev 2.0%, range 98.00-102.0, 95% interval +-5.6%"
}

run_tests
