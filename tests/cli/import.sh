#!/bin/bash
# Samples as CSV, read by `report` and `import`.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

write_samples() {
    printf '%s\n' configuration,round,workload,better,value off,1,redis,higher,100 on,1,redis,higher,90 \
        off,2,redis,higher,200 on,2,redis,higher,180 >samples.csv
}

has_the_ratio() {
    expect 0 "$vmtax" report "$1" --format json
    holds out '.results[0].values[1] | .configuration == "on" and .ratio == 0.9 and .rounds == 2'
}

test_an_export_reads_back_to_the_same_figures_and_the_same_file() {
    local figures='(.results[].values, .summary | sort_by(.configuration)), .run.id, .run.emulated'
    cp "$top/tests/fixtures/stores/format-1.db" old.db
    "$vmtax" report old.db --format csv >samples.csv
    "$vmtax" report old.db --format json | jq "$figures" >before
    expect 0 "$vmtax" import samples.csv --store store.db
    has out 1
    "$vmtax" report --store store.db --format json | jq "$figures" | diff before -
    "$vmtax" report --store store.db --format csv | diff samples.csv -
    expect 0 "$vmtax" import samples.csv --store old.db
    has err "Added 0 run(s)"
    expect 0 "$vmtax" report samples.csv
    has out "a flush takes 44"
}

test_three_columns_give_ratios_and_say_what_is_missing() {
    printf '%s\n' Value,Workload,Configuration 100,redis,off 90,redis,on 92,redis,on >samples.csv
    expect 0 "$vmtax" report samples.csv --format json
    holds out '.baseline == "off" and (.results[0].values[1] | .ratio == 0.91 and .low == null)'
    has out "higher is taken to be"
    has out "no interval"
}

test_what_spreadsheets_and_scripts_write_is_read() {
    write_samples
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' samples.csv; } >marked.csv
    iconv -t UTF-16 samples.csv >wide.csv
    tr , ';' <samples.csv >semicolons.csv
    tr ',\n' '\t\r' <samples.csv >tabs.csv
    sed 's/[^,]*/ "&" /g; s/$/\n/' samples.csv >quoted.csv
    sed 's/,1,/,0.0,/; s/,2,/,1.0,/' samples.csv >from-zero.csv
    sed 's/redis/r\xe9dis/' samples.csv >latin.csv
    cat samples.csv samples.csv >joined.csv
    for file in ./*.csv; do
        has_the_ratio "$file"
    done
}

test_only_ok_rows_count() {
    write_samples
    sed -i '1s/$/,status/; 2,3s/$/,ok/; 4,5s/$/,/' samples.csv
    printf '%s\n' on,1,redis,higher,1,void on,3,redis,,,failed on,2,redis,higher,5,superseded >>samples.csv
    has_the_ratio samples.csv
    holds out '.run.status == "incomplete" and (.failures | length) == 1'
    expect 0 "$vmtax" import samples.csv --store store.db
    has_the_ratio store.db
}

test_a_mistake_names_its_line_and_adds_nothing() {
    write_samples
    while IFS='|' read -r row message; do
        { cat samples.csv && echo "$row"; } >bad.csv
        expect 2 "$vmtax" import samples.csv bad.csv --store store.db
        has err "bad.csv:6: $message"
        [[ ! -e store.db ]]
    done <<'END'
on,3,redis,higher,7,5|the row has 6 fields and the header 5
on,3,redis,higher,"7,5"|value cannot be '7,5'
on,3,redis,higher,nan|value cannot be 'nan'
on,3,redis,higher,0|value cannot be '0'
on,3,redis,higher,|value cannot be ''
on,3,redis,hihger,1|better cannot be 'hihger'; did you mean 'higher'?
on,-1,redis,higher,1|round cannot be '-1'
,3,redis,higher,1|configuration is empty
on,3,"redis,higher,1|a quote is never closed
END
    head -n 1 samples.csv >empty.csv
    expect 2 "$vmtax" report empty.csv
    has err "has no samples"
    expect 2 "$vmtax" import missing.csv --store store.db
}

test_hosts_and_runs_are_never_pooled() {
    printf '%s\n' host,run,time,configuration,workload,value a,n1,2026-01-02,on,w,1 b,n1,2026-01-01T23:00+02:00,on,w,2 \
        a,n2,2026-01-03T02:00:00Z,on,w,3 >samples.csv
    expect 0 "$vmtax" report samples.csv --format json
    holds out '[.[] | [.run.host, .run.id, .run.started[8:13], .results[0].values[0].mean]] ==
        [["b", "n1", "01T21", 2], ["a", "n1", "02T00", 1], ["a", "n2", "03T02", 3]]'
    expect 0 "$vmtax" import samples.csv --store store.db
    echo a,n3,2026-01-04,on,w,4 >>samples.csv
    expect 0 "$vmtax" import samples.csv --store store.db
    same "$(<out)" 4
    expect 0 "$vmtax" report n2 --store store.db
    has out "Imported run 3 (n2) on a"
}

test_text_that_was_kept_inert_comes_back() {
    printf '%s\n' configuration,workload,value '=cmd(),"a;b ""c""",1' >samples.csv
    "$vmtax" report samples.csv --format csv >again.csv
    has again.csv "'=cmd()"
    expect 0 "$vmtax" report again.csv --format json
    holds out '.baseline == "=cmd()" and .results[0].workload == "a;b \"c\""'
}

run_tests
