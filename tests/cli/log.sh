#!/bin/bash
# `vmtax log`, on a store that the release wrote.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

original=$top/tests/fixtures/stores/format-1-interrupted.db

# The second sample fails, with output that would retitle and clear a terminal and command a CI.
make_store() {
    cp "$original" store.db
    printf 'first\n\e]0;title\a\e[2J\rover\0\xff\xc2\x9b31m\n::error::x\nRun 1, round 9, a: tick (ok)\n' >bytes
    sqlite3 store.db "DELETE FROM value WHERE execution_id = 2;
        UPDATE execution SET status = 'failed', failure = 'it broke' || char(27) || '[31m',
            command = 'one' || char(10) || 'two' || char(7), ending = 'exited with status 9',
            evidence = json_object('console', 'Oops' || char(27) || 'c') WHERE id = 2;
        UPDATE output SET stdout = readfile('bytes'), stderr = 'no such' || char(127) WHERE execution_id = 2"
}

headings() {
    expect 0 "$vmtax" log --store store.db "$@"
    grep -c '^Run ' out || true
}

test_the_failed_samples_are_shown_by_default() {
    make_store
    same "$(headings)" 1
    has out "tick (failed) Reason: it broke"
    has out "Command: one two? Ending: exited with status 9, after 0.3"
    has out "Standard output: first"
    has out "Standard error: no such"
    has out "The end of the guest's console: Oops"
}

test_no_control_character_of_the_output_is_printed() {
    make_store
    local format
    for format in json text; do
        expect 0 "$vmtax" log --store store.db --format $format
        prints_nothing sed -nE '/[\x00-\x08\x0b-\x1f\x7f\x9b\xff]/p' out
        has out "31m"
    done
    lacks out " ::error::"
    expect 0 "$vmtax" log --store store.db --format json
    holds out 'length == 1 and (.[0].output.stdout | startswith("first\n\u001b]0;title\u0007"))'
}

test_filters_choose_among_all_samples() {
    make_store
    same "$(headings --workload tick)" "$(sqlite3 store.db 'SELECT count(*) FROM execution')"
    same "$(headings --round 1)" 2
    same "$(headings 1 --round 1 --status ok)" 1
    has out "Value: value 169.0 things Standard output: value 169"
    expect 0 "$vmtax" log --store store.db --round 2 --configuration a --format json
    holds out 'map([.round, .configuration, .status, (.values | length)]) == [[2, "a", "ok", 1]]'
    sqlite3 store.db "UPDATE visit SET status = 'void', reason = 'the clock jumped' WHERE id = 1"
    expect 0 "$vmtax" log --store store.db --status void
    has out "the whole visit (void) Reason: the clock jumped"
}

test_nothing_to_show_is_said_and_an_old_store_is_left_as_it_is() {
    install -m 444 "$original" store.db
    same "$(headings)" 0
    has err "Run 1 has no failed sample; --status all"
    expect 0 "$vmtax" log --store store.db --round 77 --format json
    holds out '. == []'
    cmp "$original" store.db
}

test_bad_input_is_named() {
    make_store
    local words text
    while IFS='|' read -r words text; do
        # shellcheck disable=SC2086 # several words
        expect 2 "$vmtax" log --store store.db $words
        has err "$text"
    done <<END
7|has no run '7'
--round 0|--round takes
--status broken|--status takes
--workload tikc|did you mean 'tick'?
--configuration nobody|has no configuration 'nobody'
--format csv|text or json
END
}

run_tests
