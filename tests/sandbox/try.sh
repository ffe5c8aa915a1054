#!/bin/bash
# `try`, `shell` and one's own programs under a study, in place host.
# shellcheck disable=SC2016 # expanded in the sandbox
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/own-programs.sh
. "$top/tests/support/own-programs.sh"
# shellcheck source=tests/support/terminal.sh
. "$top/tests/support/terminal.sh"

# At this size no sample is taken twice, however busy the machine is.
try=("$vmtax" try --place host --store store.db --scratch 1M --size smoke)

test_the_mean_and_the_spread_are_those_of_the_samples() {
    seq 50000 >data
    expect 0 "${try[@]}" -- gzip -9 data
    has err "a fresh copy of: data"
    has out "mean std dev least most n"
    [[ -e data && ! -e data.gz ]]
    query store.db 'SELECT value FROM sample' | awk -v row="$(grep '^  host' out)" '
        function near(a, b) { return (a - b) ^ 2 <= (b / 500) ^ 2 }
        { sum += $1; squares += $1 * $1; if (NR == 1 || $1 < least) least = $1; if ($1 > most) most = $1 }
        END {
            split(row, cell, " ")
            exit !(NR == 5 && cell[6] == 5 && near(cell[2], sum / NR) && near(cell[4], least) &&
                near(cell[5], most) && near(cell[3], sqrt((squares - sum * sum / NR) / (NR - 1))))
        }' || fail "$(<out)"
}

test_words_arrive_as_they_were_typed() {
    local words=('a b' '' '${HOME}' '$(id)' "it's" '<&>"' $'two\n  lines' '*' é --)
    expect 0 "${try[@]}" --rounds 1 -- printf '[%s]' "${words[@]}"
    same "$(query store.db 'SELECT stdout FROM output')" "$(printf '[%s]' "${words[@]}")"
}

test_a_failure_says_what_to_do() {
    expect 3 "${try[@]}" --rounds 1 -- cat /home/me/data
    has out "a file of yours needs --copy"
    expect 3 "${try[@]}" --rounds 1 -- touch /tmp/data
    has out "can write only to its working directory"
    expect 3 "${try[@]}" --rounds 1 --time-limit 1s -- sleep 600
    has out "ran past its time limit"
}

test_a_failed_sample_keeps_its_servers_output() {
    write_client_and_server
    expect 3 "${try[@]}" --rounds 1 "${with_server[@]}" -- kv/client steal
    has out "no answer"
    has err "vmtax log 1"
    expect 0 "$vmtax" log --store store.db
    has out "The server's output: \$ kv/server listening refused the request steal"
}

test_the_printed_study_runs_the_same_workload() {
    write_client_and_server
    local options=(--rounds 1 "${with_server[@]}" -- kv/client get)
    expect 0 "${try[@]}" "${options[@]}"
    has out "client: p99 (us, lower is better)"
    "${try[@]}" --print-study "${options[@]}" >mine.xml
    expect 0 "$vmtax" run mine.xml --store store.db
    same "$(query store.db 'SELECT count(*), count(DISTINCT definition_hash) FROM execution')" "2|1"
}

test_a_workloads_output_is_shown_before_it_ends() {
    write_workload slow 'printf "early \033[2J\n"; sleep 600'
    "$vmtax" try slow.xml --place host --store store.db >out 2>err &
    pid=$!
    trap 'kill "$pid" 2>/dev/null || true' EXIT
    await_in_run "$pid" grep -qsxF '  | early ?[2J' err
    kill "$pid"
    wait "$pid" || same $? 3
    expect 0 "$vmtax" try syscall --place host --store store.db --size smoke
    has err "| --- the command: vmtax-agent bench syscall"
    no_run_files
}

test_a_try_does_not_take_the_place_of_a_run_for_check_and_resume() {
    write_workload broken 'exit 1'
    echo '<study name="night"><guest max-vcpus="1" memory="256M"/>
        <configuration name="a" place="host"/><workload file="broken.xml"/></study>' >study.xml
    expect 3 "$vmtax" run study.xml --rounds 1 --store store.db
    expect 0 "${try[@]}" --rounds 1 -- true
    expect 3 "$vmtax" check --store store.db
    expect 2 "$vmtax" resume --store store.db
    has err "run 1 "
}

test_a_command_under_a_study_resumes_unless_its_files_have_changed() {
    mkdir app
    echo 'sleep 1' >app/work
    echo '<study><guest max-vcpus="2"/><method size="smoke"/><configuration name="a" place="host"/>
        <workload name="vm-exit"/></study>' >mine.xml
    "$vmtax" run mine.xml --store store.db --rounds 2 --copy app --scratch 1M \
        --command 'sh app/work' --add syscall >out 2>err &
    await_in_run $! grep -qs 'a: sh' err
    kill $!
    wait $! || same $? 3
    cp -p app/work work
    echo true >app/work
    expect 2 "$vmtax" resume --store store.db
    has err "the workload sh has changed, or a file that it copies in"
    cp work app/work
    expect 0 env -C / "$vmtax" resume --store "$PWD/store.db"
    same "$(query store.db 'SELECT study, status FROM run')" "mine-sh|complete"
    same "$(query store.db 'SELECT DISTINCT workload FROM sample ORDER BY 1' | xargs)" "sh syscall"
}

test_kept_files_come_back_and_go_with_their_run() {
    expect 3 "${try[@]}" --rounds 1 --keep '*.log' -- 'echo why >a.log; echo no >b.txt; false'
    has err "brought back are in $PWD/store.db.files/run-"
    same "$(cat store.db.files/*/echo.host.1/*)" why
    expect 0 "$vmtax" log --store store.db
    has out "Its files are in: $(echo "$PWD"/store.db.files/*/echo.host.1)"
    expect 0 "$vmtax" remove 1 --store store.db --yes
    prints_nothing find store.db.files -mindepth 1
}

test_a_shell_is_a_terminal_with_the_workload_in_place() {
    echo '<workload><variable name="n" value="7"/><file name="conf">size ${n}</file>
        <setup>cp conf made</setup><setup>ls absent</setup><command>cat made</command>
        <metric name="time" wall-time="true"/></workload>' >mine.xml
    open_terminal "$vmtax" shell mine.xml --place host
    sees "Leave with"
    has screen "the set-up exited with status 2"
    has screen "command cat made"
    press 'echo "$(cat made) $n $(stty size)"\r'
    sees "size 7 7 33 111"
    stty -F "$(<tty.name)" rows 20 cols 90
    press 'until [[ $(stty size) = 20* ]]; do sleep 0.1; done; sh -c "echo resi""zed; exec sleep 600"\r'
    sees resized
    press '\003'
    sees '^C'
    press 'echo "ended by $?"\r'
    sees "ended by 130"
    press '\035'
    ends_with 0

    echo '<study><guest max-vcpus="2"/><configuration name="a" place="host" smt="off"/>
        <workload file="mine.xml"/><workload name="syscall"/></study>' >study.xml
    open_terminal "$vmtax" shell study.xml
    sees "Leave with"
    has screen "leaves the host as it is, without the setting of 'a'"
    press 'echo "files: $(ls | wc -l)"; exit 9\r'
    ends_with 0
    has screen "files: 0"
    no_run_files
}

run_tests
