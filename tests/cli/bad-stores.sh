#!/bin/bash
# Each command on a store that is newer, damaged, read-only or in use. None may change it.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

original=$top/tests/fixtures/stores/format-1.db
readers=(report "list runs" check "report kept/store.db")
writers=("import samples.csv" "check --accept" "run quick")
resume="resume --store kept/unfinished.db"

# As a user who is not root, and has neither the machine's claim nor a network to build an image by.
as_user() {
    VMTAX_CACHE_DIR=$PWD/cache unshare --map-user=1000 --map-group=1000 --net "$vmtax" "$@"
}

set_up() {
    unshare --map-user=1000 --net true || skip "user namespaces are not available"
    mkdir kept
    install -m 644 "$original" kept/store.db
    printf 'configuration,workload,value\na,w,1\n' >samples.csv
    # Of a run that has reached its end, `resume` would say only that.
    install -m 644 "$original" kept/unfinished.db
    sqlite3 kept/unfinished.db "UPDATE run SET status = 'interrupted',
        resolved_study = json_set(resolved_study, '$.file', 'l1tf')"
}

describe_files() {
    ls -A kept && sha256sum kept/*
}

with_store() {
    [[ $1 == *--store* ]] && echo "$1" || echo "$1 --store kept/store.db"
}

# Usage: try STATUS COMMAND
try() {
    local before
    before=$(describe_files)
    # shellcheck disable=SC2046 # a command is several words
    expect "$1" as_user $(with_store "$2")
    same "$(describe_files)" "$before"
}

# Usage: all_refuse TEXT COMMAND...
all_refuse() {
    local command
    for command in "${@:2}"; do
        try 2 "$command"
        has err "$1"
        has err kept/
        prints_nothing cat out
    done
}

all_read() {
    local command
    for command in "${readers[@]}"; do
        try 0 "$command"
        has out l1tf
    done
}

# Usage: overwrite OFFSET COUNT
overwrite() {
    head -c "$2" /dev/zero | tr '\0' Z | dd of=kept/store.db bs=1 seek="$1" conv=notrunc status=none
}

# Usage: hold SQL. Another program then has its transaction open until the test ends.
hold() {
    coproc sqlite3 kept/store.db
    echo "$1; SELECT 'held';" >&"${COPROC[1]}"
    read -r -u "${COPROC[0]}"
    same "$REPLY" held
}

test_a_store_from_a_newer_vmtax() {
    set_up
    sqlite3 kept/store.db 'PRAGMA user_version = 99'
    all_refuse "is from a newer vmtax" "${readers[@]}" "${writers[@]}" resume
}

test_a_damaged_header() {
    set_up
    overwrite 16 2
    all_refuse "is damaged" "${readers[@]}" "${writers[@]}" resume
    overwrite 0 100
    all_refuse "is not a vmtax store" report "list runs" check "${writers[@]}" resume
}

test_a_damaged_page() {
    set_up
    overwrite "$(sqlite3 kept/store.db "SELECT (rootpage - 1) * page_size
        FROM sqlite_master, pragma_page_size WHERE name = 'visit'")" 512
    all_refuse "is damaged" report check "${writers[@]}" resume
    # What does not need that page may go on, but then with the right answer.
    as_user list runs --store kept/store.db >out 2>err || has err "is damaged"
    [[ -s err ]] || has out "l1tf 4 complete"
}

test_a_store_that_is_cut_short() {
    set_up
    local size
    for size in -100 50000 200; do
        truncate -s "$size" kept/store.db
        all_refuse "is damaged" "${readers[@]}" "${writers[@]}" resume
    done
}

test_a_read_only_file() {
    set_up
    chmod a-w kept/*
    all_read
    all_refuse "is read-only" "${writers[@]}" "$resume"
}

test_a_read_only_directory() {
    set_up
    trap 'chmod u+w kept' EXIT
    chmod a-w kept
    all_read
    all_refuse "is in a read-only directory" "${writers[@]}" "$resume"
}

test_a_store_in_use() {
    set_up
    hold "ATTACH 'kept/unfinished.db' AS other; BEGIN IMMEDIATE; UPDATE run SET study = 'uncommitted'"
    all_read
    # Each waits for the lock before it gives up, so they wait together.
    local before number jobs=() commands=("${writers[@]}" "$resume")
    before=$(describe_files)
    for number in "${!commands[@]}"; do
        # shellcheck disable=SC2046 # a command is several words
        as_user $(with_store "${commands[number]}") 2>"err$number" &
        jobs+=($!)
    done
    for number in "${!commands[@]}"; do
        expect 2 wait "${jobs[number]}"
        has "err$number" ".db is locked by another program"
    done
    same "$(describe_files)" "$before"
}

run_tests
