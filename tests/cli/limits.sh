#!/bin/bash
# Each input past its limit in docs/limits.md is refused in one line, in bounded memory and time.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# The sanitizers reserve more address space than any limit allows.
plain=${VMTAX_PLAIN:-$vmtax}
metric='<metric name="m" unit="s" better="lower" wall-time="true"/>'

# Usage: is_refused TEXT ARGUMENT... The limit on CPU time does not depend on the machine's load.
is_refused() {
    (
        ulimit -v 1000000 -t 30
        expect 2 timeout 300 "$plain" "${@:2}"
    )
    has err "$1"
    same "$(wc -l <err)" 1
}

# Usage: repeat COUNT TEXT, in which each @ becomes the number of the repetition.
repeat() {
    if [[ $2 == *@* ]]; then
        seq "$1" | sed "s|.*|${2//@/\&}|"
    else
        { yes -- "$2" || true; } | head -n "$1" | tr -d '\n'
    fi
}

# These three take the inside of a file on standard input.
study_is_refused() {
    { echo "<study><configuration name='a'/>" && cat && echo '</study>'; } >study.xml
    is_refused "$1" plan study.xml
}

workload_is_refused() {
    { echo "<workload><command>true</command>$metric" && cat && echo '</workload>'; } >w.xml
    study_is_refused "$1" <<<'<workload file="w.xml"/>'
}

composite_is_refused() {
    { echo '<PhoronixTestSuite>' && cat && echo '</PhoronixTestSuite>'; } >composite.xml
    is_refused "$1" report composite.xml
}

csv_is_refused() {
    { echo configuration,workload,value,run && cat; } >samples.csv
    is_refused "$1" report samples.csv
}

# Takes its TestSettings on standard input.
write_profile() {
    mkdir -p demo
    touch demo/install.sh
    echo "<PhoronixTestSuite><TestInformation><Proportion>HIB</Proportion></TestInformation>
        <TestSettings>$(cat)</TestSettings></PhoronixTestSuite>" >demo/test-definition.xml
    echo '<PhoronixTestSuite><ResultsParser><OutputTemplate>#_RESULT_#</OutputTemplate>
        </ResultsParser></PhoronixTestSuite>' >demo/results-definition.xml
}

profile_is_refused() {
    study_is_refused "$1" <<<"<profile directory='demo'>${2-}</profile>"
}

test_endless_input() {
    is_refused "limit of 1 MiB" plan /dev/zero
    is_refused "limit of 1 MiB" plan <(yes '<study>')
    is_refused "limit of 256 MiB" report /dev/zero
    is_refused "limit of 256 MiB" import --store store.db <(yes a,b,1)
    [[ ! -e store.db ]]
    mkfifo silent
    workload_is_refused "not a regular file" <<<'<file name="a" from="silent"/>'
    workload_is_refused "not a regular file" <<<'<file name="a" from="/dev/zero"/>'
    study_is_refused "there is no file" <<<'<workload file="silent"/>'
    is_refused "is not a vmtax store" report --store silent
}

test_large_files() {
    truncate -s 17M large
    truncate -s 100G huge
    is_refused "limit of 256 MiB" check huge
    study_is_refused "limit of 1 MiB" <<<'<workload file="large"/>'
    workload_is_refused "limit of 64 GiB" <<<'<file name="a" from="huge"/>'
    { echo '{"systems": "' && repeat 17000 "$(repeat 1024 a)"; } >export.json
    is_refused "limit of 16 MiB for an export" report export.json
}

test_entities_are_never_expanded() {
    local level entities='<!ENTITY e0 "aaaaaaaaaa">'
    for level in {1..12}; do
        entities+="<!ENTITY e$level '$(repeat 10 "&e$((level - 1));")'>"
    done
    echo "<!DOCTYPE study [$entities]><study title='&e12;'/>" >study.xml
    is_refused "a DOCTYPE is not allowed" plan study.xml
    echo "<!DOCTYPE a [$entities]><PhoronixTestSuite>&e12;</PhoronixTestSuite>" >composite.xml
    is_refused "a DOCTYPE is not allowed" report composite.xml
}

