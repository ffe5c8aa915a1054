#!/bin/bash
# The HTML report, as Chromium shows it.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/browser.sh
. "$top/tests/support/browser.sh"

# Usage: samples HOST NIGHT. Against off, on halves redis; full costs nginx 30% and gains in a10.
samples() {
    awk -v start="$1,n$2,2026-01-0$2" 'BEGIN {
        print "host,run,time,study,configuration,round,workload,better,value,exits,flushes,seconds"
        split("off on full", configurations)
        split("nginx a10 redis a9", workloads)
        split("100 100 100 100  100 100 50 100  70 120 90 100", values)
        for (round = 1; round <= 5; round++)
            for (c = 1; c <= 3; c++)
                for (w = 1; w <= 4; w++)
                    print start ",l1tf," configurations[c] "," round "," workloads[w] ",higher," \
                        values[4 * c - 4 + w] + (round + c * w) % 5 / 10 - 0.2 ",1000,10,1" }'
}

make_page() {
    { samples lab1 1 && samples lab1 2; } >samples.csv
    "$vmtax" report samples.csv --format html -o page.html
}

# Usage: choose NAME VALUE
choose() {
    page "const field = document.querySelector('[name=$1]'); field.value = '$2';
        field.dispatchEvent(new Event('input', { bubbles: true }))" >/dev/null
}

# Every section that goes by result shows these, in this order.
results_are() {
    same "$(page '[".forest [colspan]", ".samples b", ".counters [colspan]", ".history b"]
        .map((selector) => shown(selector).join(" "))')" "$1|$1|$1|$1"
}

test_results_are_sorted() {
    make_page
    page_open page.html
    results_are "nginx a10 redis a9"
    choose order name
    results_are "a9 a10 nginx redis"
    choose order cost
    same "$(page 'shown(".samples b").slice(0, 2)')" "redis|nginx"
    choose column 2
    results_are "nginx redis a9 a10"
    choose order gain
    results_are "a10 a9 redis nginx"
    choose order study
    results_are "nginx a10 redis a9"
    same "$(page 'document.querySelector(".forest").firstElementChild.tagName')" THEAD
    page_is_quiet
}

test_results_are_filtered() {
    make_page
    page_open page.html
    page 'document.querySelector("[name=words]").focus()' >/dev/null
    browser_call Input.insertText '{"text": "I X"}' >/dev/null
    results_are nginx
    same "$(page 'shown("output")')" "1 of 4 results"
    choose words ""
    choose verdict slower
    results_are "nginx redis"
    same "$(page '[".forest [scope=row]", ".forest .verdict", ".samples th"].map(shown).map(String)')" \
        "full,on,full|slower,slower,slower|off,full,off,on,full"
    choose column 1
    results_are redis
    same "$(page '[shown(".forest [scope=row]"), shown(".samples th")].map(String)')" "on|off,on"
    choose verdict faster
    results_are ""
    page_is_quiet
}

test_ratios_without_intervals_are_filtered_by_their_side() {
    samples lab1 1 | awk -F, -v OFS=, 'NR == 1 || $6 == 1 { $6 = ""; print }' >samples.csv
    "$vmtax" report samples.csv -o page.html
    page_open page.html
    choose column 2
    choose verdict cost
    same "$(page 'shown(".forest [colspan]").map((name) => name.trim())')" "nginx|redis"
    choose verdict gain
    same "$(page '[shown(".samples b").includes("a10"), shown(".forest td").some((text) => /costs/.test(text))]
        .map(String)')" "true|false"
}

test_find_matches_versions_configurations_and_failures() {
    printf '%s\n' configuration,workload,version,better,value,status \
        {off,on,full},{redis\,7.2,nginx\,1.25},higher,100,ok {on,full},fio,3.1,higher,,failed >samples.csv
    "$vmtax" report samples.csv -o page.html
    page_open page.html
    choose words 7.2
    same "$(page 'shown("output, .samples b, .failure")')" "1 of 2 results, 0 of 2 failures|redis"
    choose words full
    same "$(page 'shown(".forest [scope=row], .failure h3")')" "full|full|Failed: fio in full"
    choose words fio
    same "$(page 'shown("output")')" "0 of 2 results, 2 of 2 failures"
    page_is_quiet
}

