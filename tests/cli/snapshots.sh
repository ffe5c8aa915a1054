#!/bin/bash
# Plans for hosts that are known by a snapshot.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

hosts=$top/tests/fixtures/hosts
skylake=$hosts/made-up-skylake-2x20.txt

# Usage: plan_json SNAPSHOT STUDY [OPTION...]
plan_json() {
    expect 0 "$vmtax" plan "${@:2}" --snapshot "$1" --format json
}

# Usage: with_lines SNAPSHOT LINE... Writes host.txt. A space in a line stands for the tab.
with_lines() {
    { cat "$1" && printf '%s\n' "${@:2}" | sed 's/ /\t/'; } >host.txt
}

# Usage: vulnerability SNAPSHOT NAME
vulnerability() {
    sed -n "s,^/sys/devices/system/cpu/vulnerabilities/$2\t,,p" "$1"
}

# Usage: node_of_each_cpu SNAPSHOT. Prints {"CPU": NODE}.
node_of_each_cpu() {
    sed -n 's,^/sys/devices/system/node/node\([0-9]*\)/cpulist\t,\1 ,p' "$1" | jq -Rn '
        [inputs | split(" ") | (.[0] | tonumber) as $node | .[1] | split(",")[] |
            split("-") | map(tonumber) | range(.[0]; .[-1] + 1) | {(tostring): $node}] | add'
}

# shellcheck disable=SC2016 # jq's variables
is_well_placed='all(.configurations[]; . as $c |
    ([.guests + .neighbours, 1] | max) as $guests |
    .vcpus >= 1 and .vcpus <= 288 and (.host_cpus | length) == .vcpus * $guests and
    .sockets * $guests == (.cells | length) and all(.cells[]; .vcpus * $c.sockets == $c.vcpus) and
    (.host_cpus - .housekeeping_cpus) == .host_cpus and
    all(range(.vcpus * $guests); ($nodes[0][$c.host_cpus[.] | tostring] // $c.cells[0].node) ==
        $c.cells[. / $c.cells[0].vcpus | floor].node) and
    (.sockets == 1 or [.cells[].node] - [.housekeeping_cpus[] | $nodes[0][tostring]] == []))'

