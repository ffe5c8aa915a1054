#!/bin/bash
# The built-in workloads against the 169 results of the four reference studies.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

results=$top/docs/reference-results.tsv

test_the_page_is_what_the_workloads_generate() {
    "$top/scripts/document-workloads.sh" "$vmtax" >generated.md
    diff "$top/docs/workloads.md" generated.md || fail "run 'make docs'"
}

test_every_result_is_mapped() {
    same "$(tail -n +2 "$results" | cut -f 1 | uniq -c | xargs)" "52 l1tf 32 meltdown 34 mds 51 taa"
    sed -n '/^## The 52 results/,$p' "$top/docs/workloads.md" | grep -E '^\| ' |
        awk -F ' *[|] *' '$2 != "Result" { print $(NF - 1) }' | sort | uniq -c >kinds
    same "$(xargs <kinds)" "37 re-implementation 108 same program 24 stand-in"
}

test_every_reference_is_to_a_real_result() {
    "$vmtax" list workloads --format json |
        jq -r '.[].references[] | "\(.study)\t\(.result)"' | sort -u >named
    [[ -s named ]]
    cut -f 1,2 "$results" | sort -u >known
    prints_nothing comm -23 named known
}

test_no_stand_in_has_the_originals_name() {
    "$vmtax" list workloads --format json | jq -r '.[] | select(.origin == "stand-in").name' >names
    (($(wc -l <names) >= 13))
    prints_nothing sed -nE '/compile-?bench|^ior|memtier|ttsiod|scimark|pybench|phpbench|bork|npb|^nas|dacapo|renaissance|svt|octave-benchmark/Ip' names
}

test_each_group_can_be_a_study() {
    for group in l1tf meltdown mds taa; do
        echo "<study><configuration name='a'/><workload reference='$group'/></study>" >"$group.xml"
        expect 0 "$vmtax" plan "$group.xml"
        has out "Workloads $("$vmtax" list workloads --format json |
            jq --arg group "$group" 'map(select(.systems[0] == "linux" and
                any(.references[]; .study == $group))) | length') at size"
    done
}

definition_of() {
    "$vmtax" list workloads --workload "$1" --format json | jq -r '.[0].hash[:8]'
}

# The agent's code is no part of a definition, so a change there needs one in the workload's file too.
test_only_a_changed_workload_has_another_definition_than_in_the_release() {
    same "$(definition_of sysbench-cpu)" b8022dc5
    [[ $(definition_of ebizzy) != 5bb100e9 && $(definition_of barrier-phases) != 876f27f0 ]]
}

run_tests
