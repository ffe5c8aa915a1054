#!/bin/bash
# Runs that are cut short, and runs that meet one another. Place host, so that no VM is needed.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

# Usage: write_study [WORKLOAD_ELEMENTS]
write_study() {
    mkdir -p files
    write_workload files/first 'sleep 0.2; echo value 1'
    write_workload files/second 'sleep 0.2; echo value 2'
    write_workload files/broken 'false'
    cat >files/study.xml <<END
<study name="test">
  <guest max-vcpus="2" memory="256M"/>
  <configuration name="a" place="host"/>
  <configuration name="b" place="host"/>
  <configuration name="unused" place="host"/>
  <workload file="first.xml"/><workload file="second.xml"/>${1-}
</study>
END
}

study=(run files/study.xml --configuration a --configuration b --baseline b --rounds 4 --seed 7)

# Usage: start TEXT ARGUMENT... Returns, with the run stopped, once it has said TEXT.
start() {
    : >err
    env --default-signal=INT "$vmtax" "${@:2}" --store "$PWD/store.db" >out 2>err &
    run_pid=$!
    trap 'kill -KILL "$run_pid" 2>/dev/null || true' EXIT
    await_in_run "$run_pid" grep -q "$1" err
    kill -STOP "$run_pid"
}

end_with() {
    kill "-$1" "$run_pid"
    kill -CONT "$run_pid" 2>/dev/null || true
    wait "$run_pid" && fail "the run succeeded"
    cat err >>said
}

schedule_of() {
    query "$1" "SELECT round, configuration, workload FROM sample WHERE status = 'ok'
        ORDER BY execution_id"
}

test_a_run_cut_short_twice_ends_as_if_it_had_not_been() {
    write_study
    expect 0 "$vmtax" "${study[@]}" --store whole.db
    start 'round 2/4.* = ' "${study[@]}"
    end_with KILL
    start 'round 3/4.* = ' resume
    end_with INT
    has err "To go on with it: vmtax resume 1 --store"
    # From elsewhere, and without the study's file.
    rm files/study.xml
    mkdir elsewhere
    expect 0 env -C elsewhere "$vmtax" resume 1 --store ../store.db --format json
    cat err >>said

    same "$(schedule_of store.db)" "$(schedule_of whole.db)"
    holds out '.run.status == "complete" and .baseline == "b"'
    holds out '[.results[].values[].rounds] == [4, 4, 4, 4]'
    has out "resumed from the start of round"
    same "$(query store.db "SELECT max(n) FROM (SELECT count(DISTINCT segment) AS n FROM visit
        WHERE status = 'ok' GROUP BY round)")" 1
    (($(query store.db 'SELECT count(*) FROM sample') >= $(grep -c ' = ' said)))
    expect 2 "$vmtax" resume --store store.db
    has err "nothing to resume"
    nothing_is_left store.db
}

test_a_dropped_workload_stays_dropped_and_its_failures_count() {
    write_study '<workload file="broken.xml"/>'
    start 'round 2/4.* = ' "${study[@]}"
    end_with TERM
    expect 3 "$vmtax" resume --store store.db
    has err "incomplete: 2 failed samples and 0 void visits"
    same "$(query store.db "SELECT count(*) FROM sample WHERE status = 'ok'")" 16
}

test_the_budget_counts_the_time_before_the_interruption() {
    write_study
    start 'round 2/4.* = ' "${study[@]}" --budget 1h
    end_with KILL
    query store.db 'UPDATE run SET spent_s = 3599'
    expect 0 "$vmtax" resume --store store.db
    has out "The time budget ended the run"
    lacks err " = "
}

# Usage: is_refused_after SQL TEXT
is_refused_after() {
    rm -f changed.db
    query store.db "VACUUM INTO 'changed.db'"
    query changed.db "$1"
    query changed.db .dump >before
    expect 2 "$vmtax" resume --store changed.db
    has err "$2"
    query changed.db .dump | cmp before -
}

test_what_has_changed_meanwhile_is_named() {
    write_study
    start ' = ' "${study[@]}"
    end_with KILL
    is_refused_after "UPDATE run SET software = json_set(software, '$.kernel', '2.6.32')" \
        "kernel was '2.6.32' and is '$(uname -r)'"
    is_refused_after "UPDATE run SET resolved_study = json_set(resolved_study,
        '$.host_as_found.command_line', 'nopti')" "command_line was 'nopti'"
    is_refused_after "UPDATE run SET resolved_study = json_set(resolved_study,
        '$.configurations[0].guest.cores[0]', '77')" "the list of cores was '77"
    is_refused_after "UPDATE run SET image_hash = 'abc'" "the guest image has changed"
    is_refused_after "UPDATE host SET uuid = 'other'" "is another machine"
    write_workload files/second 'echo value 3'
    is_refused_after 'SELECT 1' "the workload second has changed"
    rm files/second.xml
    is_refused_after 'SELECT 1' "there is no file $PWD/files/second.xml"
}

