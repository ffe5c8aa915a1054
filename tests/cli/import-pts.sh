#!/bin/bash
# Results of the Phoronix Test Suite, read by `report` and `import`.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

xml=$top/tests/fixtures/imports/composite.xml
text=$top/tests/fixtures/imports/export.txt
shared=$top/../shared

# Usage: values FILE... A line for each, and the whole report in the file out. From 1.7, jq prints a
# number as it was written unless it has computed with it.
values() {
    expect 0 "$vmtax" report "$@" --format json
    jq -r '.results[] | [.workload, .version, .metric, .unit, .better] + (.values[] | [.configuration, .mean + 0]) |
        map(. // "") | join("|")' out
}

# Usage: refused FILE MESSAGE
refused() {
    expect 2 "$vmtax" import "$xml" "$1" --store store.db
    has err "$2"
    same "$(wc -l <err)" 1
    [[ ! -e store.db ]]
}

test_xml_gives_the_stated_values_and_keeps_results_apart() {
    values "$xml" | diff - <(
        cat <<'END'
Disk Probe|3.1|Mode: Read [-b 4k]|MB/s|higher|flush: always|80.3
Disk Probe|3.1|Mode: Read [-b 4k]|MB/s|higher|Vulnerable|100
Disk Probe|3.1|Mode: Read|IOPS|higher|flush: always|2000
Disk Probe|3.1|Mode: Read|IOPS|higher|Vulnerable|2500
Disk Probe|3.1|Mode: Read [2]|IOPS|higher|Vulnerable|2600
Disk Probe|3.1|Mode: Read [-b 1m]|MB/s|higher|Vulnerable|900
Paint|2.8||Seconds|lower|flush: always|5
Paint|2.9||Seconds|lower|Vulnerable|4
END
    )
    holds out '.baseline == "Vulnerable" and .run.started == "2026-01-15T02:00:00Z"'
    holds out '.results[0].values | map([.samples, .ratio, .low]) == [[3, 0.803, null], [1, 1, null]]'
    holds out '.failures | map([.configuration, .reason]) == [["flush: always", "Mode: Read [-b 1m]: It hung."]]'
    holds out '.configurations[0].vulnerabilities.host.l1tf == "Mitigation: PTE Inversion; VMX: cache flushes"'
    has out "3 rows are not measurements"
    has out "1 value is not the mean of the samples"
    has out "no interval"
}

test_a_stored_import_reports_the_same_and_is_taken_once() {
    mkdir result
    sed 's/$/\r/' "$xml" | iconv -t UTF-16 >result/composite.xml
    expect 0 "$vmtax" import result "$xml" "$text" --store store.db
    same "$(xargs <out)" "1 2"
    expect 0 "$vmtax" import "$text" "$xml" --store store.db
    has err "Added 0 run(s)"
    diff <("$vmtax" report result --format json | jq 'del(.run.number)') \
        <("$vmtax" report 1 --store store.db --format json | jq 'del(.run.number)')
    expect 2 "$vmtax" report result -o result/composite.xml
}

test_text_reads_alike_printed_indented_and_collapsed() {
    cat >wanted <<'END'
Key 2D Store|7.0.1|Test: Get - Clients: 50|Requests Per Second|higher|Xen: on + pti|900.5
Key 2D Store|7.0.1|Test: Get - Clients: 50|Requests Per Second|higher|off|1000
Churn||Type: Average|Bogo Ops/s|higher|off|12
Churn||Type: Average [2]|Bogo Ops/s|higher|Xen: on + pti|14
Sleeper|2019-01-02||us Per Event|lower|Xen: on + pti|5
Sleeper|2019-01-02||us Per Event|lower|off|4
END
    cp "$text" printed.txt
    sed 's/^/    /; s/.*Better/\x1b[3m&\x1b[0m/; s/$/\r/' "$text" >terminal.txt
    grep . "$text" >squeezed.txt
    tr -s ' \t\n' ' ' <"$text" >collapsed.txt
    fold -s -w 72 collapsed.txt | sed 's/^ *//' >wrapped.txt
    for file in ./*.txt; do
        values "$file" | diff wanted -
        has out "4 rows are not measurements"
        holds out '.configurations | map(.guest_kernel) == ["6.1.0-9-amd64", "6.1.0-9-amd64"]'
    done
}

test_the_json_and_csv_exports_are_read() {
    cat >export.json <<'END'
{"title": "t", "systems": {"a": {}, "b": {}}, "results": {"key": {"identifier": "local/x-1.0.0",
 "title": "X", "scale": "ms", "proportion": "LIB", "display_format": "BAR_GRAPH",
 "results": {"a": {"value": 1.5, "raw_values": [1, 2]}, "b": {"details": {"error": "No."}}}}}}
END
    same "$(values export.json)" "X|||ms|lower|a|1.5"
    holds out '.failures[0].reason == "No." and .results[0].values[0].samples == 2'
    printf '%s\n' ,t, '' ' ,,"a","b"' OS,,Debian,Debian '' ' ,,"a","b"' '"X - Size: 1 - Fast (Cost (ms))",LIB,4,' \
        '"X - Heat Monitor (C)",LIB,40,41' >export.csv
    same "$(values export.csv)" "X||Size: 1 - Fast|Cost (ms)|lower|a|4"
}

test_the_csv_of_each_version_is_read() {
    local header=' ,,"a","b"' components=('Kernel,,6.1 (x86_64),6.2 (x86_64)' '')
    printf '%s\n' t '' ' ,"a","b"' 'Kernel,6.1 (x86_64),6.2 (x86_64)' '' "$header" '"pts/x-1.0.0 - -n "5"",HIB,20,15' \
        '" - test install time ",LIB,1,4' '" - cpu.temp",LIB,40,41,42,43,44' >7.8.csv
    same "$(values 7.8.csv | head -n 1)" 'pts/x-1.0.0||-n "5"||higher|a|20'
    printf '%s\n' t '' "$header" "${components[@]}" "$header" '"X - Get (hot)",HIB,20,15' \
        '"X - Test Install Time",LIB,1,4' '"X - Frame Time",LIB,40,41,42,43,44' >8.8.csv
    same "$(values 8.8.csv | head -n 1)" "X||Get (hot)||higher|a|20"
    printf '%s\n' t '"Odd" words, and more.' '' "$header" "${components[@]}" "$header" '"X - Get (Reqs/sec)",HIB,20,15' \
        '"X - Test Install Time (sec)",LIB,1,4' '"X - Get (Reqs/sec/Watt)",HIB,2,3' >10.8.csv
    same "$(values 10.8.csv | head -n 1)" "X||Get|Reqs/sec|higher|a|20"
    sed 's/,/;/g; s/;20;15/;0,2;0,15/; s/$/;;/' 10.8.csv >spreadsheet.csv
    sed -E '4,99{s/"//g; /./s/[^,]*/"&"/g}' 10.8.csv >quoted.csv
    sed '4,$s/,/, /g' 10.8.csv >spaced.csv
    for file in ./*.csv; do
        expect 0 "$vmtax" report "$file" --format json
        holds out '.run.study == "t" and (.results | length) == 1 and .results[0].values[1].ratio == 0.75'
        holds out '.configurations | map(.guest_kernel) == ["6.1", "6.2"]'
        has out "2 rows are not measurements"
    done
    sed 's/,/\t/g; s/20/1.020/' 10.8.csv >tabs.csv
    refused tabs.csv "tabs.csv:8: a value cannot be '1.020'; no row shows"
    sed 's/,20,15/,20/' 10.8.csv >cut.csv
    refused cut.csv "cut.csv:8: the row has 3 fields and the header 4"
    cat 10.8.csv 8.8.csv >two.csv
    refused two.csv "two.csv:13: another export begins here"
}

test_the_json_before_10_8_is_read() {
    local result='"arguments": "Pack", "units": "Seconds",
        "results": {"a": {"value": "4", "all_results": "3:5"}, "b": {"value": "5"}}'
    local series='"arguments": "Heat", "units": "C", "results": {"a": {"value": "40,41"}}'
    echo "{\"title\": \"t\", \"results\": {\"pts/x-1.0.0\": {$result}, \"\": {$series}}}" >8.0.json
    echo "{\"title\": \"t\", \"results\": [{\"test\": \"pts/x-1.0.0\", $result}, {\"test\": null, $result}]}" >10.4.json
    for file in ./*.json; do
        same "$(values "$file" | xargs)" "pts/x-1.0.0||Pack|Seconds|lower|a|4 pts/x-1.0.0||Pack|Seconds|lower|b|5"
        holds out '.results[0].values | map([.samples, .ratio]) == [[2, 1], [1, 0.8]]'
        has out "does not say which is better"
        has out "1 row is not a measurement"
    done
    sed 's/Seconds/Requests Per Second/' 10.4.json >rate
    values rate | grep -F "|higher|b|5"
}

test_a_terminal_s_prompts_are_no_part_of_a_text_export() {
    values "$text" >wanted
    local ending
    for ending in '    Would you like to upload the results to OpenBenchmarking.org (y/n): y\nThanks.\n' \
        'Results Uploaded To: https://example.org/1\n' 'me@lab:~/pts$ ' '[root@lab ~]# ls\nnotes\n' '$ '; do
        { printf 'Last login: today\nme@lab:~$ phoronix-test-suite result-file-to-text t\n' && cat "$text" &&
            printf '%b' "$ending"; } >saved.txt
        values saved.txt | diff wanted -
        holds out '.run.study == "Two settings"'
    done
    { cat "$text" && echo 'Upload? (y/n): n'; } | tr -s ' \t\n' ' ' >collapsed.txt
    values collapsed.txt | diff wanted -
}

test_several_text_exports_read_as_several_files() {
    local name value
    while read -r name value; do
        printf '%s\n' "Title $name" '' "$name: " '' $'\tProcessor: Model 9' '' $'\tOS: Debian 12, Kernel: 6.1' '' \
            'Signer 1.1' 'Key: 4096' 'Signs Per Second > Higher Is Better' "$name . $value |========" '' >"$name.txt"
    done <<<$'one 400\ntwo 300'
    values one.txt two.txt >wanted
    cat one.txt two.txt one.txt >joined.txt
    { cat one.txt && echo 'me@lab:~$ cat two.txt' && cat two.txt; } >session.txt
    cat one.txt two.txt | tr -s ' \t\n' ' ' >collapsed.txt
    expect 0 "$vmtax" import joined.txt --store both.db
    for file in joined.txt session.txt collapsed.txt both.db; do
        values "$file" | diff wanted -
        holds out '.summary[1].ratio == 0.75'
        lacks out repeated
    done
    sed s/400/200/ one.txt | cat one.txt - >again.txt
    values again.txt | grep -F "|one (export 2)|200"
    head -n 7 two.txt | cat one.txt - >cut.txt
    refused cut.txt "ends before its first result"
}

test_no_break_spaces_do_not_hide_a_system_s_facts() {
    expect 0 "$vmtax" report "$xml" --format json
    jq .configurations out >wanted
    sed -E '/<(JSON|Hardware|Software)>/{s/([[:alnum:]:,+;]) ([[:alnum:]+(])/\1\xc2\xa0\2/g; s/flush:\xc2\xa0/flush: /}' "$xml" >pasted.xml
    has pasted.xml $'l1tf:\xc2\xa0'
    "$vmtax" report pasted.xml --format json | jq .configurations | diff wanted -
}

test_files_merge_and_clashes_stay_apart() {
    sed '/<Entry><Identifier>Vulnerable/{s/<Entry>.*<\/Entry>//}' "$xml" >one.xml
    sed '/<Entry><Identifier>flush/{s/<Entry>.*<\/Entry>//}' "$xml" >other.xml
    values "$xml" | sort >wanted
    values one.xml other.xml one.xml | sort | diff wanted -
    holds out '.baseline == "Vulnerable" and (.configurations | length) == 2'

    sed 's/<Value>900/<Value>950/' other.xml >again.xml
    values one.xml other.xml again.xml | grep -Fx "Disk Probe|3.1|Mode: Read [-b 1m]|MB/s|higher|Vulnerable (again.xml)|950"
    has out "is kept apart"
    sed 's/Model 9/Model 7/; s/Disk Probe/Net Probe/; s/Paint/Draw/' other.xml >elsewhere.xml
    values other.xml elsewhere.xml | grep -F "Net Probe|3.1|Mode: Read|IOPS|higher|Vulnerable (elsewhere.xml)|2500"
}

test_an_emulated_export_stays_emulated_and_is_not_merged() {
    "$vmtax" report "$top/tests/fixtures/stores/format-1.db" --format pts >emulated.xml
    expect 0 "$vmtax" report emulated.xml "$xml" --format json
    holds out 'map(.run.emulated) == [true, false]'
}

test_xml_is_read_however_it_is_written() {
    values "$xml" >wanted
    sed -e 's|<Value>900|<Note><Value>1</Value></Note><Value> <![CDATA[9]]><!-- -->\&#48;<b>0</b>|' \
        -e 's|</Value>|&<Value>2</Value>|' -e 's|</Data>|&<Data><Entry/></Data>|' "$xml" >odd.xml
    values odd.xml | diff wanted -
    sed "s|<Title>Sanity|&$(printf '<a>%.0s' {1..300})|" "$xml" >deep.xml
    refused deep.xml "deep.xml:67: elements are nested more than 256 deep"
}

test_a_long_report_is_written_whole_or_not_at_all() {
    { echo host,configuration,workload,value && seq -f 'one,a,w%g,1' 1000; } >long.csv
    expect 0 "$vmtax" report long.csv --format json -o long.json
    holds long.json '.results | length == 1000'
    expect 3 "$vmtax" report long.csv --format html -o /dev/full
    has err "No space left"
    echo two,b,w1,1 >>long.csv
    expect 2 "$vmtax" report long.csv --format json --baseline a -o refused.json
    [[ ! -e refused.json ]]
}

test_a_title_that_is_cut_goes_on_beneath_the_heading() {
    sed "1s/.*/$(echo word{1..14})/" "$text" | tr -s ' \t\n' ' ' >collapsed.txt
    expect 0 "$vmtax" import collapsed.txt --store store.db
    expect 0 "$vmtax" report --store store.db --format html
    has out "<h1>$(echo word{1..9})...</h1>"
    has out ">...$(echo word{10..14}) Made-up values ... 3 of them.<"
    same "$(grep -c word9 out)" 2
}

