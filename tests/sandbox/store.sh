#!/bin/bash
# What others do to the store of a run that is going on. Place host, so that no VM is needed.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

original=$top/tests/fixtures/stores/format-1.db
store=kept/store.db
study=(run study.xml --rounds 3)

set_up() {
    mkdir -p kept
    write_workload nap 'sleep 0.5; echo value 1'
    cat >study.xml <<END
<study name="test">
  <guest max-vcpus="2" memory="256M"/>
  <configuration name="a" place="host"/>
  <configuration name="b" place="host"/>
  <workload file="nap.xml"/>
</study>
END
}

# Usage: start TEXT ARGUMENT... Returns, with the run stopped, once it has said TEXT.
start() {
    : >said
    "$vmtax" "${@:2}" --store $store >report 2>said &
    run_pid=$!
    trap 'kill -KILL "$run_pid" 2>/dev/null || true' EXIT
    ln -sf said err
    await_in_run "$run_pid" grep -q "$1" said
    rm err
    kill -STOP "$run_pid"
}

start_in_round_2() {
    set_up
    start 'round 2/3.*nap (' "${study[@]}"
}

has_ended() {
    ! kill -0 "$run_pid" 2>/dev/null
}

# Usage: ends_with STATUS
ends_with() {
    kill -CONT "$run_pid"
    await 60 has_ended
    expect "$1" wait "$run_pid"
}

# Usage: reader_does SQL, in one connection that lasts until reader_leaves.
reader_does() {
    [[ -n ${reader_PID-} ]] || coproc reader { exec sqlite3 -cmd '.timeout 20000' $store; }
    echo "$1; SELECT 'done';" >&"${reader[1]}"
    until [[ ${REPLY-} == 'done' ]]; do
        read -r -u "${reader[0]}"
    done
    REPLY=''
}

reader_leaves() {
    local pid=$reader_PID
    echo .quit >&"${reader[1]}"
    wait "$pid"
}

# Usage: good_samples STORE
good_samples() {
    query "$1" "SELECT count(*) FROM sample WHERE status = 'ok' AND workload = 'nap'"
}

# Usage: is_one_file_with COUNT. Bytes 18 and 19 of the header are 2 in a file that needs a log.
is_one_file_with() {
    same "$(ls kept)" store.db
    same "$(od -An -tu1 -j18 -N2 $store | xargs)" "1 1"
    same "$(good_samples $store)" "$1"
}

# As a user who may read the store, but write neither to it nor to its directory.
as_onlooker() {
    local status=0
    chmod -R a-w kept
    unshare --map-user=1000 --map-group=1000 "$@" || status=$?
    chmod -R u+w kept
    return $status
}

# Usage: onlooker_sees COUNT
onlooker_sees() {
    local before
    before=$(ls kept)
    expect 0 as_onlooker "$vmtax" report $store --format csv
    same "$(grep -c ',nap,.*,ok,' out)" "$1"
    rm -f imported.db
    expect 0 as_onlooker "$vmtax" import $store --store imported.db
    same "$(good_samples imported.db)" "$1"
    same "$(ls kept)" "$before"
}

test_a_reader_holds_up_neither_a_run_nor_its_end() {
    start_in_round_2
    reader_does 'BEGIN; SELECT count(*) FROM run'
    ends_with 0
    same "$(good_samples $store)" 6
    onlooker_sees 6

    reader_does COMMIT
    expect 0 "$vmtax" list runs --store $store
    cp $store copy.db
    same "$(good_samples copy.db)" 6
    reader_leaves
    same "$(ls kept)" store.db
    onlooker_sees 6
    expect 0 "$vmtax" list runs --store $store
    is_one_file_with 6
}

test_a_reader_that_came_first_is_awaited_before_the_run_begins() {
    set_up
    install -m 644 "$original" $store
    reader_does 'BEGIN; SELECT count(*) FROM run'
    start "for another program to end its transaction" "${study[@]}"
    lacks said Running
    kill -CONT "$run_pid"
    expect 0 "$vmtax" report 1 --store $store
    reader_does COMMIT
    await 60 grep -q ' = ' said
    reader_leaves
    ends_with 0
    is_one_file_with 6
}

