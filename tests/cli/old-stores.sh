#!/bin/bash
# Stores that releases have written. Every later vmtax must read them whole, so neither the files
# nor these expectations may change. format-1.db is a run of `l1tf` on the emulated Intel host.
# format-1-imports.db has nights.csv and a PTS file. format-1-interrupted.db is a run in place host
# that got SIGINT in round 3, with the facts of its host replaced. Each .figures is what the function
# `figures` printed with the release that wrote the store.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

stores=$top/tests/fixtures/stores
original=$stores/format-1.db

# Usage: figures STORE. Of each run, the members and columns that the release's reports had.
# Adding 0 makes every version of jq print a number alike.
figures() {
    local run
    for run in $("$vmtax" list runs --store "$1" | awk 'NR > 1 { print $1 }'); do
        "$vmtax" report "$run" --store "$1" --format json | jq -c '(.. | numbers) += 0 | .run.status,
            (.results[] | [.workload, .metric] + (.values[] | [.configuration, .mean, .samples, .rounds,
                .ratio, .low, .high, .verdict, .exits, .flushes, .flushes_per_exit, .exits_per_second,
                .flushes_per_second])),
            (.summary[] | [.configuration, .ratio, .low, .high, .verdict, .results])'
        "$vmtax" report "$run" --store "$1" --format csv | cut -d , -f 1-26 | sed '1d; s/,*$//'
    done
}

format_of() {
    sqlite3 "$1" 'PRAGMA user_version'
}

test_format_1_is_listed_and_reported() {
    cp "$original" store.db
    expect 0 "$vmtax" list runs --store store.db
    has out "1 f69bad68 2026-12-25T04:52:18Z test-host l1tf 4 complete, emulated"
    expect 0 "$vmtax" report f69b --store store.db --format json
    holds out '.schema == 1 and .baseline == "unmitigated" and .run.emulated'
    holds out '[.results[0].values[] | [.configuration, (.mean | round), (.ratio * 1000 | round)]] ==
        [["unmitigated", 11203, 1000], ["default", 11449, 979], ["always-flush", 55905, 200],
         ["full", 57175, 196]]'
    expect 0 "$vmtax" report store.db
    has out "Mitigation: PTE Inversion; VMX: cache flushes, SMT disabled"
    cmp "$original" store.db
}

test_format_1_gives_every_sample_as_csv() {
    cp "$original" store.db
    expect 0 "$vmtax" report store.db --format csv
    has out host,study,run,time,configuration,baseline,place,round,workload,version,metric,unit
    same "$(grep -c ',guest,1,vm-exit,.*,exit,ns,lower,[0-9.]*,ok,' out)" 4
}

test_figures_are_the_releases_when_read_migrated_or_imported() {
    local store
    for store in "$stores"/*.db; do
        cp "$store" store.db
        figures store.db | diff "${store%.db}.figures" -
        rm -f other.db
        expect 0 "$vmtax" import store.db --store other.db
        figures other.db | diff "${store%.db}.figures" -
        cmp "$store" store.db

        expect 0 "$vmtax" import other.db --store store.db
        has err "Added 0 run(s)"
        same "$(format_of store.db)" "$(format_of other.db)"
        figures store.db | diff "${store%.db}.figures" -
        expect 0 "$vmtax" import "$store" --store store.db
        has err "Added 0 run(s)"
    done
}

test_the_released_queries_work_after_migration() {
    local queries="SELECT configuration, 1.0 * sum(flushes) / sum(exits) FROM sample
        WHERE run_id = 1 AND workload = 'vm-exit' AND status = 'ok' GROUP BY configuration;
        SELECT round, configuration, json_extract(state, '\$.host.vulnerabilities.l1tf') FROM visit
        WHERE run_id = 1; SELECT * FROM sample; SELECT * FROM execution"
    cp "$original" store.db
    sqlite3 store.db "$queries" >before
    has before "always-flush|1.0"
    expect 0 "$vmtax" check --accept --store store.db
    sqlite3 store.db "$queries" | diff before -
    same "$(sqlite3 store.db "SELECT name, count(*), sum(value) FROM counter GROUP BY 1" | xargs)" \
        "exits|4|109215 flushes|4|19220"

    expect 0 "$vmtax" import "$stores/nights.csv" --store store.db
    same "$(sqlite3 store.db "SELECT sum(exits), sum(flushes) FROM sample WHERE run_id = 3")" "8400|4400"
    sqlite3 store.db "PRAGMA foreign_keys = ON; DELETE FROM run"
    same "$(sqlite3 store.db "SELECT count(*) FROM counter")" 0
}

test_a_file_that_the_release_imported_is_known() {
    cp "$stores/format-1-imports.db" store.db
    expect 0 "$vmtax" import "$stores/nights.csv" --store store.db
    has err "Added 0 run(s)"
    "$vmtax" report 1 --store store.db --format csv >export.csv
    expect 0 "$vmtax" import export.csv --store store.db
    has err "Added 0 run(s)"
}

test_a_refused_import_does_not_migrate() {
    cp "$stores/format-1-imports.db" store.db
    sed 's/,1010,/,1011,/' "$stores/nights.csv" >other.csv
    expect 2 "$vmtax" import other.csv --store store.db
    has err "contradicts an earlier account"
    cmp "$stores/format-1-imports.db" store.db
}

test_a_users_view_that_is_in_the_way_is_not_called_damage() {
    cp "$original" store.db
    sqlite3 store.db 'CREATE VIEW counter AS SELECT exits FROM sample'
    cp store.db before.db
    expect 2 "$vmtax" report --store store.db
    has err "(view counter already exists); rename or drop that"
    expect 2 "$vmtax" import "$stores/nights.csv" --store store.db
    has err "(view counter already exists); rename or drop that"
    cmp before.db store.db
    sqlite3 store.db 'DROP VIEW counter'
    expect 0 "$vmtax" report --store store.db
}

run_tests