test_deep_nesting() {
    repeat 100000 '<a>' | study_is_refused "nested deeper than the limit of 256"
    repeat 100000 '<a>' | composite_is_refused "256"
    repeat 100000 '{"a":' >export.json
    is_refused "maximum parsing depth" report export.json
}

test_many_attributes() {
    echo "<a $(repeat 80000 "a@=''")/>" | tee tag | study_is_refused "limit of 256 attributes"
    composite_is_refused "limit of 256 attributes" <tag
    repeat 300 '<a xmlns:n@="u"/>' | study_is_refused "limit of 256 namespaces"
}

test_many_parts() {
    repeat 64 '<configuration name="c@"/>' | study_is_refused "at most 64"
    repeat 1025 '<workload name="syscall"/>' | study_is_refused "at most 1024"
    repeat 65 '<variant name="v@"/>' | workload_is_refused "at most 64"
    repeat 64 "${metric/\"m\"/\"m@\"}" | workload_is_refused "at most 64"
    echo "<setup>$(repeat 65537 a)</setup>" | workload_is_refused "up to 64 KiB"
}

# shellcheck disable=SC2016 # vmtax's variables
test_workloads_that_multiply() {
    local variable variants
    variable="<variable name='a' value='$(repeat 4096 a)'/>" variants=$(repeat 64 '<variant name="v@"/>')
    echo "$variable<file name='f'>$(repeat 2000 '${a}')</file>" | workload_is_refused "limit of 4 MiB"
    echo "$variable$variants<setup>$(repeat 10000 '${a} ')</setup>" | workload_is_refused "limit of 64 MiB"
    echo "$variants<file name='f'>$(repeat 900000 a)</file>" | workload_is_refused "limit of 64 MiB"
    truncate -s 16M large
    { repeat 12 '<file name="f@" from="large"/>' && repeat 8 '<file name="g@" from="large"/>'; } |
        workload_is_refused "limit of 256 MiB"
    echo "<workload><command>true</command>$metric<!-- $(repeat 900000 a) --></workload>" >w.xml
    repeat 1000 '<workload file="w.xml"/>' | study_is_refused "limit of 64 MiB"
    local number
    for number in {1..17}; do
        echo "<workload><command>true</command>$metric$variants</workload>" >"w$number.xml"
    done
    repeat 17 '<workload file="w@.xml"/>' | study_is_refused "at most 1024"
}

test_profiles() {
    local menu='<Menu><Entry><Name>x</Name></Entry><Entry><Name>y</Name></Entry></Menu>'
    repeat 65 "<Option><Identifier>o@</Identifier>$menu</Option>" | write_profile
    profile_is_refused "at most 64"
    repeat 64 "<Option><Identifier>o@</Identifier>$menu</Option>" | write_profile
    profile_is_refused "over 256 workloads" \
        "$(repeat 64 '<option name="o@" value="x"/><option name="o@" value="y"/>')"
    echo "<Default><Arguments>$(repeat 70000 a)</Arguments></Default>" | write_profile
    profile_is_refused "limit of 64 KiB"
    echo "<Option><Identifier>o</Identifier></Option><!-- $(repeat 900000 a) -->" | write_profile
    profile_is_refused "limit of 64 MiB" "$(repeat 256 '<option name="o" value="@"/>')"
    repeat 300000 '<a/>' | write_profile
    profile_is_refused "limit of 1 MiB"
    truncate -s 16M demo/{a,b,c}
    profile_is_refused "limit of 32 MiB"
    touch demo/{1..64}
    profile_is_refused "more than 64 files"
}

test_samples_as_csv() {
    { yes a,b,1, || true; } | head -n 2000000 | csv_is_refused "limit of 2000000 lines"
    repeat 5000 , | csv_is_refused "limit of 4096 fields"
    repeat 30000 "$(repeat 1000 a)" | csv_is_refused "limit of 16 KiB"
    repeat 1001 c@,w,1, | csv_is_refused "limit of 1000 configurations"
    repeat 20001 a,w,1,@ | csv_is_refused "limit of 20000 runs"
    { repeat 1000 c@,w,1, && repeat 2001 c1,w@,1,; } | csv_is_refused "limit of 2000000 results times"
}

