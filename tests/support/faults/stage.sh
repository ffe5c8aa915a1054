# shellcheck shell=bash
# Runs vmtax against an emulated host, holds it at a step, and asks the witness about that host.
# vmtax's output goes to the files out and err, and its status to $status.

# shellcheck disable=SC2034 # for the tests
faults=${top:?}/tests/support/faults
tools=$(dirname "${vmtax:?}")/faults
connect=()     # vmtax's options for reaching the host
patience_s=120 # for anything that has no limit of its own

# Usage: stage_open WITNESS_COMMAND... The witness answers only on an emulated host.
stage_open() {
    pipes=$(mktemp -d /var/tmp/vmtax-faults.XXXXXX)
    mkfifo "$pipes"/{questions,answers,reached,go,silence}
    "$@" <"$pipes/questions" >"$pipes/answers" &
    exec {questions}>"$pipes/questions" {answers}<"$pipes/answers"
    exec {reached}<>"$pipes/reached" {go}<>"$pipes/go" {silence}<>"$pipes/silence"
    ask snapshot
}

stage_close() {
    exec {questions}>&-
    rm -rf "$pipes"
}

# The reply is in $answer.
ask() {
    echo "$*" >&"$questions"
    read -r -u "$answers" answer || fail "the witness has gone"
}

# Without a process, since those are slow to start under emulation.
nap() {
    read -r -t "$1" -u "$silence" || true
}

# Usage: launch MOMENT ARGUMENT... Starts vmtax in a process group of its own, and sets $pid.
# It is started by the function that $launcher names, if any.
launch() {
    while read -r -t 0 -u "$go"; do read -r -u "$go"; done
    set -m
    (
        export FAULT_AT=$1 FAULT_PIPES=$pipes FAULT_TRACE=trace
        "${launcher:-exec_vmtax}" "${@:2}" "${connect[@]}"
    ) </dev/null >out 2>err 3>&- {questions}>&- &
    pid=$!
    set +m
}

exec_vmtax() {
    LD_PRELOAD=$tools/breakpoint.so exec "$vmtax" "$@"
}

# The guardian is then detached, and nothing replays its journal when it dies.
exec_without_systemd() {
    [[ -d /run/systemd/system ]] || exec_vmtax "$@"
    # shellcheck disable=SC2016 # the inner shell expands them
    exec unshare --mount sh -c \
        'busybox mount -t tmpfs none /run/systemd && LD_PRELOAD=$0 exec "$@"' \
        "$tools/breakpoint.so" "$vmtax" "$@"
}

# A process that has ended still takes signals until the shell has collected it.
is_running() {
    local state
    { read -r _ _ state _ <"/proc/$pid/stat"; } 2>/dev/null && [[ $state != Z ]]
}

fail_hanging() {
    fail "vmtax hangs; its threads are:"$'\n'"$(cat "/proc/$pid"/task/*/{comm,syscall})"
}

# Fails if vmtax ends first.
reaches_moment() {
    local deadline=$((SECONDS + patience_s))
    # A read that times out just as the line comes would swallow it.
    until read -r -t 0 -u "$reached"; do
        is_running || return 1
        ((SECONDS < deadline)) || fail_hanging
        nap 0.02
    done
    read -r -u "$reached"
}

# Usage: hold_at MOMENT ARGUMENT...
hold_at() {
    launch "$@"
    reaches_moment || fail "vmtax ended before $1: $(<err)"
}

carry_on() {
    echo >&"$go"
}

await_exit() {
    local deadline=$((SECONDS + patience_s))
    while is_running; do
        ((SECONDS < deadline)) || fail_hanging
        nap 0.05
    done
    status=0
    wait "$pid" || status=$?
}

# Usage: complete_with ARGUMENT...
complete_with() {
    launch never "$@"
    await_exit
}

exited_with() {
    [[ " $* " == *" $status "* ]] || fail "vmtax exited with $status, not ${*// / or }: $(tail err)"
}

settings_are_as_found() {
    ask differences
    [[ -z $answer ]] || fail "the host is not as it was found: $answer"
}

# Sets restored_ms and ended_ms, which count from the last mark.
await_quiet() {
    ask ended $((patience_s * 1000))
    read -r restored_ms ended_ms <<<"$answer"
    ((restored_ms >= 0)) || settings_are_as_found
    ((ended_ms < 0)) || return 0
    ask processes
    fail "still running: $answer"
}

# For when vmtax has exited in good order.
host_is_as_found() {
    settings_are_as_found
    ask mark
    await_quiet
    ask files
    [[ -z $answer ]] || fail "left on the host: $answer"
}
