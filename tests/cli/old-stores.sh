#!/bin/bash
# Stores that releases have written. Every later vmtax must read them whole, so neither the files
# nor these expectations may change. format-1.db is a run of `l1tf` on the emulated Intel host.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

original=$top/tests/fixtures/stores/format-1.db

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

run_tests
