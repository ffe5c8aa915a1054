#!/bin/bash
# Samples as CSV, read by `report` and `import`.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

write_samples() {
    printf '%s\n' configuration,round,workload,better,value off,1,redis,higher,100 on,1,redis,higher,90 \
        off,2,redis,higher,200 on,2,redis,higher,180 >samples.csv
}

has_the_ratio() {
    expect 0 "$vmtax" report "$@" --format json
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
    expect 0 "$vmtax" report old.db --format json
    holds out '[.configurations[].flush_ns | values | . / 1000 | floor] == [43] and
        .configurations[2].name == "always-flush" and .configurations[2].flush_ns > 0'
    # The rows do not tell in what else the configurations differ.
    expect 0 "$vmtax" report samples.csv
    lacks out "a flush takes"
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
    cat marked.csv marked.csv >joined.csv
    { printf 'Flushing, "night" 3;;\n;;\n' && sed 's/$/;;\n;;;/' semicolons.csv; } >titled.csv
    sed '1s/.*/\U&/; s/higher/Higher/' samples.csv >upper.csv
    sed '2,$s/;\([0-9]*\)0$/;\1,0/' semicolons.csv >commas.csv
    for file in ./*.csv; do
        has_the_ratio "$file"
    done
}

# Usage: column NAME SEPARATOR CELL... Writes a run for each cell.
column() {
    local name=$1 separator=$2 run=0 cell
    shift 2
    {
        printf 'run|configuration|workload|%s\n' "$name"
        for cell; do
            echo "$((++run))|a|w|$cell"
        done
    } | tr '|' "$separator" >column.csv
}

test_the_file_shows_which_mark_is_the_decimal_one() {
    local means='[.] | flatten | map(.results[0].values[0].mean)'
    column value ';' 1.234 1.234,5 "1 234,5" 2,5E+3
    expect 0 "$vmtax" report column.csv --format json
    holds out "$means == [1234, 1234.5, 1234.5, 2500]"
    column value '\t' 1,234 "1'234.5" 1.234
    expect 0 "$vmtax" report column.csv --format json
    holds out "$means == [1234, 1234.5, 1.234]"
    column value ';' 1,234
    expect 0 "$vmtax" report column.csv --format json
    holds out "$means == [1.234]"
    column value ';' 7 1.234
    expect 2 "$vmtax" report column.csv
    has err "column.csv:3: value cannot be '1.234'; no row shows"
    for cell in 1.020 1,020; do
        column value '\t' 987 "$cell"
        expect 2 "$vmtax" report column.csv
        has err "column.csv:3: value cannot be '$cell'; no row shows"
    done
    column value '|' 987 1.020
    expect 2 "$vmtax" report column.csv
    column value '\t' 987,5 1.020
    expect 0 "$vmtax" report column.csv --format json
    holds out "$means == [987.5, 1020]"
    column 'value|seconds' '\t' '987|1.020'
    expect 2 "$vmtax" report column.csv
    has err "seconds cannot be '1.020'; no row shows"
    column 'value|exits' '\t' '987|2.000'
    expect 0 "$vmtax" report column.csv --format csv
    has out ,program,2000,
    column value ';' 1,5 2.5
    expect 2 "$vmtax" report column.csv
    has err "column.csv:3: value cannot be '2.5'; an earlier number has a comma"
}

test_dates_may_be_spelled_in_other_ways() {
    column 'value|time' ';' '1|2026/02/03 14:30' '1|03.02.2026 14:30:00' '1|3 Feb 2026 15:30 +0100' \
        '1|February 3rd, 2026 at 2:30 PM' '1|Tue Feb  3 14:30:00 UTC 2026' '1|03-Feb-26 14:30' \
        '1|20260203T143000Z' '1|2026-02-03 09:30:00.25-05:00' '1|1770129000' '1|46056,6041667'
    expect 0 "$vmtax" report column.csv --format json
    holds out 'map(.run.started) | length == 10 and unique == ["2026-02-03T14:30:00Z"]'
    column 'value|time' , '1|02/03/2026' '1|2/13/26 12:05 AM'
    expect 0 "$vmtax" report column.csv --format json
    holds out 'map(.run.started) == ["2026-02-03T00:00:00Z", "2026-02-13T00:05:00Z"]'
    while IFS='|' read -r first second message; do
        column 'value|time' , "1|$first" "1|$second"
        expect 2 "$vmtax" report column.csv
        has err "column.csv:3: time cannot be '$second'; $message"
    done <<'END'
01/01/2026|02/03/2026|it may be 2026-03-02 or 2026-02-03
13/01/2026|01/14/2026|an earlier row has day and month the other way round
2026-01-01|2026-02-30|expected a time
2026-01-01|2026-02-03 14:30 CET|expected a time
END
}

test_names_that_differ_in_case_are_pointed_out() {
    write_samples
    sed -i '5s/^on/ON/' samples.csv
    expect 0 "$vmtax" report samples.csv
    has out "Line 5 has the configuration 'ON', which is kept apart from 'on'"
}

test_files_merge_unless_they_are_of_other_hosts_or_runs() {
    write_samples
    grep -v ^on samples.csv >off.csv
    grep -v -e ^off -e ,2, samples.csv >on-1.csv
    grep -v -e ^off -e ,1, samples.csv >on-2.csv
    has_the_ratio off.csv on-1.csv on-2.csv
    sed '1s/^/host,/; 2,$s/^/lab2,/' samples.csv >host.csv
    sed '1s/^/run,/; 2,$s/^/night,/' samples.csv >run.csv
    expect 0 "$vmtax" report samples.csv host.csv run.csv "$top/tests/fixtures/stores/format-1.db" --format json
    holds out 'length == 4 and .[1].run.host == "lab2" and .[2].run.id == "night" and .[3].run.number == 1'
}

test_a_baseline_may_come_in_a_later_file() {
    printf '%s\n' configuration,baseline,place,workload,value vm,bare,guest,w,90 >vm.csv
    printf '%s\n' configuration,baseline,place,workload,value bare,bare,host,w,100 >bare.csv
    expect 0 "$vmtax" report vm.csv bare.csv --format json
    holds out '.configurations | map([.name, .place]) == [["bare", "host"], ["vm", "guest"]]'
}

test_rounds_may_come_in_any_order() {
    local figures='.summary, .results[].values | map([.ratio, .low, .high, .rounds])' order
    # The workloads have some rounds in common, and some of their own.
    awk 'BEGIN { srand(1); for (w = 1; w <= 4; w++) for (r = 1; r <= 60; r++) if (rand() < 0.6)
        printf "a,w%d,%d,100\nb,w%d,%d,%d\n", w, r, w, r, 80 + 20 * rand() }' >rows
    for order in 3,3n 3,3nr 4,4n; do
        { echo configuration,workload,round,value && sort -t , -k 2,2 -k 1,1 -k "$order" rows; } >samples.csv
        expect 0 "$vmtax" report samples.csv --format json
        holds out "(.results | map(.values[1].rounds) | add) == $(grep -c ^b rows) and .summary[1].low > 0.8"
        jq "$figures" out >"figures-$order"
        diff figures-3,3n "figures-$order"
    done
}

test_names_stay_text_in_every_report() {
    printf '%s\n' configuration,workload,value ::error::a,::warning::w,1 '##[error]b,x ##vso[task.complete]y,1' \
        $'c\xe2\x80\xa8d\xef\xbf\xbe,:smile: GH-1 at 02:00:00,1' $'e\xe2\x80\x8df,w,1' >samples.csv
    for format in text markdown html; do
        expect 0 "$vmtax" report samples.csv --format "$format"
        has out "c?d?"
        has out $'e\xe2\x80\x8df'
        [[ $format == html ]] || prints_nothing sed -nE '/^ *::|##[a-z]*\[/p' out
    done
    expect 0 "$vmtax" report samples.csv
    has out "?:warning::w"
    expect 0 "$vmtax" report samples.csv --format markdown
    has out '\:smile\: GH\-1 at 02:00:00'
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
on,3,redis,higher,"7,500"|value cannot be '7,500'; no row shows whether that marks decimals or thousands
on,3,redis,higher|the row has 4 fields and the header 5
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