test_others_write_beside_a_run() {
    set_up
    install -m 644 "$original" $store
    start 'round 2/3.*nap (' "${study[@]}"
    reader_does 'BEGIN; SELECT count(*) FROM run'
    expect 0 "$vmtax" import "$top/tests/fixtures/imports/composite.xml" --store $store
    expect 0 "$vmtax" check 1 --accept --store $store
    reader_leaves
    ends_with 0
    is_one_file_with 6
    same "$(query $store 'SELECT count(*), sum(accepted) FROM run')" "3|1"
}

test_a_killed_run_is_read_whole_by_anyone() {
    start_in_round_2
    cp $store copy.db
    (($(good_samples copy.db) >= 2))
    reader_does 'BEGIN; SELECT count(*) FROM run'
    kill -CONT "$run_pid"
    await 60 grep -q 'round 3/3.*nap (' said
    kill -KILL "$run_pid" "$reader_PID"
    wait "$run_pid" || true
    cp -r kept whole
    local count
    count=$(good_samples whole/store.db)
    ((count >= 4))

    onlooker_sees "$count"
    rm $store-shm
    onlooker_sees "$count"
    expect 0 "$vmtax" report $store
    is_one_file_with "$count"
    expect 0 "$vmtax" resume --store $store
    is_one_file_with 6
}

# Usage: is_called_vanished CAUSE
is_called_vanished() {
    has said "the store $store has vanished: $1"
    lacks said "vmtax resume"
    lacks said read-only
}

is_rescued() {
    local copy
    copy=$(sed -n 's/.* is saved as \(.*\)\.$/\1/p' said)
    mv "$copy" rescued.db
    (($(query rescued.db 'SELECT count(*) FROM sample') >= $(grep -c ' = ' said)))
    same "$(query rescued.db 'SELECT status FROM run')" failed
    expect 0 "$vmtax" report rescued.db
    has report nap
}

test_a_deleted_store() {
    start_in_round_2
    rm $store
    ends_with 3
    is_called_vanished "it was deleted or moved"
    is_rescued
    prints_nothing ls kept
}

test_a_deleted_log() {
    start_in_round_2
    rm $store-wal
    ends_with 3
    is_called_vanished "its -wal file"
    is_rescued
    same "$(query $store 'PRAGMA integrity_check')" ok
}

test_a_replaced_store() {
    start_in_round_2
    cp "$original" other.db
    mv other.db $store
    expect 2 "$vmtax" report --store $store
    has err "store.db-wal belongs to a store that $store has replaced"
    ends_with 3
    is_called_vanished "another file has taken its place"
    is_rescued
    same "$(ls kept)" store.db
    cmp "$original" $store
}

test_an_overwritten_store() {
    start_in_round_2
    cp "$original" $store
    ends_with 3
    is_called_vanished "another file was copied over it"
    has said "no copy could be saved"
    same "$(ls kept)" store.db
    cmp "$original" $store
}

test_an_unmounted_store() {
    set_up
    cat >inside.sh <<END
mount -t tmpfs tmpfs kept
$(declare -f fail await_in_run)
"$vmtax" ${study[*]} --store $store >report 2>err &
await_in_run \$! grep -qs 'round 2/3' err
umount --lazy kept
wait \$!
END
    local namespaces=(--mount)
    ((EUID == 0)) || namespaces+=(--map-current-user --keep-caps)
    unshare "${namespaces[@]}" bash -e inside.sh && fail "the run succeeded"
    mv err said
    is_called_vanished "it was deleted or moved, or its disk was unmounted"
    is_rescued
}

is_refused_in_another_container() {
    local namespaces=(--net --pid --fork --mount-proc)
    ((EUID == 0)) || namespaces+=(--map-current-user)
    expect 5 unshare "${namespaces[@]}" "$vmtax" resume --store $store
    has err "run 1 in $store is still going on"
}

test_a_run_that_is_going_on_is_not_resumed_from_another_container() {
    set_up
    start 'round 1/3.*nap (' "${study[@]}"
    is_refused_in_another_container
    kill -KILL "$run_pid"
    wait "$run_pid" || true
    start 'round 2/3.*nap (' resume
    is_refused_in_another_container
    ends_with 0
    is_one_file_with 6
    same "$(query $store 'SELECT segment FROM run')" 2
}

"$vmtax" image build --workload syscall >/dev/null || exit
run_tests
