#!/bin/bash
# What a report leads with, on samples that come from CSV.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# Usage: cell CONFIGURATION WORKLOAD VALUE... A value for each round; '-' is a failure.
cell() {
    local round=0 value
    [[ -s samples.csv ]] || echo configuration,workload,round,better,value,status >samples.csv
    for value in "${@:3}"; do
        if [[ $value == - ]]; then
            echo "$1,$2,$((++round)),higher,,failed"
        else
            echo "$1,$2,$((++round)),higher,$value,ok"
        fi
    done >>samples.csv
}

test_a_failure_in_one_configuration_leaves_the_headline_of_another() {
    cell base cpu 100.1 100.2 100.3 && cell base io 200.2 200.4 200.6
    cell mit cpu 100.1 100.2 100.3 && cell mit io 50.05 50.1 50.15
    cell full cpu 90.09 90.18 90.27 && cell full io - - -
    expect 0 "$vmtax" report samples.csv
    has out "mit costs 50.0%"
    has out "over all 2 results; over the 1 that every configuration has: costs 0.0%"
    has out "full costs 10.0%"
    for format in markdown html; do
        expect 0 "$vmtax" report samples.csv --format $format
        has out "costs 50.0%"
        has out "over the 1 that every configuration has"
    done
    expect 0 "$vmtax" report samples.csv --format json
    holds out '.summary[1] | .ratio == 1 and .results == 1 and .verdict == "same" and
        .headline.ratio == 0.5 and .headline.results == 2 and .headline.verdict == "slower"'
}

test_rows_without_a_round_count_among_rows_with_one() {
    cell base redis 100 100 && cell mit redis 100 100
    printf '%s\n' mit,redis,,higher,{40,60},ok >>samples.csv
    expect 0 "$vmtax" report samples.csv --format json
    holds out '.results[0].values[1] | .ratio == 0.75 and .low == null'
    holds out '.summary[1].ratio == 0.75 and (.warnings[0] | test("without rounds"))'
}

test_an_unclear_result_leads_with_that_word() {
    cell base redis 100.5 100.5 && cell mit redis 70.5 90.5
    expect 0 "$vmtax" report samples.csv
    has out "mit unclear (5.8 times as fast to 9.2 times as long)"
    expect 0 "$vmtax" report samples.csv --format html
    has out "<b>unclear</b>"
    lacks out "<b>costs"
}

test_a_large_loss_is_a_factor() {
    cell base redis 4000.1 4100.1 3900.1 && cell mit redis 100.1 101.1 99.1
    expect 0 "$vmtax" report samples.csv
    has out "mit 40 times as long (38 to 42) slower"
    expect 0 "$vmtax" report samples.csv --baseline mit
    has out "base 40 times as fast (38 to 42) faster"
}

test_an_interval_with_an_exponent_can_be_read() {
    cell base redis 100.5 100.5 && cell mit redis 7.5 30.5
    expect 0 "$vmtax" report samples.csv
    has out "0.150 2e-06 to 10454 unclear"
}

test_the_format_follows_the_extension_unless_it_is_given() {
    cell base redis 100 && cell mit redis 90
    for pair in html:html HTM:html md:markdown json:json csv:csv xml:pts txt:text log:text; do
        "$vmtax" report samples.csv -o "report.${pair%:*}"
        "$vmtax" report samples.csv --format "${pair#*:}" | cmp - "report.${pair%:*}"
    done
    for pair in md:markdown json:json xml:junit csv:text; do
        "$vmtax" check samples.csv -o "check.${pair%:*}"
        "$vmtax" check samples.csv --format "${pair#*:}" | cmp - "check.${pair%:*}"
    done
    "$vmtax" report samples.csv --format text -o report.json
    cmp report.json report.txt
}

run_tests