test_every_recorded_fact_counts_but_the_boot() {
    write_study
    start ' = ' "${study[@]}"
    end_with KILL
    local fact change="UPDATE run SET resolved_study = json_set(resolved_study, '$.host_as_found"
    for fact in kernel_build halt_poll_ns nx_huge_pages ept npt transparent_huge_pages; do
        is_refused_after "$change.$fact', 'other')" "$fact was 'other'"
    done
    is_refused_after "$change.cpu_flags[0]', 'made_up')" "cpu_flags has lost 'made_up'"
    has err "cpu_flags has gained"
    is_refused_after "$change.smt_active',
        json(iif(json_extract(resolved_study, '$.host_as_found.smt_active'), 'false', 'true')))" \
        "smt_active was"
    query store.db "$change.boot_id', 'other')"
    query store.db "UPDATE run SET resolved_study = json_remove(resolved_study,
        '$.host_as_found.transparent_huge_pages', '$.host_as_found.cpu_flags')"
    expect 0 "$vmtax" resume --store store.db
}

test_a_second_run_is_refused_and_names_the_first() {
    write_study
    start 'first (' "${study[@]}"
    expect 5 "$vmtax" run quick --store other.db
    has err "busy with another run (study test, process $run_pid)"
    expect 5 "$vmtax" resume --store store.db
    has err "run 1 in store.db is still going on"
    [[ ! -e other.db ]]
    kill -CONT "$run_pid"
    wait "$run_pid"
}

test_an_empty_store_has_nothing_to_resume() {
    expect 2 "$vmtax" resume --store store.db
    has err "nothing to resume"
    [[ ! -e store.db ]]
}

test_a_full_store_stops_the_run_and_is_seen_beforehand() {
    write_study
    mkdir small
    cat >inside.sh <<END
mount -t tmpfs -o size=12m small small
$(declare -f fail expect has await_in_run)
"$vmtax" ${study[*]} --store small/store.db >out 2>err &
await_in_run \$! grep -qs 'round 2/4' err
cat /dev/zero >small/filler || true
wait \$! && fail "the run succeeded"
grep -qE 'make room|is full' err
expect 2 "$vmtax" resume --store small/store.db
has err "make room"
rm small/filler
expect 0 "$vmtax" resume --store small/store.db
cp small/store.db .
END
    if ((EUID == 0)); then
        unshare --mount bash -e inside.sh
    else
        unshare --map-current-user --keep-caps --mount bash -e inside.sh
    fi
    same "$(query store.db "SELECT count(*) FROM sample WHERE status = 'ok'")" 16
}

"$vmtax" image build --workload syscall >/dev/null || exit
# The fixture is of another machine, so it first takes this one's identity from a new run.
test_a_run_that_the_release_left_is_resumed() {
    cp "$top/tests/fixtures/stores/format-1-interrupted.db" store.db
    query store.db "SELECT json_extract(resolved_study, '\$.source') FROM run" >study.xml
    cat >tick.xml <<'END'
<workload name="tick">
  <command shell="sh"><![CDATA[sleep 0.3; echo value 1$(date +%N | cut -c 4-5)]]></command>
  <metric name="value" unit="things" better="higher" pattern="^value (\S+)$"/>
</workload>
END
    expect 0 "$vmtax" run study.xml --rounds 1 --store new.db
    query store.db "ATTACH 'new.db' AS new; UPDATE host SET uuid = (SELECT uuid FROM new.host);
        UPDATE run SET (image_hash, emulated, software, resolved_study) = (
            SELECT image_hash, emulated, software, json_set(old.resolved_study, '\$.file', '$PWD/study.xml',
                '\$.host_as_found', json_extract(here.resolved_study, '\$.host_as_found'),
                '\$.configurations[0].guest.cores', json_extract(here.resolved_study, '\$.configurations[0].guest.cores'),
                '\$.configurations[1].guest.cores', json_extract(here.resolved_study, '\$.configurations[1].guest.cores'))
            FROM new.run AS here, (SELECT resolved_study FROM main.run) AS old)"
    same "$(query store.db 'PRAGMA user_version')" 1

    expect 0 "$vmtax" resume --store store.db --format json
    holds out '.run.status == "complete" and [.results[0].values[].rounds] == [4, 4]'
    same "$(query store.db 'PRAGMA user_version')" "$(query new.db 'PRAGMA user_version')"
    same "$(query store.db "SELECT value, status FROM sample WHERE execution_id <= 5 ORDER BY execution_id" | xargs)" \
        "169.0|ok 196.0|ok 120.0|ok 100.0|ok 156.0|void"
}

run_tests
