#!/bin/bash
# The answer by class of work, and the metrics that stay out of it, on samples from CSV.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# Usage: cell CONFIGURATION WORKLOAD CLASS LEVEL. Five rounds of times that scatter by 0.2%.
cell() {
    [[ -s samples.csv ]] || echo configuration,workload,class,round,unit,better,value >samples.csv
    local lines
    lines=$(wc -l <samples.csv)
    awk -v start="$1,$2,$3" -v level="$4" -v shift="$lines" 'BEGIN {
        for (round = 1; round <= 5; round++)
            printf "%s,%d,ns,lower,%.4f\n", start, round, level * (1 + 0.001 * ((round + shift / 5) % 5 - 2.2)) }' >>samples.csv
}

# Usage: pair WORKLOAD CLASS BASELINE_LEVEL OTHER_LEVEL
pair() {
    cell base "$1" "$2" "$3" && cell mit "$1" "$2" "$4"
}

mixed_run() {
    pair wide parallel 100 200 && pair broad parallel 100 125 && pair web service 100 110
    pair calls mechanism 50 1250 && pair sums control 3 3
}

test_a_mechanism_does_not_set_the_overall_figure() {
    for n in {1..21}; do pair "w$n" serial 100 100; done
    pair vm-exit mechanism 40 1000
    expect 0 "$vmtax" report samples.csv
    has out "without mechanisms, as the geometric mean of 21 results"
    has out "mit costs 0.0%"
    has out "+960.0 ns ("
    has out "on vm-exit, 25 times slower"
    lacks out "hit hardest"
    expect 0 "$vmtax" report samples.csv --format json
    holds out '.summary[1] | .results == 21 and .verdict == "same"'
    holds out '.mechanisms[0] | .low_ns < 960 and .high_ns > 960 and .high_ns - .low_ns < 10'
    holds out '.left_out == [] and [.results[] | select(.in_summary | not).class] == ["mechanism"]'

    expect 0 "$vmtax" report samples.csv --workload vm-exit
    has out "mit 25 times as long"
    cut -d , -f 1,2,4- samples.csv >classless.csv
    expect 0 "$vmtax" report classless.csv
    has out "mit costs 13.6%"
    lacks out class
}

test_a_class_is_the_summary_of_its_workloads() {
    mixed_run
    cell third wide parallel 150
    "$vmtax" report samples.csv --workload wide --workload broad --format json | jq .summary >wanted
    expect 0 "$vmtax" report samples.csv --format json
    jq '[.classes[] | select(.class == "parallel") | del(.class)]' out | diff wanted -
    holds out '[.classes[] | select(.configuration == "mit") | [.class, (.headline.ratio * 100 | round), .verdict]] ==
        [["parallel", 63, "slower"], ["service", 91, "slower"], ["mechanism", 4, "slower"], ["control", 100, "same"]]'
    expect 0 "$vmtax" report samples.csv
    has out "third parallel 0.667"
    has out "slower 1 of 2"
}

test_every_format_leads_with_the_classes() {
    mixed_run
    local format class
    for format in text markdown html benchstat pts; do
        expect 0 "$vmtax" report samples.csv --format $format
        sed -E '/Overall performance|^host:|<Result>/,$d' out >lead
        for class in parallel service mechanism control; do has lead $class; done
        has lead "36.8% slower"
        has lead "0.500-0.800"
        has lead "+1200 ns ("
    done
    expect 0 "$vmtax" report samples.csv
    has out "hit hardest: 50.0% on wide then 20.0% on broad then 9.1% on web"

    for host in one two; do sed "1s/^/host,/; 2,\$s/^/$host,/" samples.csv >$host.csv; done
    expect 0 "$vmtax" report one.csv two.csv
    sed '/^Imported run/,$d' out >lead
    has lead "parallel costs 36.8%"
    expect 0 "$vmtax" report one.csv two.csv --format markdown
    has out "| two: parallel | costs 36.8%"
}

test_classes_come_back_through_every_export_and_store() {
    mixed_run
    local figures='[.classes[] | [.class, .configuration, (.ratio * 100 | round), .results]]'
    "$vmtax" report samples.csv --format json | jq -c "$figures" >wanted
    has wanted '["parallel","mit",63,2]'
    "$vmtax" report samples.csv -o export.csv
    "$vmtax" report samples.csv -o export.xml
    "$vmtax" import samples.csv --store first.db
    "$vmtax" import first.db --store second.db
    { head -n 1 samples.csv && grep -E ',(wide|web),' samples.csv; } >part1.csv
    grep -vE ',(wide|web),' samples.csv >part2.csv
    for source in export.csv export.xml first.db second.db "part1.csv part2.csv"; do
        # shellcheck disable=SC2086 # the last is two files
        "$vmtax" report $source --format json | jq -c "$figures" | diff wanted -
    done
}

