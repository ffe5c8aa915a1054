#!/bin/bash
# The studies that `try` and `run --command` amount to, and what they refuse. Nothing is run.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

test_a_trial_has_a_small_guest_on_any_host() {
    expect 0 "$vmtax" try --print-study -o mine.xml -- gzip -9
    has mine.xml '<command>gzip -9</command>'
    local snapshot
    for snapshot in "$top"/tests/fixtures/hosts/made-up-{genoa-2x96,gnr-1x128-snc3,rome-2x64}.txt; do
        expect 0 "$vmtax" plan mine.xml --snapshot "$snapshot" --format json
        holds out '[.configurations[] | .place, .vcpus <= 2] == ["host", true, "guest", true]'
    done
}

test_only_a_line_that_needs_a_shell_gets_one() {
    expect 0 "$vmtax" try --print-study 'sort -n in'
    has out '<command>sort -n in</command>'
    expect 0 "$vmtax" try --print-study -- 'sort <in | uniq'
    has out '<command shell="sh">sort &lt;in | uniq</command>'
    expect 0 "$vmtax" try --print-study -- N=1 sort
    has out '<own-workload name="sort"'
    has out '<command>env N=1 sort</command>'
}

test_named_files_are_copied_once_and_directories_only_on_request() {
    mkdir -p here/data here/app elsewhere
    touch 'here/data/in put' here/app/run here/table
    (cd here && "$vmtax" try --print-study --copy app --copy ../elsewhere/ -- \
        app/run 'data/in put' data --table=./table /etc/passwd) >out
    same "$(sed -n 's/.*<file name="\([^"]*\)".*/\1/p' out | paste -sd ,)" "app,elsewhere,data/in put,table"
}

# Usage: workloads_of OPTION...
workloads_of() {
    "$vmtax" plan quick --rounds 1 "$@" | sed -n 's/^Workloads *\([0-9]*\) .*/\1/p'
}

test_a_command_replaces_a_studys_workloads_and_additions_join_them() {
    write_workload mine true
    same "$(workloads_of --command true)" 1
    same "$(workloads_of --command true --workload syscall)" 2
    same "$(workloads_of --add mine.xml --add openssl)" "$((5 + $("$vmtax" list workloads \
        --workload openssl --format json | jq length)))"
    same "$(workloads_of --add mine.xml --workload syscall)" 2
    expect 0 "$vmtax" run l1tf --command 'gzip x' --print-study
    has out 'name="l1tf-gzip"'
    has out 'flush="always"'
    lacks out '<workload'
}

test_a_mistake_in_a_study_keeps_its_line() {
    printf '<study>\n<configuration name="a"/>\n<own-workload name="w">\n<comand/></own-workload></study>' >mine.xml
    expect 2 "$vmtax" plan mine.xml
    has err "mine.xml:4: <workload> has no element <comand>; did you mean 'command'?"
    expect 2 "$vmtax" plan mine.xml --add syscall
    has err "mine.xml:4: "
}

test_mistakes_get_one_line_and_make_nothing() {
    mkdir pipes
    mkfifo pipes/one
    local line words
    while IFS= read -r line; do
        read -r -a words <<<"${line#*|}"
        expect 2 "$vmtax" "${words[@]}" </dev/null
        has err "${line%%|*}"
        same "$(wc -l <err)" 1
        lacks err .study.xml
    done <<'END'
a command goes after --|try gzip
a command goes after --|try gzip -9 x
'quick' is a study|try quick
cannot read absent.xml|try absent.xml
there is no file or directory 'absent'|try --copy absent -- true
it is a pipe or a device|try --copy pipes -- true
is not a Debian package's name|try --packages A_B -- true
--figure takes a name|try --figure p99 -- true
the pattern has 0 groups|try --figure p99,us,lower,p99 -- true
--server and --ready go together|try --server sleep -- true
a path inside the scratch directory|try --keep ../x -- true
there is no place 'moon'|try --place moon -- true
--copy describes a command|try syscall --copy pipes
--packages describes a command|plan quick --packages zstd
did you mean 'redis'?|plan quick --add rediss
needs a terminal|shell
has no configuration 'none'|shell quick --configuration none
a study has its own guest|shell quick --vcpus 4
END
}

run_tests
