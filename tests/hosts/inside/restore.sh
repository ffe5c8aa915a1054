#!/bin/bash
# What a run leaves when all of it dies, and a full disk.
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh
# shellcheck source=tests/support/faults/stage.sh
. "$top/tests/support/faults/stage.sh"
# shellcheck source=tests/support/faults/kinds.sh
. "$faults/kinds.sh"
# shellcheck source=tests/support/faults/fragile.sh
. "$faults/fragile.sh"

smt=/sys/devices/system/cpu/smt/control
journals=(/run/vmtax/journal /var/lib/vmtax/journal)
study=(run "$faults/studies/smt.xml" --configuration off --yes)
stage_open "$tools/witness"

strand_host() {
    launcher=launch_all hold_at before:commit.5 "${study[@]}" --rounds 1 --store store.db
    strike_all
    await_exit
    same "$(<$smt)" off
}

# Output then goes to memory.
fill_disk() {
    cd "$(mktemp -d /dev/shm/full.XXXXXX)" || exit
    trap 'rm -f /filler.*' EXIT
    fallocate -l 16G /filler.1 2>/dev/null || true
    sync
    cat /dev/zero >/filler.2 2>/dev/null || true
    same "$(stat -fc %a /var/lib/vmtax)" 0
}

test_doctor_warns_and_restore_works_twice_with_no_store() {
    strand_host
    rm store.db
    expect 4 "$vmtax" doctor
    expect 0 "$vmtax" restore
    has out "$smt: 'off' is 'on' again"
    host_is_as_found
    expect 0 "$vmtax" restore
    has out "nothing to restore"
    host_is_as_found
}

test_restore_replays_a_half_written_journal() {
    strand_host
    truncate -s -10 "${journals[@]}"
    expect 0 "$vmtax" restore
    host_is_as_found
}

test_restore_needs_no_free_space() {
    strand_host
    fill_disk
    expect 0 "$vmtax" restore
    host_is_as_found
}

test_resume_restores_the_host_first() {
    strand_host
    expect 0 "$vmtax" resume --store store.db --yes
    has err "left the host changed"
    host_is_as_found
}

test_a_full_disk_stops_a_run_cleanly_and_refuses_the_next() {
    local store=$PWD/store.db
    cd "$(mktemp -d /dev/shm/run.XXXXXX)" || exit
    hold_at before:enter-sandbox.3 "${study[@]}" --rounds 3 --store "$store"
    fill_disk
    carry_on
    await_exit
    cp "$OLDPWD/err" .
    exited_with 3
    has err "make room"
    host_is_as_found
    expect 2 "$vmtax" "${study[@]}" --store "$store.2"
    has err "make room"
    rm /filler.*
    expect 0 "$vmtax" resume --store "$store" --yes
    same "$(query "$store" "SELECT round FROM sample WHERE status = 'ok'" | xargs)" "1 2 3"
}

run_tests