test_classes_can_be_added_to_an_imported_run() {
    mixed_run
    sed '1s/^/run,/; 2,$s/^/monday,/' samples.csv >named.csv
    cut -d , -f 1-3,5- named.csv >classless.csv
    "$vmtax" import classless.csv named.csv classless.csv --store store.db
    expect 0 "$vmtax" report --store store.db --format json
    holds out '.run.number == 1 and (.classes | length) == 8 and .results[0].values[0].samples == 5'
}

test_a_class_that_is_unknown_or_contradicted_is_named() {
    pair web Service 100 110 && pair disk gold 100 110
    expect 0 "$vmtax" report samples.csv --format json
    holds out '[.results[].class] == ["service", null] and (.warnings[0] | test("does not know"))'
    cell third web network 100
    expect 2 "$vmtax" report samples.csv
    has err "samples.csv:22: class cannot be 'network'; an earlier row of web has 'service'"
}

test_an_older_run_gets_the_classes_of_its_built_in_workloads() {
    cp "$top/tests/fixtures/stores/format-1.db" store.db
    expect 0 "$vmtax" report store.db --format json
    holds out '.results[0].class == "mechanism" and (.mechanisms[1].added_ns | round) == 44701'
    "$vmtax" report store.db --format csv | cut -d , -f 1-26 >released.csv
    expect 0 "$vmtax" report released.csv --format json
    holds out '.results[0].class == "mechanism"'

    sqlite3 store.db "UPDATE run SET resolved_study = replace(resolved_study, 'name=\\\"vm-exit', 'file=\\\"vm-exit.xml')"
    expect 0 "$vmtax" report store.db --format json
    holds out '.results[0].class == null and .classes == []'
    "$vmtax" report store.db -o own.csv
    expect 0 "$vmtax" report own.csv --format json
    holds out '.classes == []'
}

test_a_control_that_moved_is_a_warning() {
    pair web service 100 100 && pair sums control 3 3.04
    expect 0 "$vmtax" report samples.csv
    has out "1.3% slower"
    lacks out "control moved"
    cell full sums control 3.1
    expect 0 "$vmtax" report samples.csv
    has out "Warning: A control moved, which no setting should cause: sums is 3.2% slower in full."
    sed '1s/^/place,/; /^full/s/^/host,/; /^\(base\|mit\)/s/^/guest,/' samples.csv >places.csv
    expect 0 "$vmtax" report places.csv
    lacks out "control moved"
}

test_a_mitigation_without_its_workload_is_not_exercised() {
    for name in base no-gds no-pti; do
        cell $name syscall mechanism 50 && cell $name openssl parallel 9
    done
    for format in text markdown html benchstat pts json; do
        expect 0 "$vmtax" report samples.csv --format $format
        has out "not exercised"
    done
    holds out '[.not_exercised[] | [.configuration, .mitigation, .needs]] == [["no-gds", "gds", "gather"]]'
    holds out '[.summary[].verdict] == ["baseline", "unclear", "same"] and .summary[1].not_exercised'
    expect 0 "$vmtax" report samples.csv --configuration no-gds
    sed '/^syscall (/,$d' out | grep -v ' on syscall' >lead
    has lead "no-gds not exercised not exercised: the gather data sampling mitigation; the workload gather would"
    lacks lead within
    lacks lead costs

    for name in base no-gds; do cell $name gather mechanism 7; done
    expect 0 "$vmtax" report samples.csv
    lacks out "not exercised"
}

# Usage: web RUN CONFIGURATION P99 ERRORS... Rounds of a rate, and of two metrics beside it.
web() {
    local round=0 errors
    [[ -s samples.csv ]] ||
        echo run,configuration,workload,class,round,metric,better,value,in_summary,may_be_zero >samples.csv
    for errors in "${@:4}"; do
        echo "$1,$2,web,service,$((++round)),rate,higher,100.$round,,"
        echo "$1,$2,web,service,$round,p99,lower,$3.0$round,false,"
        echo "$1,$2,web,service,$round,errors,lower,$errors,,true"
    done >>samples.csv
}

