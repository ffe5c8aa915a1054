# shellcheck shell=bash
# For the scripts that boot a host for faults. Each part prints its own plan in TAP.
# shellcheck source=tests/support/harness.sh
. "$(dirname "${BASH_SOURCE[0]}")/../harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/hosts.sh
. "$top/tests/support/hosts.sh"
# shellcheck source=tests/support/lab.sh
. "$top/tests/support/lab.sh"

image=$("$vmtax" image build "$top/tests/support/faults/studies/smt.xml") || exit
verdict=0

# Usage: boot_lab qemu-intel|qemu-amd [OPTION...]
boot_lab() {
    choose_copies "$image"
    lab_start "$@" "${copies[@]}" || exit
    trap lab_stop EXIT
    export lab_ssh_config lab_known_hosts lab_port lab_directory lab_pid lab_old_path
}

# Usage: here|there SCRIPT ARGUMENT..., where SCRIPT is under tests/.
# shellcheck disable=SC2034 # the caller's exit status
here() {
    bash "$top/tests/$1" "${@:2}" </dev/null || verdict=1
}

# An idle emulated host can lose its timer interrupt, and then sleeps until a packet comes.
# shellcheck disable=SC2034
there() {
    ssh -n -o ServerAliveInterval=10 -o ServerAliveCountMax=100 lab \
        "ONLY=$(printf %q "${ONLY-}") bash /opt/vmtax/tests/$*" || verdict=1
}
