#!/bin/bash
# The command line, where no guest is needed.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

test_every_command_has_help_with_examples() {
    expect 0 "$vmtax" --help
    mapfile -t commands < <(sed -n 's/^  \([a-z]*\)  .*/\1/p' out)
    ((${#commands[@]} >= 8))
    for command in "${commands[@]}"; do
        expect 0 "$vmtax" "$command" --help
        has out "Examples:"
        has out "vmtax $command"
    done
}

test_the_manual_has_every_option() {
    expect 0 "$vmtax" --help
    mapfile -t commands < <(sed -n 's/^  \([a-z]*\)  .*/\1/p' out)
    for command in "${commands[@]}"; do
        has "$top/docs/commands.md" "vmtax $command"
        while read -r option; do
            has "$top/docs/commands.md" "$option"
        done < <("$vmtax" "$command" --help | grep -oE -- '--[a-z-]+')
    done
}

test_misspellings_get_the_nearest_name() {
    expect 2 "$vmtax" reprot
    has err "did you mean 'report'?"
    expect 2 "$vmtax" plan quick --ruonds 3
    has err "did you mean --rounds?"
    expect 2 "$vmtax" plan lt1f
    has err "did you mean 'l1tf'?"
    expect 2 "$vmtax" show rediss
    has err "did you mean 'redis'?"
    expect 2 "$vmtax" list run
    has err "did you mean 'runs'?"
}

test_bad_values_get_one_line_and_make_nothing() {
    while read -r -a words; do
        expect 2 "$vmtax" run quick --store store.db "${words[@]}"
        same "$(wc -l <err)" 1
        same "$(wc -c <out)" 0
        [[ ! -e store.db ]]
    done <<END
--rounds 0
--rounds 2.5
--rounds=
--precision 0
--precision nan
--precision 2,5
--budget soon
--seed -1
--size tiny
--format pdf
--baseline nobody
--configuration nobody
--workload nothing
--connect test:///default
--output missing/report.txt
--output store.db
--output .
surplus
END
}

test_a_shown_study_can_be_planned() {
    expect 0 "$vmtax" show quick -o mine.xml
    expect 0 "$vmtax" plan mine.xml --seed 7 --rounds 3
    has out "pti-off (baseline)"
    has out "Host changes none"
    same "$(grep -c '^  round' out)" 3
    mv out first
    expect 0 "$vmtax" plan mine.xml --seed 7 --rounds 3
    cmp first out
}

test_a_mistake_in_a_study_names_its_line() {
    "$vmtax" show quick | sed 's/guest-parameters="pti=on"/flush="allways"/' >mine.xml
    expect 2 "$vmtax" plan mine.xml
    has err "mine.xml:$(grep -n allways mine.xml | cut -d: -f1)"
    has err "did you mean 'always'?"
}

test_a_plan_refuses_a_mistyped_parameter_and_marks_an_unverifiable_one() {
    "$vmtax" show quick | sed 's/pti=on/mitigations=of/' >mine.xml
    expect 2 "$vmtax" plan mine.xml
    has err "mine.xml:$(grep -n mitigations=of mine.xml | cut -d: -f1)"
    has err "did you mean 'off'?"
    sed -i 's/mitigations=of/idle=poll transparent_hugepage=never made.up=1/' mine.xml
    expect 0 "$vmtax" plan mine.xml
    has out "The guest's idle=poll is not verified"
    expect 0 "$vmtax" plan mine.xml --format json
    holds out '[.warnings[] | capture("s (?<word>\\S+) is not verified").word] == ["idle=poll", "made.up=1"]'
}

test_lists() {
    expect 0 "$vmtax" list studies
    has out "l1tf What"
    expect 0 "$vmtax" list workloads
    for name in vm-exit syscall hackbench sysbench redis fio; do
        grep -q "^$name" out
    done
}

test_a_missing_store_is_not_made_by_reading() {
    expect 2 "$vmtax" report --store none.db
    has err "there are no runs in none.db"
    expect 0 "$vmtax" list runs --store none.db
    [[ ! -e none.db ]]
}

test_a_full_output_is_an_error() {
    # shellcheck disable=SC2016
    expect 3 sh -c '"$0" list workloads >/dev/full' "$vmtax"
    has err "cannot write to standard output"
}

test_workloads_are_listed_by_class_with_their_durations_at_a_size() {
    "$vmtax" list workloads --format json | jq -r '.[] | "\(.class) \(.name)"' | sort >wanted
    expect 0 "$vmtax" list workloads
    awk '$1 == "Class" { class = $2; next } !NF { class = "" } class { print class, $1 }' out |
        tr -d : | sort | diff - wanted
    prints_nothing uniq -d <(grep ^Class out | sort)
    has wanted "mechanism vm-exit"

    local size
    for size in smoke full; do
        "$vmtax" list workloads --workload sqlite-1 --size $size --format json >$size.json
    done
    holds full.json ".[0].typical_seconds > $(jq '.[0].typical_seconds' smoke.json)"
    expect 0 "$vmtax" list workloads --workload sqlite-1 --size smoke
    has out "sqlite-1 $(jq '.[0].typical_seconds' smoke.json) s "
    has out "at size smoke"
}

run_tests