test_bad_files_get_one_line() {
    head -c 2000 "$xml" >cut.xml
    refused cut.xml "the file ends early"
    sed '1a <!DOCTYPE PhoronixTestSuite [<!ENTITY name "text">]>' "$xml" >doctype.xml
    refused doctype.xml "doctype.xml:2: a DOCTYPE is not allowed"
    sed 's/<Value>900/<Value>9,5/' "$xml" >comma.xml
    refused comma.xml "comma.xml:48: the value of Disk Probe cannot be '9,5'"
    sed 's/<Title>Sanity/&\&name;/' "$xml" >entity.xml
    refused entity.xml "entity.xml:67: expected well-formed XML"
    sed '/<Result>/,/<\/Result>/d' "$xml" >none.xml
    refused none.xml "has no results to compare"
    refused "$top/configs/studies/l1tf.xml" "this is XML with <study>, not results"
    refused "$top/LICENSE" "is no kind of results that vmtax knows"
    gzip <"$xml" >packed.gz
    refused packed.gz "is not text"
    truncate -s 257M large.xml
    refused large.xml "larger than the limit of 256 MiB"
    mkdir empty
    refused empty "cannot read empty/composite.xml"
    expect 2 "$vmtax" report "$xml" --baseline none
    has err "'flush: always', 'Vulnerable'"
    expect 2 "$vmtax" report absent.xml --store store.db
    has err "there is no file absent.xml"
}

