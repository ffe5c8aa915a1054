#!/bin/bash
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh

store=/results/l1tf.db
shortened=(--workload vm-exit --size smoke --rounds 1 --seed 2 --store "$store")
l1tf=(run l1tf "${shortened[@]}")
found=$(host_state)

# Usage: of CONFIGURATION SQL_EXPRESSION
of() {
    query "$store" "SELECT $2 FROM sample JOIN visit ON visit.id = visit_id
        WHERE sample.configuration = '$1' AND sample.status = 'ok'"
}

# Usage: is_refused TEXT COMMAND...
is_refused() {
    local before
    before=$(host_state)
    expect 2 "${@:2}"
    has err "$1"
    same "$(host_state)" "$before"
    [[ ! -e $store ]]
}

test_an_ordinary_user_is_refused() {
    is_refused "only root may" setpriv --reuid=nobody --regid=nogroup --clear-groups \
        "$vmtax" "${l1tf[@]}" --yes
}

test_an_unloaded_module_and_ept_0_are_refused() {
    trap 'modprobe -r kvm_intel; modprobe kvm_intel' EXIT
    modprobe -r kvm_intel
    is_refused "kvm_intel module is not loaded" "$vmtax" "${l1tf[@]}" --yes
    modprobe kvm_intel ept=0
    is_refused "runs without EPT" "$vmtax" "${l1tf[@]}" --yes
}

test_nothing_changes_without_consent() {
    is_refused "add --yes" "$vmtax" "${l1tf[@]}"
    has err "no reboot"
}

# libvirt then reads the guest's CPU back with one command, not 300, which halves a visit here.
shorten_guest_starts() {
    find "$VMTAX_CACHE_DIR" -path '*/qemu/capabilities/*.xml' \
        -exec sed -i /cpu-unavailable-features/d {} +
}

test_the_manuals_commands_for_root_run_the_study() {
    shorten_guest_starts
    local words
    while read -r -a words; do
        if [[ ${words[0]} == run ]]; then
            "$vmtax" "${words[@]}" "${shortened[@]}" --yes >/results/report.txt
        else
            expect 0 "$vmtax" "${words[@]}" --store "$store"
        fi </dev/null
    done < <(sed -n 's/^sudo vmtax //p' /opt/manual-commands)
    has /results/report.txt "mulated"
    same "$(query "$store" 'SELECT status, emulated FROM run')" "complete|1"
}

test_each_sample_has_the_kernels_own_line() {
    local line="json_extract(state, '\$.host.vulnerabilities.l1tf')"
    local start='Mitigation: PTE Inversion; VMX:'
    same "$(of unmitigated "$line")" "$start vulnerable"
    same "$(of default "$line")" "$start conditional cache flushes, SMT vulnerable"
    same "$(of always-flush "$line")" "$start cache flushes, SMT vulnerable"
    same "$(of full "$line")" "$start cache flushes, SMT disabled"
}

test_kvm_counted_the_flushes_of_each_mode() {
    measured "flushes per exit: $(query "$store" "SELECT configuration,
        round(1.0 * flushes / exits, 3) FROM sample" | xargs)"
    same "$(of unmitigated 'flushes = 0 AND exits >= 1000')" 1
    same "$(of default 'flushes > 0 AND flushes < 0.5 * exits')" 1
    same "$(of always-flush 'flushes > 0.9 * exits')" 1
    same "$(of full 'flushes > 0.9 * exits')" 1
    same "$(query "$store" "SELECT count(*) > 0, count(*) = count(counter.value), sum(counter.value) > 0,
        min(counter.value < exits) FROM execution
        LEFT JOIN counter ON execution_id = id AND name = 'halt_exits' WHERE status = 'ok'")" "1|1|1|1"
}

test_flushing_makes_exits_slower() {
    expect 0 "$vmtax" report --store "$store" --format json
    local slowdown='1 / (.results[0].values[] | select(.configuration == "always-flush").ratio)'
    measured "always-flush takes $(jq "$slowdown" out) times as long"
    holds out "$slowdown >= 1.5"
}

test_full_ran_without_smt_on_the_same_core() {
    local placing="json_extract(state, '\$.host.smt_control', '\$.host.online_cpus',
        '\$.pinning.host_cpus')"
    same "$(of always-flush "$placing")" '["on","0-1",[0,1]]'
    same "$(of full "$placing")" '["off","0",[0,0]]'
}

test_the_four_modes_shared_one_boot_of_the_guest() {
    same "$(query "$store" "SELECT count(*), count(DISTINCT json_extract(state, '\$.guest.boot_id'))
        FROM visit")" "4|1"
    lacks /results/report.txt "host itlb_multihit"
}

test_the_host_is_as_it_was_found() {
    same "$(host_state)" "$found"
    has <(host_state) "vmentry_l1d_flush:cond"
    expect 0 "$vmtax" restore
    has out "nothing to restore"
    nothing_is_left "$store"
}

test_smt_that_is_forced_off_is_refused() {
    store=$PWD/unused.db
    echo forceoff >/sys/devices/system/cpu/smt/control
    is_refused "forced off" "$vmtax" run l1tf --yes --store "$store"
}

run_tests
