#!/bin/bash
# One's own programs in a real guest, each in one command from a fresh store.
# shellcheck disable=SC2016 # expanded in the guest
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/own-programs.sh
. "$top/tests/support/own-programs.sh"
# shellcheck source=tests/support/terminal.sh
. "$top/tests/support/terminal.sh"

small=(--connect qemu:///embed --memory 384M --scratch 16M)

test_gzip_is_timed_in_guest_and_host() {
    seq 200000 >data
    expect 0 "$vmtax" try "${small[@]}" --store store.db --rounds 1 -- gzip -9 data
    has out "gzip: time (s, lower is better)"
    grep -qE '^  host +[0-9.]+ ' out
    grep -qE '^  guest +[0-9.]+ .* 1 +[0-9.]+ ' out
    grep -qwE 'vmx|svm' /proc/cpuinfo || has out "'guest' was emulated in software"
    nothing_is_left store.db
}

test_a_client_and_server_from_a_directory_give_their_p99() {
    write_client_and_server
    expect 0 "$vmtax" try "${small[@]}" --store store.db --rounds 1 --format json --live \
        --keep 'kv/c*' "${with_server[@]}" -- kv/client get
    holds out '.results[0] | .metric == "p99" and .unit == "us" and
        ([.values[] | select(.mean > 0).configuration] == ["host", "guest"])'
    same "$(grep -c '^  | p99 ' err)" "$(query store.db 'SELECT count(*) FROM execution')"
    cmp kv/client store.db.files/*/client.guest.1/kv/client
}

test_a_command_is_typed_in_the_guests_shell() {
    write_client_and_server
    open_terminal "$vmtax" shell "${small[@]}" --copy kv
    sees "Leave with"
    press 'echo "$(ls kv | xargs) on $(stat -c %m .) of $(grep -o "^/dev/vdb" /proc/mounts)"\r'
    sees "client server on /scratch of /dev/vdb"
    press 'exit\r'
    ends_with 0
    no_run_files
}

run_tests