test_a_text_export_that_was_cut_is_refused() {
    local whole end
    for whole in "$(<"$text")" "$(tr -s ' \t\n' ' ' <"$text")"; do
        for end in "Processor: Model" "Sleeper 20" "Second > Higher Is Better" "off ..........." " 158." "158.11 |===="; do
            printf '%s' "${whole%"$end"*}$end" >cut.txt
            refused cut.txt "copy it again"
        done
    done
}

test_output_is_the_same_in_german() {
    localedef -i de_DE -f UTF-8 "$PWD/de_DE.UTF-8"
    # glibc leaks its copy of LOCPATH.
    local german=(env LOCPATH="$PWD" LC_ALL=de_DE.UTF-8 LSAN_OPTIONS=detect_leaks=0)
    same "$("${german[@]}" printf %.1f 1)" 1,0
    for format in text json csv pts; do
        expect 0 "$vmtax" report "$xml" "$text" --format "$format"
        "${german[@]}" "$vmtax" report "$xml" "$text" --format "$format" | diff out -
    done
}

test_the_four_studies_give_their_tables_and_summaries() {
    [[ -d $shared/studies ]] || skip "the studies are not in ../shared"
    while IFS='|' read -r study baseline count ratios; do
        values "$shared/studies/$study.txt" | sort >got
        jq -Rr 'split("\t") | select(.[0] | test("^(test|Geometric Mean.*)$") | not) | .[6] |= tonumber | join("|")' \
            "$shared/studies/$study.tsv" | sort | diff - got
        holds out ".baseline == \"$baseline\" and .summary[0].results == $count"
        same "$(jq '.summary[] | select(.verdict != "baseline").ratio * 10000 | round' out | head -n 3 | xargs)" "$ratios"
    done <<'END'
l1tf|Unmitigated|52|9983 9628 8507
mds|E5-1680 v3: MDS Vulnerable|34|9085
taa|TSX Enabled - Vulnerable|51|9277 9984
meltdown|No Mitigations|18|9323 17298 17396
END
}

test_files_that_pts_wrote_give_their_values() {
    [[ -d $shared/pts-results ]] || skip "PTS's files are not in ../shared"
    for file in "$shared"/pts-results/*.xml; do
        diff <(values "$file" | cut -d '|' -f 7 | sort -g) \
            <(grep -oP '(?<=<Value>)[0-9.]+(?=<)' "$file" | jq . | sort -g)
    done
    for file in "$shared"/pts-results/merged.*; do
        same "$(values "$file" | cut -d '|' -f 1,5- | xargs)" \
            "T lib|lower|off|4 T lib|lower|on|5 T hib|higher|off|200.5 T hib|higher|on|180.5"
    done
    expect 0 "$vmtax" report "$shared/pts-results/failed-tests.xml"
    has out "3 executions failed"
}

run_tests
