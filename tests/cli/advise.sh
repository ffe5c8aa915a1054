#!/bin/bash
# `advise` on snapshots and on this machine, and the usage of `decide` and `watch`.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

hosts=$top/tests/fixtures/hosts

test_the_status_tells_whether_the_trust_model_is_met() {
    expect 1 "$vmtax" advise --snapshot "$hosts/made-up-skylake-2x20.txt" --format json
    holds out '.schema == 1 and .guests == "untrusted" and .host_users == "untrusted" and
        .is_safe_now == false and .smt == "off" and .parameters == ["nosmt"] and .unknown == [] and
        .open[0] == {vulnerability: "l1tf", vector: "cross_thread"} and .remaining == []'
    expect 1 "$vmtax" advise --snapshot "$hosts/made-up-skylake-2x20.txt" --host-users trusted
    has out "Core scheduling is only partial"
    has out "No guest ever breaks into QEMU"
    has out "A guest that runs strangers' code"
    has out "Paid for, and not needed: - page-table isolation"
    expect 0 "$vmtax" advise --snapshot "$hosts/made-up-genoa-2x96.txt" -o advice.json
    holds advice.json '.is_safe_now and .smt == "on" and .open == []'
}

test_an_unknown_file_is_never_safe_and_stays_text() {
    cp "$hosts/made-up-genoa-2x96.txt" host.txt
    printf '/sys/devices/system/cpu/vulnerabilities/new\tMitigation: \033[2Jsome\n' >>host.txt
    expect 1 "$vmtax" advise --snapshot host.txt --guests trusted --host-users trusted --format json
    holds out '.unknown == ["new"] and (.parameters | index("mitigations=off") | not)'
    expect 1 "$vmtax" advise --snapshot host.txt
    has out "Keep the kernel's default for new"
    lacks out $'\033'
}

test_the_study_of_each_trust_model_can_be_planned() {
    local host guests users
    for host in made-up-skylake-2x20 made-up-rome-2x64 l1tf-full mitigations-off; do
        for guests in trusted untrusted; do
            for users in trusted untrusted; do
                expect 0 "$vmtax" advise --snapshot "$hosts/$host.txt" --guests $guests \
                    --host-users $users --print-study -o advice.xml
                expect 0 "$vmtax" plan advice.xml --snapshot "$hosts/$host.txt" --workload syscall \
                    --format json
                holds out '[.configurations[].name][:2] == ["as-found", "advice"]'
            done
        done
    done
}

test_it_needs_no_store_and_makes_nothing() {
    local status=0
    HOME=$PWD XDG_DATA_HOME=$PWD/data "$vmtax" advise --format json >out 2>err || status=$?
    same "$status" "$(jq 'if .is_safe_now then 0 else 1 end' out)"
    same "$(echo *)" "err out"
}

test_bad_usage_gets_one_line() {
    local case
    printf '%s\n' configuration,workload,value a,w,1 b,w,2 >samples.csv
    for case in "advise --guests maybe|--guests takes trusted or untrusted" \
        "advise --format html|takes text or json" "advise --store absent.db|there is no store" \
        "decide samples.csv --format csv|text, html, markdown or json" \
        "decide samples.csv --host-users no|--host-users takes" "watch --for 8d|from 1s to 7d" \
        "watch --format csv|text, json or prometheus" "watch no-such-vm|no running VM is named"; do
        read -ra words <<<"${case%|*}"
        expect 2 "$vmtax" "${words[@]}"
        has err "${case#*|}"
        same "$(wc -l <err)" 1
    done
}

run_tests
