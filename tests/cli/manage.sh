#!/bin/bash
# Labels, notes, the list of runs, and removing them. Each test has a store of its own.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

stores=$top/tests/fixtures/stores

v() {
    "$vmtax" "$@" --store store.db
}

# Usage: add_nights STUDY COUNT [LEVEL [SEED]]. One a day, up to yesterday, with 0.3% of noise.
# LEVEL is awk's expression of the night n, for the configuration "on".
add_nights() {
    seq "$2" -1 1 | sed 's/$/ days ago/' | date -u -f - +%F | awk -v study="$1" -v state="${4:-1}" '
        function noise() { state = state * 16807 % 2147483647; return 1 + (state / 2147483647 - 0.5) / 100 }
        BEGIN { print "study,run,time,host,kernel,configuration,round,workload,better,value" }
        { n = NR; start = study "," study n "," $0 ",lab1,6." (n > 2) }
        { print start ",off,1,redis,higher," 100 * noise() }
        { print start ",on,1,redis,higher," ('"${3:-90}"') * noise() }' >nights.csv
    v import nights.csv &>/dev/null
}

numbers() {
    v list runs --format json "$@" 2>/dev/null | jq -r 'map(.number) | join(" ")'
}

test_a_label_names_a_run_and_is_in_its_reports() {
    add_nights l1tf 3
    expect 0 v label 2 before
    expect 0 v annotate before $'A <b>fan</b> failed.\e[2J'
    expect 0 v check before --accept --reason 'new microcode'
    has out "accepted as normal (new microcode)."
    local format
    for format in text markdown html; do
        expect 0 v report before --format $format
        has out "before"
        has out "Accepted on $(date -u +%Y)"
        has out "new microcode"
        has out "failed."
        lacks out $'\e'
    done
    lacks out "<b>fan"
    expect 0 v report before --format json
    holds out '.run | .number == 2 and .label == "before" and [.notes[].kind] == ["note", "accepted"]'
    expect 0 v annotate before --clear
    expect 0 v label before --clear
    expect 2 v report before
    expect 0 v list runs --format json
    holds out '.[1] | .label == null and .accepted and [.notes[].text] == ["new microcode"]'
}

test_a_label_that_could_mislead_is_refused() {
    add_nights l1tf 2
    expect 0 v label 1 before
    cp store.db before.db
    local label text
    while IFS='|' read -r label text; do
        expect 2 v label 2 "$label"
        has err "$text"
        expect 2 v run quick --label "$label"
        has err "$text"
    done <<END
before|run 1 has the label 'before'
l1tf1|run 1 was imported as
12|a run's number
two words|one word
a/b|one word
$(printf 'a\e[2J')|'a?[2J' cannot
$(printf '%061d' 0)x|at most 60
END
    expect 2 v label 2
    expect 2 v label 2 x --clear
    expect 2 v annotate 2 ' '
    expect 2 v check --reason why
    cmp before.db store.db
    expect 2 "$vmtax" label 1 x --store none.db
    [[ ! -e none.db ]]
}

test_labels_travel_with_a_store_and_a_shared_one_names_no_run() {
    cp "$stores/format-1.db" store.db
    cp "$stores/format-1-interrupted.db" other.db
    expect 0 v label 1 before
    expect 0 "$vmtax" label 1 before --store other.db
    expect 0 "$vmtax" annotate 1 'from afar' --store other.db
    expect 0 v import other.db
    same "$(numbers --label before)" "1 2"
    expect 0 v report 2
    has out "from afar"
    expect 2 v remove before --yes
    has err "several runs have the label 'before'"
}

test_the_list_has_filters_and_json() {
    add_nights l1tf 4
    add_nights mds 1
    expect 0 v label 4 patched
    expect 0 v list runs
    has out "STATUS KERNEL LABEL"
    has out "lab1 l1tf 2 complete 6.1 patched"
    same "$(numbers --study 'm*')" 5
    same "$(numbers --kernel 6.0 --study l1tf)" "1 2"
    same "$(numbers --label 'pat*' --host lab1 --status complete)" 4
    same "$(numbers --since 3d)" "3 4 5"
    same "$(numbers --older-than "$(date -u -d '3 days ago' +%F)")" 1
    same "$(numbers --since 730d)" "1 2 3 4 5"
    expect 0 v list runs --host other --format json
    holds out '. == []'
    has err "No run in store.db fits"
    local age
    for age in 30 6m 2026-13-01 20260101 yesterday d; do
        expect 2 v prune --older-than $age --yes
        has err "takes days or hours"
    done
    expect 2 v list runs --status compelte
    has err "did you mean 'complete'?"
    expect 2 v list studies --host lab1
}

