#!/bin/bash
# A run that reaches the store in parts, or more than once.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

header=host,study,run,time,configuration,round,workload,better,value

# Usage: part WORKLOAD VALUE [TIME [RUN]]. The baseline gives 100.
part() {
    local run="h,s,${4-nightly},${3-2026-01-15}"
    printf '%s\n' "$header" "$run,base,1,$1,higher,100" "$run,mit,1,$1,higher,$2"
}

figures() {
    "$vmtax" report "$@" --format json | jq '.baseline, .run.status, .summary, .results'
}

count_runs_and_samples() {
    sqlite3 store.db "SELECT count(*) FROM run; SELECT count(*) FROM sample" | xargs
}

# Usage: is_refused MESSAGE FILE...
is_refused() {
    sqlite3 store.db .dump >before.sql
    expect 2 "$vmtax" import "${@:2}" --store store.db
    has err "$1"
    same "$(wc -l <err)" 1
    sqlite3 store.db .dump | diff before.sql -
}

# Takes cpu.csv and io.csv.
parts_make_one_run() {
    rm -f store.db together.db
    expect 0 "$vmtax" import cpu.csv io.csv --store together.db
    same "$(<out)" 1
    has err "Added 1 run(s) to together.db, which had 0 already."
    "$vmtax" import cpu.csv --store store.db
    expect 0 "$vmtax" import io.csv --store store.db
    same "$(<out)" 1
    has err "Added 0 run(s) to store.db and brought 1 up to date"
    expect 0 "$vmtax" import io.csv cpu.csv --store store.db
    has err "Added 0 run(s) to store.db, which had 1 already."
    same "$(count_runs_and_samples)" "1 4"
    diff <(figures cpu.csv io.csv) <(figures store.db)
    diff <(figures together.db) <(figures store.db)
    expect 0 "$vmtax" report store.db
    has out "40.0%"
}

test_parts_give_what_report_gives() {
    while IFS='|' read -r first second run; do
        part cpu 90 "$first" "$run" >cpu.csv
        part io 40 "$second" "$run" >io.csv
        parts_make_one_run
    done <<'END'
2026-01-15|2026-01-15|nightly
2026-01-15 23:50|2026-01-16 00:20|nightly
||nightly
2026-01-15|2026-01-15|
||0b5e1a52-6c1e-4d0c-9a57-3f6d1c2b7e90
END
}

