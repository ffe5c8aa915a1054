#!/bin/bash
# The nightly gate, on nights that come from CSV.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# Usage: rows NIGHT OFF ON [KERNEL [VERSION [HOST]]]. Nights wobble by 1%, both configurations alike.
rows() {
    awk -v night="$1" -v off="$2" -v on="$3" -v rest="${4:-6.1},${5:-1.0},${6:-lab1}" 'BEGIN {
        print "study,run,time,configuration,round,workload,better,value,kernel,version,host"
        start = sprintf("l1tf,n%d,2026-%02d-%02d", night, 1 + int(night / 28), 1 + night % 28)
        wobble = 1 + (night % 2 ? 0.01 : -0.01)
        print start ",off,1," ENVIRON["WORKLOAD"] ",higher," off * wobble "," rest
        print start ",on,1," ENVIRON["WORKLOAD"] ",higher," on * wobble "," rest }'
}
export WORKLOAD=redis

# Usage: night STATUS VERDICTS ROWS_ARGUMENT... The verdicts are of off, on and the cost.
night() {
    rows "${@:3}" >night.csv
    "$vmtax" import night.csv --store store.db &>/dev/null
    expect "$1" "$vmtax" check --store store.db --format json
    same "$(jq -r '.figures[].verdict' out | xargs)" "$2"
}

make_history() {
    for n in {1..30}; do rows "$n" 100 90; done >history.csv
    "$vmtax" import history.csv --store store.db &>/dev/null
}

test_a_regression_fails_until_it_is_accepted() {
    make_history
    night 0 "steady steady steady" 31 100 90
    night 1 "steady regression regression" 32 100 80 6.2
    for n in {33..36}; do
        night 1 "steady regression regression" "$n" 100 80 6.2
    done
    expect 1 "$vmtax" check --store store.db
    has out "It began with run 32 (n32, 2026-02-05T00:00:00Z), which changed kernel from 6.1 to 6.2."
    expect 0 "$vmtax" check n31 --store store.db
    expect 0 "$vmtax" check --store store.db --accept
    expect 0 "$vmtax" check --store store.db
    night 0 "steady steady steady" 37 100 80 6.2
    night 1 "steady regression regression" 38 100 70 6.2
    holds out '.figures[1].began.number == 38 and .figures[1].began.changes == []'
}

test_a_repair_passes_by_itself() {
    make_history
    night 1 "regression regression steady" 31 80 72
    night 0 "steady steady steady" 32 100 90
}

test_weak_evidence_waits_for_the_next_night() {
    make_history
    night 0 "suspect suspect steady" 31 96 86.4
    holds out '.verdict == "suspect"'
    cp store.db suspect.db
    night 0 "steady steady steady" 32 100 90
    cp suspect.db store.db
    night 1 "regression regression steady" 32 98 88.2
    holds out '.figures[0].began.number == 31'
}

test_a_lasting_improvement_is_said_and_then_guarded() {
    make_history
    for n in 31 32 33; do
        night 0 "improved improved steady" "$n" 120 108
    done
    night 0 "steady steady steady" 34 120 108
    night 1 "regression regression steady" 35 100 90
}

test_another_host_has_no_history() {
    make_history
    night 0 "new new new" 32 50 40 6.1 1.0 lab2
    has out "The history is too short"
}

test_a_cost_keeps_its_history_across_versions_and_a_value_shows_its_old_level() {
    make_history
    night 0 "new new steady" 31 50 45 6.1 2.0
    holds out '.figures[0].former | (.normal | round) == 100 and .version == "1.0"'
    expect 0 "$vmtax" check --store store.db
    has out "new: redis in off 50.50, where 99.99 was normal with version 1.0"
    night 1 "new new regression" 32 50 25 6.2 2.1
    holds out '.figures[2] | .moved == "on" and
        .began.changes == ["kernel from 6.1 to 6.2", "redis from version 2.0 to 2.1"]'
}

# The baseline is the protected configuration here, as in the study `mitigations`.
test_a_cost_regresses_when_its_gap_widens() {
    for n in {1..30}; do rows "$n" 90 100; done >history.csv
    "$vmtax" import history.csv --store store.db &>/dev/null
    cp store.db before.db
    night 0 "improved steady improved" 31 99 100
    holds out '.figures[2] | .moved == "off" and (.change - 1.1 | fabs) < 0.001'
    cp before.db store.db
    night 1 "steady improved regression" 31 90 115
    holds out '.figures[2] | .moved == "on" and .change < 1'
    expect 1 "$vmtax" check --store store.db
    has out "The gap has widened since: on gained 17.3%, while off gained 2.0%."
}

# Usage: nights_of VALUE... One figure, which wobbles by 0.1%.
nights_of() {
    echo run,configuration,workload,better,value
    printf '%s\n' "$@" | awk '{ print "n" NR ",on,redis,higher," $1 * (1 + NR % 3 / 1000) }'
}

# Usage: repeated COUNT VALUE
repeated() {
    seq "$1" | sed "s/.*/$2/"
}

# shellcheck disable=SC2046 # lists of values
test_neither_a_wild_early_night_nor_an_early_step_blinds_a_figure() {
    nights_of 1000 300 $(repeated 28 1000) $(repeated 10 800) >nights.csv
    expect 1 "$vmtax" check nights.csv --format json
    holds out '.figures[0] | .spread == 0.002 and .began.id == "n31" and (.normal | round) == 1001'
    nights_of 1000 1000 1000 $(repeated 37 700) >nights.csv
    expect 1 "$vmtax" check nights.csv --format json
    holds out '.figures[0] | .spread == 0.002 and .drifted and (.normal | round) == 1001'
}

