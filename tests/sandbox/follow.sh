#!/bin/bash
# Following a run, on its terminal and from elsewhere, and extending one. Place host, so no VM.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

v() {
    "$vmtax" "$@" --store store.db
}

# Usage: write_study [SECONDS]
write_study() {
    write_workload first "sleep ${1:-0}; echo value 1234567"
    cat >second.xml <<'END'
<workload name="second">
  <command shell="sh">echo get 250; echo p99 0.5</command>
  <metric name="get" unit="ops/s" better="higher" pattern="^get (\S+)$"/>
  <metric name="p99" unit="ms" better="lower" pattern="^p99 (\S+)$"/>
</workload>
END
    cat >study.xml <<END
<study name="test">
  <guest max-vcpus="2" memory="256M"/>
  <configuration name="a" place="host"/>
  <configuration name="b" place="host"/>
  <workload file="first.xml"/><workload file="second.xml"/>
</study>
END
}

# Usage: start TEXT ARGUMENT... Returns, with the run stopped, once it has said TEXT.
start() {
    : >said
    "$vmtax" "${@:2}" --store store.db >report 2>said &
    run_pid=$!
    trap 'kill -KILL "$run_pid" 2>/dev/null || true' EXIT
    await 60 grep -q "$1" said
    kill -STOP "$run_pid"
}

# Usage: on_terminal COLUMNS ROWS 'ARGUMENTS'. Prints all that the terminal got.
on_terminal() {
    NO_COLOR=1 TERM=xterm SHELL=/bin/sh PROGRAM=$vmtax script -qfec \
        "stty cols $1 rows $2; exec \"\$PROGRAM\" $3 --store store.db" /dev/null
}

# Usage: frames_fit COLUMNS ROWS. Each frame must fit, and leave the cursor where it began.
frames_fit() {
    awk -v columns="$1" -v rows="$2" 'BEGIN { RS = "\r\033\\[J" }
        match($0, /\r\033\[[0-9]+A/) {
            frames++
            count = split(substr($0, 1, RSTART - 1), lines, /\r*\n/)
            if (count >= rows || count - 1 != substr($0, RSTART + 3) + 0) print "bad height: " $0
            for (i = 1; i <= count; i++) if (length(lines[i]) >= columns) print "wide: " lines[i]
        }
        END { if (frames < 8) print "only " frames " frames" }' out
}

test_a_terminal_shows_time_precision_and_figures_at_any_size() {
    write_study 0.2
    expect 0 on_terminal 80 24 'run study.xml' </dev/null
    prints_nothing frames_fit 80 24
    has out " s or more left"
    has out "no interval yet, 2% wanted; 0 of 2 workloads done"
    has out "widest interval 0."
    has out "second = get 250.0 ops/s, p99 0.5000 ms"
    has out "first: value 1234567 things 1.000 +-"
    has out "second: p99 0.5000 ms 1.000"

    expect 0 on_terminal 30 9 'run study.xml --rounds 2' </dev/null
    prints_nothing frames_fit 30 9
    # Which rows and columns there is room for depends on the order of the visits.
    has out "so far"
    has out "more: vmtax report 2"
    expect 0 on_terminal 3 3 'run study.xml --rounds 2' </dev/null
    prints_nothing frames_fit 3 3
}

test_ctrl_c_is_no_failure() {
    write_study 60
    mkfifo keys
    on_terminal 80 24 'run study.xml' <keys >screen &
    local terminal=$!
    exec 4>keys
    await 60 grep -q ': first' screen
    printf '\003' >&4
    expect 3 wait $terminal
    has screen "The run is not complete: interrupted by SIGINT."
    has screen "To go on with it: vmtax resume 1"
    prints_nothing sed -nE '/[Vv]oid|[Ff]ail/p' screen
    expect 0 v report --format json
    holds out '.failures == [] and [.void_visits[].reason] == ["interrupted by SIGINT"]'
    expect 0 v log
    has err "no failed sample"
}

is_idle() {
    v status | grep -q "No run has this host"
}

test_status_follows_a_run_to_its_death() {
    write_study 0.3
    await 10 is_idle
    start 'round 3/5.* = ' run study.xml --label live
    expect 0 "$vmtax" status --store other.db
    has out "In use by study test, process $run_pid Run 1"
    has out "Step round 3/5+, "
    has out "or more left Precision widest interval"
    has out "Host changes none"
    expect 0 v status --format json
    holds out '.state == "busy" and (.claims[0].progress | .run == 1 and .precision == 0.02 and
        .width < 0.02 and .spent_seconds >= 1 and .workloads == 2)'
    if ((EUID == 0)); then
        install -m 755 "$vmtax" program
        expect 0 setpriv --reuid 65534 --regid 65534 --clear-groups env HOME=/nonexistent ./program status
        has out "Step round 3/5+, "
    fi

    expect 5 v remove live --yes
    expect 0 v prune --older-than "$(date -u -d tomorrow +%F)" --label live --yes
    has err "Keeping 1 run still going on"
    expect 0 v list runs
    lacks out "no process"

    kill -KILL "$run_pid"
    await 10 is_idle
    expect 0 v status
    has out "Last run 1 of test"
    has out "running, no process"
    has out "To go on with it: vmtax resume 1 --store"
    expect 2 v extend
    has err "'vmtax resume' goes on with it"
    expect 0 v remove live --yes
}

test_a_finished_run_is_extended_also_across_an_interruption() {
    write_study 0.2
    expect 0 v run study.xml --rounds 1 --label unclear
    expect 0 "$vmtax" import store.db --store central.db
    expect 0 "$vmtax" annotate unclear 'seen centrally' --store central.db
    cp store.db early.db
    expect 2 v extend --workload frist
    has err "did you mean 'first'?"
    expect 0 v extend unclear --format json
    holds out '.run.status == "complete" and [.results[].values[0].rounds] == [2, 2, 2]'
    has out "extended after round 1, when its result was known"

    start 'round 3/5.* = ' extend --rounds 3 --workload first
    kill -TERM "$run_pid"
    kill -CONT "$run_pid"
    expect 3 wait "$run_pid"
    expect 0 v resume unclear
    lacks out "Void visit"
    expect 2 v resume

    expect 0 "$vmtax" import store.db --store central.db
    expect 0 "$vmtax" import early.db --store central.db
    expect 0 "$vmtax" report unclear --store central.db --format json
    holds out '.run.status == "complete" and [.results[].values[0].rounds] == [5, 2, 2]'
    holds out '[.run.notes[].text] == ["seen centrally"]'
}

"$vmtax" image build --workload syscall >/dev/null || exit
run_tests
