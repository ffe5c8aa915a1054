# shellcheck shell=bash
# For tests that boot guests.

# Images are kept between test runs, and apart from the user's own.
export VMTAX_CACHE_DIR=${VMTAX_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/vmtax-tests/guests}

# Usage: query STORE SQL
query() {
    sqlite3 -cmd '.timeout 20000' "$1" "$2"
}

# Usage: write_workload PATH SCRIPT [ATTRIBUTES]. Writes PATH.xml, whose metric follows "value ".
write_workload() {
    cat >"$1.xml" <<END
<workload name="${1##*/}" ${3-}>
  <command shell="sh"><![CDATA[$2]]></command>
  <metric name="value" unit="things" better="higher" pattern="^value (\S+)$"/>
</workload>
END
}

# The QEMU processes of the newest run in a store.
qemu_of() {
    pgrep -f "guest=vmtax-$(query "$1" 'SELECT substr(uuid, 1, 8) FROM run ORDER BY id DESC LIMIT 1')-"
}

# Usage: await_in_run PID COMMAND... For a run in the background, whose errors go to the file err.
# Where looking would disturb the run, poll_s makes it rarer.
await_in_run() {
    until "${@:2}"; do
        kill -0 "$1" 2>/dev/null || fail "the run ended before '${*:2}' came true: $(<err)"
        sleep "${poll_s:-0.2}"
    done
}

no_qemu_of() {
    ! qemu_of "$1" >/dev/null
}

# `make check` drives a lab host while other tests run. Such a run's directory has only a socket for
# ssh, and does not count unless this test has a lab host.
new_workspaces_in_tmp() {
    local directory
    for directory in /tmp/vmtax-run-*; do
        [[ $directory -nt ${suite_directory:?}/log.start ]] || continue
        [[ -z ${lab_pid-} && -z $(find "$directory" -mindepth 1 ! -name 'ssh*' 2>/dev/null) ]] ||
            echo "$directory"
    done
}

no_run_files() {
    [[ -z $(find "$VMTAX_CACHE_DIR/runs" -mindepth 1 2>/dev/null) ]] &&
        [[ -z $(new_workspaces_in_tmp) ]]
}

# Usage: nothing_is_left STORE. Keys could only be left in a run's files, so none of those may be.
nothing_is_left() {
    no_qemu_of "$1" || fail "QEMU is left: $(qemu_of "$1")"
    no_run_files || fail "files are left: $(find "$VMTAX_CACHE_DIR/runs" /tmp/vmtax-run-*)"
    if grep -rqs --exclude='*.qcow2' 'PRIVATE KEY' .; then
        fail "a private key is left in $PWD"
    fi
}