# shellcheck disable=SC2046
test_a_figure_with_two_modes_is_learnt() {
    nights_of $(repeated 6 1000) $(repeated 6 "900 1000 1000") 900 >nights.csv
    expect 0 "$vmtax" check nights.csv --format json
    holds out '.verdict == "steady" and .figures[0].spread > 0.04'
}

test_accepting_holds_for_a_figure_that_is_still_new() {
    for n in {1..4}; do rows "$n" 100 90; done >history.csv
    "$vmtax" import history.csv --store store.db &>/dev/null
    night 0 "new new new" 5 80 72
    expect 0 "$vmtax" check --store store.db --accept
    for n in {6..24}; do rows "$n" 80 72; done >later.csv
    "$vmtax" import later.csv --store store.db &>/dev/null
    night 0 "steady steady steady" 25 80 72
}

test_accepting_a_run_forgives_no_figure_that_it_lacks() {
    make_history
    night 1 "regression regression steady" 31 70 63
    WORKLOAD=nginx night 3 "new new new" 32 100 90
    expect 0 "$vmtax" check --store store.db --accept
    night 3 "regression regression steady" 33 70 63
}

test_a_gap_that_only_changes_its_side_is_steady() {
    make_history
    for n in {31..36}; do
        rows "$n" 90 100 >night.csv
        "$vmtax" import night.csv --store store.db &>/dev/null
        expect 1 "$vmtax" check --store store.db --format json
        holds out '.figures[2].verdict == "steady"'
    done
}

test_a_drift_fails_until_it_is_accepted_and_is_then_guarded_anew() {
    local level='100 * 0.997 ^ (n > 30 ? n - 30 : 0)'
    for n in {1..70}; do
        value=$(awk -v n="$n" "BEGIN { print ($level) * (1 + (n * 7 % 5 - 2) / 100) }")
        rows "$n" "$value" "$value"
    done >history.csv
    "$vmtax" import history.csv --store store.db &>/dev/null
    night 1 "regression regression steady" 71 88.5 88.5
    holds out '.figures[0] | .drifted and (.normal | round) == 100'
    expect 0 "$vmtax" check --store store.db --accept
    for n in {72..80}; do
        night 0 "steady steady steady" "$n" 88.5 88.5
    done
    night 1 "regression regression steady" 81 70 70
}

test_a_figure_that_has_vanished_gives_3_until_it_is_accepted() {
    make_history
    WORKLOAD=nginx
    night 3 "new new new" 31 100 90
    night 3 "new new new" 32 100 90
    holds out '[.vanished[] | "\(.workload) \(.configuration) \(.last.id)"] ==
        ["redis off n30", "redis on n30"]'
    expect 3 "$vmtax" check --store store.db --format junit
    has out 'errors="1"'
    expect 3 "$vmtax" check --store store.db --format markdown
    has out "| vanished | redis in off |"
    expect 0 "$vmtax" check --store store.db --accept
    night 0 "new new new" 33 100 90
}

test_a_ratio_or_a_unit_that_has_gone_counts_as_vanished() {
    make_history
    rows 31 100 90 | sed 's/,on,1,/,on,2,/' | cat history.csv - >nights.csv
    expect 3 "$vmtax" check nights.csv
    has out "vanished: redis, the ratio of on"
    printf '%s\n' run,configuration,workload,unit,better,value n1,on,redis,ops,higher,100 \
        n2,on,redis,ops/s,higher,50 >nights.csv
    expect 3 "$vmtax" check nights.csv
    has out "The last to have it in ops was run (n1)"
}

test_a_run_whose_baseline_has_no_sample_gives_3() {
    printf '%s\n' configuration,baseline,workload,better,value on,off,redis,higher,90 >night.csv
    expect 3 "$vmtax" check night.csv
    has out "its baseline, off, has no sample"
    "$vmtax" import night.csv --store store.db &>/dev/null
    expect 0 "$vmtax" check --store store.db --accept
    sed s/90/91/ night.csv >next.csv
    "$vmtax" import next.csv --store store.db &>/dev/null
    expect 0 "$vmtax" check 2 --store store.db
}

test_a_run_from_the_future_does_not_capture_the_check() {
    make_history
    rows 31 100 90 | sed 's/,2026-/,2999-/' >future.csv
    "$vmtax" import future.csv --store store.db &>/dev/null
    night 1 "steady regression regression" 32 100 45
    holds out '.run.id == "n32" and .history == 31'
    cat history.csv future.csv night.csv >all.csv
    expect 1 "$vmtax" check all.csv --format json
    holds out '.run.id == "n32" and .history == 31'
}

test_an_incomplete_run_wins_over_a_regression() {
    make_history
    rows 31 50 40 | sed '1s/$/,run_status/; 2,$s/$/,incomplete/' >night.csv
    "$vmtax" import night.csv --store store.db &>/dev/null
    expect 3 "$vmtax" check --store store.db --format junit
    has out 'tests="4" failures="3" errors="1"'
}

test_a_file_is_checked_without_a_store_and_its_text_stays_text() {
    WORKLOAD='<b>&|[x](y)'
    { for n in {1..9}; do rows "$n" 100 90; done && rows 10 100 45; } >nights.csv
    expect 1 "$vmtax" check nights.csv --format junit
    has out 'name="&lt;b&gt;&amp;|[x](y) in on"> <failure'
    expect 1 "$vmtax" check nights.csv --format markdown
    has out '| regression | \<b\>\&\|\[x\](y) in on | 50.6% worse'
    expect 2 "$vmtax" check nights.csv --accept
    expect 2 "$vmtax" check nights.csv --format csv
    has err "text, json, junit, markdown"
    expect 2 "$vmtax" check --store none.db
    [[ ! -e none.db ]]
}

run_tests