test_any_split_of_a_run_gives_the_whole() {
    local seed
    for seed in 1 2 3 4; do
        rm -f ./*.csv store.db
        # Each row goes to one of three parts, and some go to a second one too.
        awk -v seed="$seed" -v header="$header,baseline" 'BEGIN {
            srand(seed)
            for (i = 0; i < 4; i++) print header > (i < 3 ? i : "whole") ".csv"
            for (i = 0; i < 36; i++) {
                row = "h,s,n,2026-01-15,c" i % 3 "," int(i / 9) + 1 ",w" int(i / 3) % 3 ",lower," 50 + int(rand() * 9) ",c0"
                print row > "whole.csv"
                print row > (part = int(rand() * 3)) ".csv"
                if (rand() < 0.3) print row > (part + 1) % 3 ".csv"
            }
        }'
        for file in 2.csv 0.csv 1.csv whole.csv; do
            expect 0 "$vmtax" import "$file" --store store.db
        done
        has err "which had 1 already"
        same "$(count_runs_and_samples)" "1 36"
        diff <(figures 2.csv 0.csv 1.csv) <(figures store.db)
        diff <("$vmtax" report whole.csv --format csv | sort) <("$vmtax" report store.db --format csv | sort)
    done
}

test_runs_that_only_share_a_name_stay_apart() {
    part cpu 90 "2026-01-15 02:00" >1.csv
    part cpu 90 "2026-01-15 03:00" >2.csv
    part cpu 80 "2026-01-15 04:00" >3.csv
    part io 40 "2026-01-16 02:00" >4.csv
    expect 0 "$vmtax" import ./?.csv --store store.db
    same "$(xargs <out)" "1 2 3 4"

    part cpu 90 "" >1.csv
    part io 40 "" >2.csv
    part cpu 91 "" >3.csv
    part io 41 "" >4.csv
    rm store.db
    for _ in first again; do
        expect 0 "$vmtax" import ./?.csv --store store.db
        same "$(count_runs_and_samples)" "2 8"
    done
    expect 0 "$vmtax" import store.db --store copy.db
    same "$(xargs <out)" "1 2"
}

test_a_contradiction_changes_nothing() {
    part cpu 90 >cpu.csv
    part io 40 >io.csv
    part cpu 91 >value.csv
    "$vmtax" import cpu.csv --store store.db
    is_refused "value.csv contradicts an earlier account of the run 'nightly': cpu in 'mit', round 1, is 91 and not 90" \
        io.csv value.csv
    sed s/higher/lower/ cpu.csv >better.csv
    is_refused "lower is better and not higher" better.csv
    sed '1s/$/,status/; 2,$s/$/,void/' cpu.csv >status.csv
    is_refused "is void and not ok" status.csv
    sed '1s/$/,place/; 2,$s/$/,host/' io.csv >place.csv
    is_refused "the place of 'base' is host and not guest" place.csv
    sed '1s/$/,emulated/; 2,$s/$/,true/' io.csv >emulated.csv
    is_refused "only one of the two is emulated" emulated.csv
}

# Writes killed.db, and resumed.db in which its only round was begun again with other values.
make_resumed_run() {
    install -m 644 "$top/tests/fixtures/stores/format-1.db" killed.db
    sqlite3 killed.db "UPDATE run SET status = 'running', rounds_done = 0"
    cp killed.db resumed.db
    sqlite3 resumed.db <<'END'
INSERT INTO visit (id, run_id, round, configuration, attempt, segment, status, state)
    SELECT id + 100, run_id, round, configuration, 2, 2, status, state FROM visit;
INSERT INTO execution (id, visit_id, workload, origin, version, status, evidence)
    SELECT id + 100, visit_id + 100, workload, origin, version, status, '{"stolen_s":0.5}' FROM execution;
INSERT INTO value (execution_id, metric, unit, better, value)
    SELECT execution_id + 100, metric, unit, better, value + 500 FROM value;
UPDATE visit SET status = 'void' WHERE id < 100;
UPDATE execution SET status = 'void' WHERE id < 100;
UPDATE run SET status = 'complete', segment = 2, rounds_done = 1;
END
    for name in killed resumed; do
        "$vmtax" report "$name.db" --format csv >"$name.csv"
    done
    part cpu 90 >other.csv
}

test_a_resumed_run_is_brought_up_to_date() {
    make_resumed_run
    while read -r first second; do
        rm -f store.db
        "$vmtax" import "$first" --store store.db
        "$vmtax" import other.csv --store store.db
        expect 0 "$vmtax" import "$second" --store store.db
        same "$(<out)" 1
        expect 0 "$vmtax" import killed.* resumed.* --store store.db
        has err "Added 0 run(s) to store.db, which had 1 already."
        same "$(count_runs_and_samples)" "2 10"
        diff <(figures "$second") <(figures 1 --store store.db)
        prints_nothing sqlite3 store.db "PRAGMA foreign_key_check"
    done <<'END'
killed.csv resumed.csv
killed.csv resumed.db
killed.db resumed.db
END
    same "$(sqlite3 store.db "SELECT count(*) FROM execution WHERE evidence = '{\"stolen_s\":0.5}'")" 4
}

test_a_measured_run_takes_only_more_of_itself() {
    make_resumed_run
    "$vmtax" import killed.db --store store.db
    is_refused "it adds rows to a measured run" resumed.csv
    cp resumed.db fork.db
    sqlite3 fork.db "UPDATE value SET value = value + 1 WHERE execution_id > 100"
    "$vmtax" import resumed.db --store store.db
    is_refused "fork.db contradicts" fork.db
}

test_a_store_passes_on_the_parts_that_it_has_joined() {
    part cpu 90 >cpu.csv
    part io 40 >io.csv
    "$vmtax" import cpu.csv io.csv --store both.db
    "$vmtax" import io.csv --store store.db
    expect 0 "$vmtax" import both.db --store store.db
    same "$(count_runs_and_samples)" "1 4"
}

test_an_import_waits_for_another() {
    part cpu 90 >cpu.csv
    part io 40 >io.csv
    part net 70 >net.csv
    "$vmtax" import net.csv --store store.db
    # While this transaction holds one import up, the other has to queue behind it.
    coproc sqlite3 store.db
    echo "BEGIN IMMEDIATE; SELECT 'held';" >&"${COPROC[1]}"
    read -r -u "${COPROC[0]}"
    "$vmtax" import cpu.csv --store store.db 2>>err &
    local first=$!
    "$vmtax" import io.csv --store store.db 2>>err &
    local second=$!
    await 60 grep -qs "waiting for another import into store.db" err
    echo .quit >&"${COPROC[1]}"
    wait "$first"
    wait "$second"
    same "$(count_runs_and_samples)" "1 6"
}

run_tests