test_a_point_of_a_history_is_read_under_the_pointer() {
    { samples lab1 1 && samples lab1 2 | sed 's/,redis,higher,[0-9.]*,/,redis,higher,77,/' &&
        samples lab1 9; } >samples.csv
    "$vmtax" report samples.csv -o page.html
    page_open page.html
    browser_call Input.dispatchMouseEvent "$(page 'location.hash = "history-1";
        const chart = document.querySelector(".history [data-result=\"2\"] .chart");
        chart.scrollIntoView({ block: "center" });
        const { x, y, width } = chart.getBoundingClientRect();
        JSON.stringify({ type: "mousePressed", button: "left", x: x + width / 8, y: y + 20 })')" >/dev/null
    same "$(page 'shown(".readout")')" "2026-01-02: 77.00"
    page_is_quiet
}

test_on_a_phone_links_land_and_charts_fill_their_cards() {
    make_page
    WIDTH=390 page_open page.html
    same "$(page 'document.querySelector(".to-record").click();
        for (const card of document.querySelectorAll(".card")) card.style.contentVisibility = "visible";
        Math.abs(document.querySelector("#record-1").getBoundingClientRect().top) < 20')" true
    same "$(page '[...document.querySelectorAll(".chart")]
        .every((chart) => chart.clientWidth > 0.9 * chart.closest(".card").clientWidth)')" true
    same "$(page '[...document.querySelector(".forest [data-column]").cells].slice(3, 6)
        .map((cell) => getComputedStyle(cell, "::before").content)')" '"ratio "|"95% interval "|"rounds "'
}

test_it_is_whole_without_scripts() {
    make_page
    NO_SCRIPTS=true page_open page.html
    same "$(page 'shown(".controls").length')" 0
    same "$(page 'shown(".answer .cost b, .answer .verdict")')" "costs 15.9%|slower|costs 6.8%|slower"
    results_are "nginx a10 redis a9"
    same "$(page 'document.querySelectorAll(".plot > svg:not([aria-label], [aria-hidden])").length')" 0
}

# A ratio lies under its tick, and a bar is as long as its mean.
test_charts_show_their_figures() {
    make_page
    page_open page.html
    same "$(page 'const box = (element) => element.getBoundingClientRect();
        const x = (element) => box(element).x + box(element).width / 2;
        const marks = document.querySelector(".forest").querySelectorAll(".mark");
        const tick = (text) => [...document.querySelectorAll(".forest text")].find((t) => t.textContent == text);
        const bars = document.querySelectorAll(".samples [data-result=\"2\"] rect");
        [Math.abs(x(marks[0]) - x(tick("1"))) < 2, Math.abs(x(marks[3]) - x(tick("1.2"))) < 2,
            (box(bars[1]).width / box(bars[0]).width).toFixed(2)].map(String)')" "true|true|0.50"
}

test_hostile_names_stay_text() {
    local name=$'</script></title></style></svg>"\'><img src=x onerror=document.title=1>&amp;<!--%s'
    local field="\"${name//\"/\"\"}\"" text="'${name//\'/\'\'}'" night round
    {
        echo host,study,run,time,configuration,round,workload,metric,unit,version,value,exits,kernel
        for night in 1 2; do
            for round in 1 2; do
                for row in {off,"$field",on},"$round",{a,"$field"}; do
                    echo "$field,$field,n$night,2026-01-0$night,$row,$field,$field,$field,$round,1,$field"
                done
            done
        done
    } >samples.csv
    "$vmtax" import samples.csv --store store.db &>/dev/null
    sqlite3 store.db "
        UPDATE visit SET state = json_object('guest', json_object('vulnerabilities',
            json_object($text, configuration)));
        UPDATE run SET label = $text || id, resolved_study = json_object('file', $text, 'source', $text);
        INSERT INTO warning (run_id, text) VALUES (2, $text);
        UPDATE execution SET status = 'failed', failure = $text, command = $text WHERE id = 24;
        INSERT OR REPLACE INTO output (execution_id, stdout, stderr)
            VALUES (24, CAST($text AS BLOB), x'001bff');"
    "$vmtax" report store.db --format html -o page.html
    page_open page.html
    choose order name
    same "$(page 'document.querySelectorAll("img, script, style, [onerror]").length')" 2
    same "$(page 'shown(".history b")')" "$name: $name|a: $name"
    same "$(page 'document.title')" "$name on $name · vmtax"
    for selector in '.answer tbody + tbody th' '.warnings li + li' '.card samp' '.card .block' \
        '.samples tr + tr th' '.facts tr + tr .tag' 'option[value=\"1\"]' 'details pre'; do
        same "$(page "document.querySelector(\"$selector\").textContent")" "$name"
    done
    eval "set -- $(page 'shown(".command")')"
    same "$3" "$name"
    page_is_quiet
}