# A refusal is true if the snapshot's own line on the study's subject bears it out.
check_every_study() {
    local -A subjects=([l1tf]=l1tf [mds]=mds [meltdown]=meltdown [meltdown-windows]=meltdown
        [taa]=tsx_async_abort)
    local snapshot study status windows placed=0 refused=0
    for snapshot; do
        node_of_each_cpu "$snapshot" >nodes.json
        for study in $("$vmtax" list studies | sed -n 's/^\([a-z0-9][^ ]*\) .*/\1/p'); do
            status=0 windows=()
            [[ $study != *-windows ]] || windows=(--windows any)
            "$vmtax" plan "$study" "${windows[@]}" --snapshot "$snapshot" --format json >out 2>err ||
                status=$?
            if ((status == 0)); then
                jq -e --slurpfile nodes nodes.json "$is_well_placed" out >/dev/null ||
                    fail "$study is badly placed on $snapshot: $(jq -c .configurations out)"
                ((++placed))
                continue
            fi
            same "$status" 2
            if [[ $study == smt ]] && grep -q 'has no SMT' err; then
                lacks "$snapshot" $'smt/control\ton'
                continue
            fi
            # Some real hosts were dumped with a node whose memory was all in use.
            if [[ $study == smt ]] && grep -qE 'node [0-9]+ has [0-9]{1,3} MiB of memory available' err; then
                ((++refused))
                continue
            fi
            if [[ $study == tuning ]]; then
                has err "none of the study's knobs would change anything"
                lacks "$snapshot" cpufreq/policy
                ((++refused))
                continue
            fi
            case $(vulnerability "$snapshot" "${subjects[$study]-none}") in
            'Not affected') grep -qE 'not affect' err ;;
            '') grep -qE 'the snapshot lacks the vulnerabilities|does not report on' err ;;
            *) [[ $study == taa && $(vulnerability "$snapshot" mds) == Mitigation* ]] ;;
            esac || fail "$study is refused on $snapshot: $(<err)"
            ((++refused))
        done
    done
    ((placed >= 3 * $#))
    measured "$# snapshots: $placed plans and $refused refusals"
}

test_every_study_is_placed_or_truly_refused_on_made_up_hosts() {
    check_every_study "$hosts"/made-up-*.txt
}

test_every_study_is_placed_or_truly_refused_on_real_hosts() {
    [[ -d $top/../shared/real-hosts ]] || skip "there is no ../shared/real-hosts"
    check_every_study "$top"/../shared/real-hosts/{[0-9],cpu}*.txt
}

test_the_reference_host_gets_two_sockets() {
    plan_json "$skylake" l1tf --budget 1m
    holds out '.schema == 1 and .least_seconds > 3600 and .from_snapshot'
    holds out '[.configurations[].guest_boot] == [1, 1, 1, 1]'
    holds out '.configurations[3] | .name == "full" and .place == "guest" and .guests == 1 and
        .vcpus == 64 and .sockets == 2 and .host_cpus[:4] == [4, 4, 5, 5] and
        [.cells[] | [.node, .vcpus]] == [[0, 32], [1, 32]]'
    expect 0 "$vmtax" plan l1tf --snapshot "$skylake"
    has out "made-up-skylake-2x20.txt (a snapshot): 80 threads"
}

test_the_guest_keeps_to_libvirts_limit_in_both_places_and_says_so() {
    plan_json "$hosts/made-up-genoa-2x96.txt" guest-vs-host
    holds out '[.configurations[].vcpus] == [288, 288]'
    holds out 'any(.warnings[]; test("288 vCPUs rather than 304"))'
    echo '<study><guest vcpus="300"/><configuration name="a"/><workload name="syscall"/></study>' >s.xml
    expect 2 "$vmtax" plan s.xml --snapshot "$hosts/made-up-genoa-2x96.txt"
    has err "the nearest is 288"
    sed -i 's/vcpus="300"/machine="pc"/' s.xml
    plan_json "$hosts/made-up-genoa-2x96.txt" s.xml
    holds out '.configurations[0].vcpus == 252'
}

test_isolated_cpus_are_left_out_of_both_places() {
    plan_json "$hosts/made-up-isolcpus.txt" guest-vs-host
    holds out '[.configurations[].host_cpus] == [[1, 9], [1, 9]]'
    holds out 'any(.warnings[]; test("2-7,10-15 are isolated"))'
    plan_json "$hosts/made-up-isolcpus.txt" guest-vs-host --place guest
    holds out '.configurations[0] | .vcpus == 12 and .housekeeping_cpus == [0, 1, 8, 9]'
}

test_libvirts_cpuset_is_respected() {
    local slice=/sys/fs/cgroup/machine.slice
    with_lines "$skylake" "$slice/cpuset.cpus.effective 10-19,30-39,50-59,70-79" \
        "vmtax.cpuset.cpus 0-3,40-43"
    plan_json host.txt l1tf
    holds out '.configurations[0] | .vcpus == 32 and
        all(.host_cpus[], .housekeeping_cpus[]; . % 20 >= 10)'
    expect 2 "$vmtax" plan guest-vs-host --snapshot host.txt
    has err "no core is left"
    plan_json host.txt quick
    holds out 'all(.configurations[]; .place == "guest")'

    with_lines "$skylake" "$slice/cpuset.cpus.effective 0-79" "$slice/cpuset.mems.effective 1"
    plan_json host.txt l1tf
    holds out '[.configurations[0].cells[].node] == [1]'
    with_lines "$skylake" "$slice/cpuset.cpus.effective 10-19" "libvirt.driver embedded"
    plan_json host.txt l1tf
    holds out '.configurations[0].vcpus == 64'
}

test_hybrid_cores_are_not_mixed() {
    with_lines "$hosts/made-up-bhi-of-april-2024.txt" "/sys/devices/cpu_atom/cpus 4-7,12-15"
    plan_json host.txt guest-vs-host
    holds out 'all(.configurations[].host_cpus[]; . % 8 < 4)'
    holds out 'any(.warnings[]; test("4-7,12-15 are on cores of another kind"))'
}

test_what_a_snapshot_lacks_is_said_to_be_unknown() {
    grep -v 'libvirt\.' "$skylake" >host.txt
    plan_json host.txt l1tf
    holds out 'any(.warnings[]; test("Unknown.*limit on vCPUs"))'
    grep -v vulnerabilities "$skylake" >host.txt
    expect 2 "$vmtax" plan l1tf --snapshot host.txt
    has err "the snapshot lacks the vulnerabilities, so it is unknown"
    expect 0 "$vmtax" doctor --snapshot host.txt
    has out "Unknown the snapshot lacks the vulnerabilities"
}

test_doctor_leads_with_what_can_run_and_gives_each_other_study_a_line() {
    expect 0 "$vmtax" doctor --snapshot "$hosts/made-up-genoa-2x96.txt"
    head -n 2 out >first
    has first "What this host can do next quick yes: 'vmtax run quick'"
    sed -n '/^Studies that it cannot run/,/^$/p' out | tail -n +2 | tr -s ' ' >refused
    diff - refused <<END
 l1tf L1TF does not affect this CPU
 mds this CPU is not affected by mds
 meltdown this CPU is not affected by meltdown
 meltdown-windows this CPU is not affected by meltdown
 taa this CPU offers no TSX and is not affected by tsx_async_abort
 tuning none of the study's knobs would change anything here

END
    lacks out flush
}

test_a_plan_shows_what_differs_and_its_json_the_whole_lines() {
    expect 0 "$vmtax" plan mitigations --snapshot "$hosts/made-up-genoa-2x96.txt"
    has out "no-srso host spec_rstack_overflow=off, guest spec_rstack_overflow=off no-tsa"
    has out "the configuration's words, and panic=5 vmtax.trial=RUN-N;"
    same "$(grep -c '288 vCPU(s) on CPUs' out)" 1
    lacks out flush
    lacks out root=
    plan_json "$hosts/made-up-genoa-2x96.txt" mitigations
    holds out '.configurations[1].host_command_line ==
        "root=/dev/sda2 ro mitigations=off panic=5 vmtax.trial=RUN-N"'
}

test_a_list_of_expected_names_is_whole() {
    expect 2 "$vmtax" show nothing-like-it
    has err "expected one of: guest-vs-host,"
    has err ", zstd"
}

test_a_snapshot_reads_the_same_after_mail_or_windows() {
    plan_json "$skylake" l1tf
    mv out clean.json
    { printf '\xef\xbb\xbf# From the lab\n\n' && expand "$skylake" | sed 's/$/ \r/'; } >mailed.txt
    plan_json mailed.txt l1tf
    cmp out clean.json
    iconv -t UTF-16 "$skylake" >redirected.txt
    plan_json redirected.txt l1tf
    cmp out clean.json
}

test_a_broken_snapshot_is_refused_with_the_cause() {
    head -n 40 "$skylake" >host.txt
    expect 2 "$vmtax" plan quick --snapshot host.txt
    has err "host.txt is no whole snapshot: it has no line for /sys/devices/system/cpu/cpu"
    cat "$skylake" "$skylake" >host.txt
    expect 2 "$vmtax" doctor --snapshot host.txt
    has err "several hosts"
    expect 2 "$vmtax" plan quick --snapshot "$top/configs/studies/quick.xml"
    has err "quick.xml:1: expected a path, a tab and a line"
    expect 2 "$vmtax" plan quick --snapshot absent.txt
    has err "cannot read absent.txt"
}

test_nothing_runs_on_a_snapshot() {
    expect 2 "$vmtax" run quick --snapshot "$skylake" --store store.db
    has err "nothing can be run on a snapshot"
    expect 2 "$vmtax" doctor --probe --snapshot "$skylake"
    has err "nothing can be run on a snapshot"
    [[ ! -e store.db ]]
}

test_a_study_sets_halt_poll_ns_where_the_host_has_it() {
    cat >poll.xml <<END
<study>
  <configuration name="usual"/>
  <configuration name="no-poll"><set knob="halt_poll_ns" value="0"/></configuration>
  <workload name="syscall"/>
</study>
END
    expect 2 "$vmtax" plan poll.xml --snapshot "$skylake"
    has err "sets halt_poll_ns, but this host has no /sys/module/kvm/parameters/halt_poll_ns"
    with_lines "$skylake" "/sys/module/kvm/parameters/halt_poll_ns 200000"
    expect 0 "$vmtax" plan poll.xml --snapshot host.txt
    has out "no-poll halt_poll_ns 0"
    has out "needs root and consent"
    has out "Under 'no-poll', halt_poll_ns is 0 instead of 200000."
    sed -i s/halt_poll_ns/halt-poll-ns/ poll.xml
    expect 2 "$vmtax" plan poll.xml --snapshot host.txt
    has err "poll.xml:3: there is no knob 'halt-poll-ns'; did you mean 'halt_poll_ns'?"
}

test_this_hosts_snapshot_gives_its_plan_and_not_its_identity() {
    export VMTAX_CACHE_DIR=$PWD/cache
    expect 0 "$vmtax" snapshot -c qemu:///embed -o host.txt
    lacks host.txt "$(</proc/sys/kernel/random/boot_id)"
    lacks host.txt hostname
    lacks host.txt machine-id
    lacks host.txt root=
    "$vmtax" plan quick -c qemu:///embed --format json | jq -c .configurations >direct.json
    plan_json host.txt quick
    same "$(jq -c .configurations out)" "$(<direct.json)"
}

test_floating_vcpus_have_the_forty_cores_of_the_reference() {
    plan_json "$skylake" l1tf
    holds out 'any(.warnings[]; test("64 vCPUs stay pinned to 32 of the 40 cores.*\"floating\""))'
    "$vmtax" show l1tf | sed 's/<guest /&placement="floating" /' >floating.xml
    plan_json "$skylake" floating.xml --place guest --place host
    holds out 'all(.warnings[]; test("pinned|left over") | not)'
    holds out '.configurations | length == 6 and all(.placement == "floating" and .vcpus == 64)'
    holds out '.configurations[] | select(.name == "full") | .overcommit + 0 == 1.6 and
        [.cells[].allowed_cpus] == [[range(20)], [range(20; 40)]] and
        (.host_cpus | length) == 64 and .host_cpus[:32] - .cells[0].allowed_cpus == []'
    expect 0 "$vmtax" plan floating.xml --snapshot "$skylake"
    has out "SMT on; 64 vCPU(s) floating on CPUs 0-79"
    has out "SMT off; 64 vCPU(s) floating on CPUs 0-39 (overcommitted)"
}

test_no_vcpu_floats_onto_an_isolated_or_slower_cpu() {
    echo '<study><configuration name="a" placement="floating"/><workload name="syscall"/></study>' >s.xml
    plan_json "$hosts/made-up-isolcpus.txt" s.xml
    holds out '.configurations[0].cells[0].allowed_cpus == [0, 1, 8, 9]'
    holds out 'any(.warnings[]; test("2-7,10-15 are isolated"))'
    with_lines "$hosts/made-up-bhi-of-april-2024.txt" "/sys/devices/cpu_atom/cpus 4-7,12-15"
    plan_json host.txt s.xml
    holds out '.configurations[0].cells[0].allowed_cpus == [0, 1, 2, 3, 8, 9, 10, 11]'
}

run_tests
