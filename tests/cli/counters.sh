#!/bin/bash
# KVM's counters by name, from a file of samples through the store to the reports.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# No vmtax has a counter `zaps` or `mean`.
write_samples() {
    cat >samples.csv <<'END'
run,configuration,round,workload,better,value,seconds,exits,Counter.Zaps,counter.mean,note
one,a,1,w,higher,10,2,100,8,1,x
one,a,2,w,higher,11,2,100,,3,x
one,b,1,w,higher,9,2,100,,0,x
END
}

# Usage: column FILE NAME
column() {
    awk -F , -v name="$2" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i; next }
        at { printf "[%s]", $at }' "$1"
}

test_the_manual_names_each_counter() {
    local name names
    names=$(sed -n '/counter_kinds\[\] = {/,/NULL/ s/^ *{ \(COUNTER_\)\?"\?\([A-Za-z0-9_]*\)"\?, "\([a-z0-9_]*\)".*/\L\2 \3/p' \
        "$top/orchestrator/store/counter.c")
    [[ $names == "exits exits"* ]] || fail "the table was read as '$names'"
    while read -r name statistic; do
        has "$top/docs/results.md" "| \`$name\` | \`$statistic\` |"
    done <<<"$names"
}

test_an_unknown_counter_is_kept() {
    write_samples
    expect 0 "$vmtax" import samples.csv --store first.db
    expect 0 "$vmtax" import first.db --store store.db
    same "$(sqlite3 store.db "SELECT name, count(*), sum(value) FROM counter GROUP BY 1" | xargs)" \
        "exits|3|300 mean|3|4 zaps|1|8"
    expect 0 "$vmtax" report store.db --format json
    holds out '.results[0].values | map(.mean) == [10.5, 9] and map(.flushes) == [null, null] and
        map(.other_counters) == [{mean: {mean: 2, per_second: 1}, zaps: {mean: 8, per_second: 4}},
            {mean: {mean: 0, per_second: 0}, zaps: {mean: null, per_second: null}}]'
    expect 0 "$vmtax" report store.db --format html
    has out "<dt>w in a</dt><dd><samp>mean 2.0, zaps 8.0</samp>"
    expect 0 "$vmtax" report store.db --format csv
    same "$(column out counter.zaps)" "[8][][]"
    same "$(column out counter.mean)" "[1][3][0]"
}

test_a_run_without_counters_has_them_as_null() {
    printf '%s\n' configuration,workload,value a,v,1 b,v,2 a,w,3 a,x,4 b,x,5 >bare.csv
    sed '1s/$/,exits/; 1!s/$/,7/' bare.csv >counted.csv
    expect 0 "$vmtax" report counted.csv --format json -o counted.json
    expect 0 "$vmtax" report bare.csv --format json
    holds out '[.results[].values | map(.mean)] == [[1, 2], [3], [4, 5]]'
    same "$(jq -c .results out)" "$(jq -c '.results | .[].values[].exits = null' counted.json)"
}

test_the_runs_of_one_export_share_their_columns() {
    write_samples
    printf 'run,configuration,workload,value,counter.pings\ntwo,a,w,5,7\n' >>samples.csv
    expect 0 "$vmtax" report samples.csv --format csv
    same "$(column out counter.zaps)" "[8][][][]"
    same "$(column out counter.pings)" "[][][][7]"
}

test_a_bad_counter_is_refused_with_its_line() {
    local case
    for case in "counter.a|x|counter.a cannot be 'x'" "counter.a|-1|counter.a cannot be '-1'" \
        "counter.a,Counter.A|1,1|the column 'counter.a' twice" "counter.<b>|1|names no counter" \
        "counter.exits|1|names no counter" "$(seq -s , -f counter.c%g 127)|1|the limit of 128 counters"; do
        IFS='|' read -r names values words <<<"$case"
        printf 'configuration,workload,value,%s\na,w,1,%s\n' "$names" "$values" >samples.csv
        expect 2 "$vmtax" report samples.csv
        has err "samples.csv:"
        has err "$words"
    done
}

run_tests
