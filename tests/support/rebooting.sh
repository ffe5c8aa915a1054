# shellcheck shell=bash
# For tests that reboot an emulated host. They run here, as its controller.
# shellcheck source=tests/support/harness.sh
. "$(dirname "${BASH_SOURCE[0]}")/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/hosts.sh
. "$top/tests/support/hosts.sh"
# shellcheck source=tests/support/lab.sh
. "$top/tests/support/lab.sh"

# These tests get the plain build, in which what was freed before a reboot must not look valid.
export MALLOC_PERTURB_=165 GLIBC_TUNABLES=glibc.malloc.tcache_count=0
connect=(--connect qemu+ssh://lab/system)
# shellcheck disable=SC2034 # for the tests
brief=(--workload syscall --size smoke --rounds 1 --seed 1)
# shellcheck disable=SC2034
allowed=(--yes --reboot --store store.db)

# Usage: boot_host qemu-intel|qemu-amd [OPTION...]
boot_host() {
    local image
    image=$("$vmtax" image build --workload syscall) || exit
    choose_copies "$image"
    lab_start "$1" --boot disk --timeout 3600 "${@:2}" "${copies[@]}" || exit
    trap lab_stop EXIT
}

there() {
    ssh -n -o ConnectTimeout=10 -o BatchMode=yes -o ServerAliveInterval=5 lab "$@"
}

# Usage: on_lab COMMAND ARGUMENT... Runs vmtax here, against the host.
on_lab() {
    there test -e /etc/vmtax-emulated-host || fail "'lab' is no emulated host"
    "$vmtax" "$@" "${connect[@]}"
}

# All that a run must leave as it found it.
boot_state() {
    there 'cat /proc/cmdline /sys/kernel/kexec_loaded /sys/devices/system/cpu/smt/control
        find /boot/grub /efi/loader/entries -maxdepth 2 \( -name "*.cfg" -o -name grubenv \
            -o -name "*.conf*" \) -exec md5sum {} + 2>/dev/null | sort
        find /sys/firmware/efi/efivars -name "LoaderEntry[OD]*" 2>/dev/null
        find /etc/systemd/system /no-kexec-reboot /var/lib/vmtax -maxdepth 2 \( -name "*vmtax-boot*" \
            -o -name no-kexec-reboot -o -name boots -o -name journal -o -name vmtax-resume \) 2>&1 |
            grep -v "No such file" || true'
}

boot_id() {
    there cat /proc/sys/kernel/random/boot_id
}

is_on_trial_boot() {
    there grep -q vmtax.trial= /proc/cmdline 2>/dev/null
}

is_back_to() {
    [[ $(boot_state 2>/dev/null) == "$1" ]] || { sleep 2 && false; }
}

# Usage: await_back_to STATE
await_back_to() {
    (await 400 is_back_to "$1") || same "$(boot_state)" "$1"
}

# Usage: host_line CONFIGURATION VULNERABILITY, from the report in the file out.
host_line() {
    jq -r --arg name "$1" --arg file "$2" \
        '.configurations[] | select(.name == $name) | .vulnerabilities.host[$file]' out
}

# Usage: write_study FILE CONFIGURATION_ATTRIBUTES...
write_study() {
    {
        echo '<study places="host"><guest max-vcpus="2" memory="128M"/><workload name="syscall"/>'
        printf '<configuration place="host" %s/>\n' "${@:2}"
        echo '</study>'
    } >"$1"
}