test_metrics_that_are_aside_are_compared_in_their_rows_alone() {
    web a base 2 0 0 0 0 0 && web a calm 2 0 0 0 0 0 && web a mit 4 8 12 10 9 11
    "$vmtax" import samples.csv --store first.db
    "$vmtax" import first.db --store second.db
    "$vmtax" report second.db -o export.csv
    for source in samples.csv second.db export.csv; do
        expect 0 "$vmtax" report $source --format json
        holds out '[.summary[2], .classes[2]] | all(.ratio == 1 and .results == 1)'
        holds out '.results[1] | (.in_summary | not) and .values[2].verdict == "slower"'
        holds out '.results[2].values | [.[].mean] == [0, 0, 10] and [.[].rounds] == [5, 5, 5] and
            [.[].verdict] == ["baseline", "same", "slower"] and .[2].ratio == null'
        # Student's t at 0.98 with 4 degrees of freedom is 2.9985, and the standard error 0.7071.
        holds out '.results[2].values[2].difference | .mean == 10 and (.low * 100 | round) == 788'
        holds out '.left_out == [] and .warnings == []'
    done
    for format in text markdown html; do
        expect 0 "$vmtax" report samples.csv --format $format
        has out "+10.00 (+7.880 to +12.12)"
        has out worse
        lacks out "ardest"
    done
    "$vmtax" report samples.csv -o export.xml
    expect 0 "$vmtax" report export.xml --format json
    holds out '[.results[2].values[].mean] == [0, 0, 10] and .failures == [] and .summary[2].results == 1'
}

test_a_zero_needs_its_column_and_no_summary() {
    printf '%s\n' configuration,workload,value a,web,0 >zero.csv
    expect 2 "$vmtax" report zero.csv
    has err "or true in a column may_be_zero"
    printf '%s\n' configuration,workload,value,may_be_zero a,web,-1,true >zero.csv
    expect 2 "$vmtax" report zero.csv
    has err "expected 0 or more"
    printf '%s\n' configuration,workload,value,may_be_zero,in_summary a,web,0,true,true >zero.csv
    expect 2 "$vmtax" report zero.csv
    has err "zero.csv:2: in_summary cannot be 'true'"
    printf '%s\n' configuration,workload,value,may_be_zero a,web,0,yes b,web,3,yes >zero.csv
    expect 0 "$vmtax" report zero.csv
    has out "every result is kept out of the summaries"
    has out "difference: +3.000"
}

test_the_gate_watches_what_is_aside() {
    for night in {1..10}; do web "n$night" base 2 0 0 && web "n$night" mit 2 0 0; done
    expect 0 "$vmtax" check samples.csv --format json
    holds out '[.figures[] | select(.metric == "errors") | [.kind, .verdict, .latest]] ==
        [["value", "steady", 0], ["value", "steady", 0]]'
    web n11 base 2 0 0 && web n11 mit 3 5 7
    expect 1 "$vmtax" check samples.csv
    has out "regression: web: errors in mit worse: 6.000, where 0 is normal It began with"
    has out "regression: web: p99 in mit"
    expect 0 "$vmtax" report samples.csv --format html
    has out 'aria-label="from 0 to 6.000 in 11 runs"'
    web n12 base 2 0 0 && web n12 mit 2 0 0
    expect 0 "$vmtax" check samples.csv
}

test_a_metric_that_becomes_able_to_be_zero_keeps_its_history() {
    for night in {1..10}; do web "n$night" base 2 4 4 && web "n$night" mit 2 4 4; done
    sed -i 's/,,true$/,,/' samples.csv
    web n11 base 2 4 4 && web n11 mit 2 0 0
    expect 0 "$vmtax" check samples.csv --format json
    holds out '.vanished == [] and [.figures[] | select(.metric == "errors").verdict] == ["steady", "improved"]'
}

test_the_history_has_no_step_where_classes_begin() {
    pair web service 100 125 && pair calls mechanism 50 1250
    for night in {1..8}; do
        sed "1s/^/run,/; 2,\$s/^/n$night,/" samples.csv >night.csv
        if ((night < 8)); then sed -Ei 's/service|mechanism//' night.csv; fi
        "$vmtax" import night.csv --store store.db
    done
    expect 0 "$vmtax" check --store store.db
    has out "No regression in 6 figures."
    expect 0 "$vmtax" report --store store.db --format html
    sed -n '/class="card overall"/,/<\/figure>/p' out >chart
    has chart 'aria-label="from 0.800 to 0.800 in 8 runs"'
}

run_tests