test_a_run_that_left_the_host_changed_shows_it_in_a_read_only_old_store() {
    cp "$stores/format-1.db" store.db
    sqlite3 store.db "INSERT INTO warning (run_id, text) VALUES (1, 'the host is not restored: SMT')"
    chmod 444 store.db
    cp store.db before.db
    expect 0 v list runs
    has out "complete, emulated, host not restored"
    expect 0 v report
    has out "The host was not restored when this run ended"
    expect 0 v prune --older-than 0d --dry-run
    has err "this removes 1 run"
    cmp before.db store.db
}

# Usage: answer TEXT 'ARGUMENTS'
answer() {
    SHELL=/bin/sh PROGRAM=$vmtax script -qec "\"\$PROGRAM\" $2 --store store.db" /dev/null <<<"$1"
}

test_removing_asks_first_and_numbers_are_not_used_again() {
    add_nights l1tf 3
    expect 2 v remove 3
    has err "add --yes"
    expect 2 v remove 3 9 --yes
    expect 2 answer n 'remove 3'
    same "$(numbers)" "1 2 3"
    expect 0 answer y 'remove 3 l1tf3 1'
    has out "Remove 2 runs for good?"
    same "$(numbers)" 2
    expect 0 v remove 2 --yes
    add_nights mds 1
    same "$(numbers)" 4
}

test_removing_leaves_no_row_and_gives_the_space_back() {
    cp "$stores/format-1.db" store.db
    sqlite3 store.db 'UPDATE output SET stdout = zeroblob(1000000)'
    expect 0 v label 1 big
    expect 0 v check --accept --reason why
    expect 0 v remove big --yes
    has err "the levels of run 1 were accepted"
    has err "The store has shrunk from"
    (($(stat -c %s store.db) < 200000))
    same "$(sqlite3 store.db .dump | grep '^INSERT')" "INSERT INTO sqlite_sequence VALUES('run',1);"
}

test_pruning_keeps_what_is_recent_labelled_or_accepted() {
    add_nights quick 4
    expect 0 v label 1 keep
    expect 0 v check 2 --accept
    expect 2 v prune --yes
    expect 0 v prune --older-than 2d --yes
    has err "Keeping 1 run with a label"
    has err "Keeping 1 run whose levels were accepted"
    same "$(numbers)" "1 2 4"
    expect 0 v prune --older-than 2d --yes --forget-history
    same "$(numbers)" "1 4"
    expect 0 v prune --older-than 2d --yes --label keep
    same "$(numbers)" 4
}

verdicts() {
    v check --format json 2>/dev/null | jq -r '[.figures[].verdict] | join(" ")' || true
}

# Usage: pruning_keeps VERDICTS
pruning_keeps() {
    same "$(verdicts)" "$1"
    expect 0 v prune --older-than 30d --yes
    same "$(verdicts)" "$1"
}

test_pruning_a_steady_history_keeps_its_anchor_and_its_latest_nights() {
    add_nights l1tf 120
    pruning_keeps "steady steady steady"
    has err "that 'vmtax check' rests on"
    same "$(numbers)" "$(echo {1..20} {61..120})"
    expect 0 v remove 1 --dry-run
    has err "'vmtax check' rests on run 1"
}

test_pruning_makes_no_old_regression_or_drift_normal() {
    local level
    for level in 'n > 30 ? 80 : 90' '90 - n / 20'; do
        rm -f store.db
        add_nights l1tf 120 "$level"
        pruning_keeps "steady regression regression"
        expect 0 v prune --older-than 30d --yes --forget-history
        same "$(verdicts)" "steady steady steady"
    done
}

test_pruning_keeps_an_accepted_level() {
    add_nights l1tf 160 'n > 60 ? 80 : 90'
    expect 0 v check 65 --accept
    pruning_keeps "steady steady steady"
    (($(numbers | wc -w) < 130))
}

run_tests