test_the_policy_stops_what_gets_in() {
    make_page
    echo 'document.title = "loaded"' >other.js
    echo 'main { display: none }' >other.css
    sed -i 's|<main>|<script>document.title = "ran"</script><script src="other.js"></script>&|
        s|<main>|<link rel="stylesheet" href="other.css">&|' page.html
    page_open page.html
    same "$(page '[document.title, shown("main").length, shown(".controls").length].map(String)')" \
        "l1tf on lab1 · vmtax|1|1"
    has events "Content Security Policy"
}

colours() {
    page 'const { color, backgroundColor } = getComputedStyle(document.body);
        [color, backgroundColor].map((rgb) => rgb.match(/\d+/)[0] > 127 ? "light" : "dark")'
}

test_it_prints_dark_on_white_and_says_what_is_filtered() {
    make_page
    SCHEME=dark page_open page.html
    same "$(colours)" "light|dark"
    SCHEME=dark MEDIA=print WIDTH=680 page_open page.html
    same "$(colours)" "dark|light"
    same "$(page '[shown("nav, .controls").length, document.documentElement.scrollWidth].map(String)')" "0|680"
    same "$(page 'const folds = [...document.querySelectorAll("main > article summary")];
        folds.length > 0 && folds.every((fold) =>
            fold.checkVisibility() && getComputedStyle(fold, "::after").content.includes("not printed"))')" true
    choose words redis
    same "$(page 'shown("output")')" "1 of 4 results"
    browser_call Page.printToPDF '{}' | jq -r .result.data | base64 -d >page.pdf
    same "$(head -c 5 page.pdf)" %PDF-
}

# With as many configurations and classes as `mitigations` has on a server that needs them all.
test_a_decision_prints_on_one_page() {
    awk 'BEGIN {
        print "configuration,round,workload,class,better,value"
        split("parallel serial scheduler service storage network", classes)
        for (round = 1; round <= 3; round++)
            for (c = 1; c <= 16; c++)
                for (w = 1; w <= 6; w++)
                    print "no-mitigation-" c "," round ",w" w "," classes[w] ",higher," 100 + c * w + round % c / 9 }' >samples.csv
    "$vmtax" import samples.csv --store store.db
    sqlite3 store.db "UPDATE visit SET state = '$(jq -Rnc '{host: {smt_active: true, vulnerabilities:
        ([inputs | capture("vulnerabilities/(?<key>\\w+)\t(?<value>.*)")] | from_entries)}}' \
        "$top/tests/fixtures/hosts/made-up-skylake-2x20.txt")'"
    "$vmtax" decide --store store.db -o page.html
    has page.html "across threads: L1TF, MDS"
    MEDIA=print page_open page.html
    page_is_quiet
    browser_call Page.printToPDF '{}' | jq -r .result.data | base64 -d >page.pdf
    same "$(grep -ac '/Type /Page$' page.pdf)" 1
}

test_long_names_fit_a_phone() {
    local long
    long=$(printf 'W%.0s' {1..120})
    { samples lab1 1 && samples lab1 2; } | sed "s/,full,/,$long,/; s/,redis,/,$long,/" >samples.csv
    printf 'lab1,n2,2026-01-02,l1tf,wild,%s,nginx,higher,%s,1,1,1\n' 1 70 2 100 >>samples.csv
    "$vmtax" report samples.csv --format html -o page.html
    WIDTH=360 page_open page.html
    page 'for (const fold of document.querySelectorAll("details")) fold.open = true' >/dev/null
    same "$(page 'document.documentElement.scrollWidth')" 360
}

test_each_run_of_a_fleet_has_its_own_controls() {
    { samples lab1 1 && samples lab2 2 && samples lab1 3; } >samples.csv
    "$vmtax" report samples.csv --format html -o page.html
    page_open page.html
    same "$(page 'shown("h1")')" "2 runs|l1tf on lab2|l1tf on lab1"
    same "$(page '[...document.links].filter((link) => !document.querySelector(link.hash)).length')" 0
    choose words redis
    same "$(page '[1, 2].map((run) => shown("#run-" + run + " .samples b").join(" "))')" "redis|nginx a10 redis a9"
    page_is_quiet
}

run_tests_with_browser