test_a_header_or_round_past_its_limit() {
    local header=configuration,workload,value
    printf '%s\n' "$header$(repeat 4094 ,x)" >samples.csv
    is_refused "limit of 4096 fields" report samples.csv
    printf '%s\n' "$(repeat 70 "$(repeat 1000 x),")$header" >samples.csv
    is_refused "limit of 64 KiB" report samples.csv
    { repeat 49 title@ && printf '%s\n' "$header,round" a,w,1,1000000.0; } >samples.csv
    expect 0 "$vmtax" report samples.csv
    sed s/1000000.0/1000001/ samples.csv >round.csv
    is_refused "limit of 1000000" report round.csv
    sed -i '1i title' samples.csv
    is_refused "samples.csv:51: the header has more than the limit of 49 lines above it" report samples.csv
}

test_memory_that_runs_out_gives_one_line() {
    local floor=50000 extra status
    until (ulimit -v "$floor" && "$plain" --version) &>/dev/null; do
        (((floor += 10000) < 1000000)) || skip "this build cannot run under a limit"
    done
    { echo run,time,configuration,workload,value && repeat 20000 n@,2026-01-15,a,w,1; } >samples.csv
    for extra in 2000 7000 13000 21000; do
        status=0
        (ulimit -v $((floor + extra)) && exec "$plain" import samples.csv --store store.db) 2>err || status=$?
        same "$status $(wc -l <err)" "3 1"
        has err "out of memory"
    done
    (ulimit -v $((floor + 100000)) && expect 0 "$plain" check samples.csv)
}

test_results_of_pts() {
    local entry='<Entry><Identifier>s@</Identifier><Value>1</Value></Entry>'
    repeat 1000001 '<Result/>' | composite_is_refused "limit of 1000000 results and entries"
    echo "<Result><Title>$(repeat 20000 a)</Title></Result>" | composite_is_refused "limit of 16 KiB"
    echo "<Result><Data>$(repeat 1000 "$entry")</Data></Result>$(repeat 2000 '<Result/>')" |
        composite_is_refused "limit of 2000000 results times"
    {
        echo '<Result><Data>'
        for _ in 1 2; do
            echo '<Entry><Identifier>a</Identifier><RawString>' && repeat 2600 "$(repeat 1000 1:)"
            echo '</RawString></Entry>'
        done
        echo '</Data></Result>'
    } | composite_is_refused "limit of 5000000 samples"
    { echo '{"a": [' && repeat 1000000 '{},'; } >export.json
    is_refused "limit of 1000000 objects" report export.json
    { printf ',title\n ,,a\n' && repeat 100 part@,,x; } >export.csv
    is_refused "limit of 100 lines" report export.csv
    for _ in {1..101}; do
        printf '%s\n' a: 'Processor: P' 'OS: O' Title 'Seconds < Lower Is Better' 'a . 1 |=='
    done >export.txt
    is_refused "limit of 100 exports" report export.txt
}

test_a_line_that_keeps_a_pattern_busy() {
    { echo 'Seconds < Lower Is Better' && echo a && repeat 400000 'a . ' && echo a; } >export.txt
    sed -i '1s/$/ a/' export.txt
    is_refused "limit of 3 s" report export.txt
}

test_image_archives() {
    export VMTAX_CACHE_DIR=$PWD/cache
    mkdir -p image many
    truncate -s 65G image/root.img
    tar -czSf large.tar.gz image
    is_refused "limit of 64 GiB" image import large.tar.gz
    touch many/{1..1001}
    tar -czf many.tar.gz many
    is_refused "limit of 1000 files" image import many.tar.gz
    is_refused "cannot import /dev/zero" image import /dev/zero
    prints_nothing find cache -type f -size +0
}

run_tests
