#!/bin/bash
# How long a study is said to take, and what is said where its budget is too short.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

skylake=$top/tests/fixtures/hosts/made-up-skylake-2x20.txt

# Usage: least_seconds SNAPSHOT STUDY [OPTION...]. Leaves the plan in the file out.
least_seconds() {
    expect 0 "$vmtax" plan "${@:2}" --snapshot "$1" --format json
    jq .least_seconds out
}

# Usage: write_study ELEMENTS. The workload `hour` takes an hour, and `minute` a minute.
write_study() {
    local name
    for name in hour:1h minute:1m; do
        echo "<workload typical='${name#*:}'><command>true</command>
            <metric name='t' wall-time='true'/></workload>" >"${name%:*}.xml"
    done
    echo "<study>$1</study>" >study.xml
}

# Usage: check_way_out SNAPSHOT STUDY [OPTION...]. The budget that a warning names must end it.
check_way_out() {
    local least budget
    least=$(least_seconds "$@")
    holds out '(.least_seconds > .budget_seconds) == any(.warnings[]; test("^The budget"))'
    holds out '.least_seconds >= .least_rounds * ([.workloads[].round_seconds] | add)'
    budget=$(jq -r '.warnings[] | capture("--budget (?<it>[0-9]+[mh])").it' out)
    [[ -n $budget ]] || return 0
    same "$(least_seconds "$@" --budget "$budget")" "$least"
    holds out 'all(.warnings[]; test("budget") | not) and .budget_seconds < 1.6 * .least_seconds'
}

test_a_plan_shows_the_minimum_that_its_budget_cannot_hold() {
    write_study '<configuration name="a" place="host"/><configuration name="b" place="host"/>
        <workload file="minute.xml"/><workload file="hour.xml"/>'
    expect 0 "$vmtax" plan study.xml --snapshot "$skylake"
    has out "Duration about 10 h 10 min for 5 rounds, but the budget ends it after 8 h"
    has out "The budget of 8 h cannot hold the minimum of 5 rounds, estimated at 10 h 10 min"
    has out "Choose --budget 12h, or a smaller --size, or fewer workloads with --workload."
    has out "take most: hour (10 h), minute (10 min)."
    check_way_out "$skylake" study.xml

    expect 0 "$vmtax" plan study.xml --snapshot "$skylake" --workload minute
    has out "Duration 10 min to 1 h (the budget is 8 h)"
    lacks out "The budget"
    expect 0 "$vmtax" plan study.xml --snapshot "$skylake" --workload minute --rounds 300
    has out "cannot hold 300 rounds"
    has out "or fewer --rounds."
}

test_less_work_is_not_offered_where_the_boots_spend_the_budget() {
    expect 0 "$vmtax" plan mds --snapshot "$skylake" --budget 10m
    has out "fewer configurations"
    lacks out --size
    lacks out --workload
}

test_a_large_guest_and_a_change_of_smt_take_longer() {
    local small wide large switched shared
    write_study '<configuration name="a"/><configuration name="b"/><method guest-boots="each"/>
        <guest vcpus="2" memory="1G"/><workload file="minute.xml"/>'
    small=$(least_seconds "$skylake" study.xml)
    sed -i 's/vcpus="2"//' study.xml
    wide=$(least_seconds "$skylake" study.xml)
    sed -i 's/memory="1G"//' study.xml
    large=$(least_seconds "$skylake" study.xml)
    sed -i 's/name="b"/& smt="off"/' study.xml
    switched=$(least_seconds "$skylake" study.xml)
    ((600 < small && small < wide && wide < large && large < switched))
    # Ten visits, each with 20 to 30 s beside its minute.
    ((switched >= 10 * 80 && switched <= 10 * 90))
    # Five of the boots give way to a reset.
    sed -i 's/"each"/"shared"/' study.xml
    shared=$(least_seconds "$skylake" study.xml)
    ((switched - shared >= 5 * 15 && switched - shared <= 5 * 25))
}

test_a_reboot_through_a_servers_firmware_takes_minutes() {
    local kexec grub
    write_study '<configuration name="a" host-parameters="nopti"/><workload file="minute.xml"/>'
    grep -v '^boot\.' "$skylake" >host.txt
    kexec=$(least_seconds host.txt study.xml)
    grub=$(least_seconds host.txt study.xml --boot-method grub)
    ((grub - kexec >= 5 * 180))
    printf 'boot.kexec\tyes, if the kernel has a trusted signature\nboot.grub\tyes\n' >>host.txt
    same "$(least_seconds host.txt study.xml)" "$grub"
    expect 0 "$vmtax" plan study.xml --snapshot host.txt
    has out "if it reboots by grub"
}

test_a_workloads_own_size_is_shown_and_counted() {
    local standard
    standard=$(least_seconds "$skylake" l1tf --size standard)
    "$vmtax" show l1tf | sed 's,</study>,<workload name="build-linux" size="full"/>&,' >study.xml
    (($(least_seconds "$skylake" study.xml) > standard))
    holds out 'any(.workloads[]; .name == "build-linux" and .size == "full")'
    same "$(least_seconds "$skylake" study.xml --size standard)" "$standard"
    expect 0 "$vmtax" plan study.xml --snapshot "$skylake"
    has out "build-linux (at size full),"
}

test_the_budget_that_is_named_would_do() {
    check_way_out "$skylake" l1tf --size full --budget 1h
    check_way_out "$skylake" mitigations --boot-method grub --budget 1h
    check_way_out "$skylake" quick --budget 1s
}

test_the_budget_that_is_named_would_do_on_real_hosts() {
    [[ -d $top/../shared/real-hosts ]] || skip "there is no ../shared/real-hosts"
    local snapshot
    for snapshot in "$top"/../shared/real-hosts/{[0-9],cpu}*.txt; do
        check_way_out "$snapshot" guest-vs-host --size full --budget 10m
    done
}

run_tests
