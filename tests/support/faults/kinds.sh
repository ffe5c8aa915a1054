# shellcheck shell=bash
# The kinds of fault. strike_KIND fails if it finds no victim.

# What becomes of the lease, and the statuses that vmtax may end with. Where the fault comes too
# late to matter, that is 0; where a link fails before the run has begun, 2.
#   closes    the host is back within 5 s
#   abandons  as closes, but the agents die too, so files may be left until `restore`
#   strands   all that could restore the host dies, until `restore`
#   freezes   the host is back within 5 s of the lease's end; then thaw_KIND is called
#   holds     the run goes on, and the host is back when it ends; then any thaw_KIND is called
# shellcheck disable=SC2034 # for trials.sh
declare -A outcomes=(
    [sigint]='closes 0 3' [sigterm]='closes 0 3' [sighup]='closes 0 3'
    [sigpipe]='holds 0' [closed_pipe]='holds 0 3' [sigstop]='freezes 0 3'
    [sigkill]='closes 137' [group]='closes 137' [cgroup]='abandons 137'
    [guardian]='closes 0 3' [both]='closes 137' [all]='strands 137'
    [guardian_stopped]='freezes 0 3' [all_stopped]='freezes 0 3'
    [frozen_disk]='freezes 137' [frozen_disk_run]='holds 0'
    [lost_journal]='closes 0 3' [lost_journals]='closes 137' [reader]='holds 0'
    [qemu]='holds 0 3' [libvirtd]='holds 0 3'
    [cut]='closes 0 2 3' [severed]='closes 0 2 3 4' [frozen]='freezes 0 2 3'
)

cgroup=/sys/fs/cgroup/faults

signal() {
    kill "-$1" "${pid:?}" 2>/dev/null
}

kill_on_host() {
    ask kill "$1"
    ((${answer:?} > 0))
}

strike_sigint() { signal INT; }
strike_sigterm() { signal TERM; }
strike_sighup() { signal HUP; }
strike_sigpipe() { signal PIPE; }
strike_sigkill() { signal KILL; }
strike_sigstop() { signal STOP; }
thaw_sigstop() { signal CONT; }
strike_group() { kill -KILL -- "-$pid" 2>/dev/null; }
strike_guardian() { kill_on_host vmtax-guardian; }
strike_qemu() { kill_on_host qemu-system; }
strike_libvirtd() { is_running && systemctl restart libvirtd; }

# As in `vmtax run 2>&1 | head`.
launch_closed_pipe() {
    exec > >(echo "$BASHPID" >reader && exec cat >err) 2>&1
    exec_vmtax "$@"
}

strike_closed_pipe() {
    is_running && kill "$(<reader)"
}

launch_cgroup() {
    [[ -e /etc/vmtax-emulated-host ]] || exit
    [[ -d $cgroup ]] || mkdir $cgroup
    echo "$BASHPID" >$cgroup/cgroup.procs
    exec_vmtax "$@"
}

strike_cgroup() {
    is_running && echo 1 >$cgroup/cgroup.kill
}

# vmtax is stopped first, so that neither sees the other die.
strike_both() {
    signal STOP || return
    kill_on_host vmtax-guardian && signal KILL && return
    signal CONT
    return 1
}

launch_all() {
    exec_without_systemd "$@"
}

strike_all() {
    strike_both || return
    ask kill vmtax
}

stop_on_host() {
    ask stop "$1"
    ((answer > 0))
}

strike_guardian_stopped() { stop_on_host vmtax-guardian; }
thaw_guardian_stopped() { ask continue vmtax; }

# As `pkill -STOP vmtax` does. Only systemd's watchdog is then left.
strike_all_stopped() {
    ask count vmtax-guardian
    ((answer > 0)) && stop_on_host vmtax
}

thaw_all_stopped() { ask continue vmtax; }

# The journal's disk is one of its own, so that the store's and the workloads' can go on.
mount_state_disk() {
    [[ -e /etc/vmtax-emulated-host ]] || exit
    mkdir -p /var/lib/vmtax
    truncate -s 64M /var/tmp/state.img
    mke2fs -q -t ext4 /var/tmp/state.img
    mount -o loop /var/tmp/state.img /var/lib/vmtax ||
        fail "cannot give /var/lib/vmtax a disk of its own"
}

unmount_state_disk() {
    umount -l /var/lib/vmtax
    rm /var/tmp/state.img
}

strike_frozen_disk_run() {
    is_running && ask frozen 1 && fsfreeze -f /var/lib/vmtax
}

strike_frozen_disk() { strike_frozen_disk_run && signal KILL; }

thaw_frozen_disk() {
    fsfreeze -u /var/lib/vmtax
    ask frozen 0
    await 20 test ! -e /var/lib/vmtax/journal
}

thaw_frozen_disk_run() { thaw_frozen_disk; }

strike_lost_journal() { rm /var/lib/vmtax/journal 2>/dev/null && strike_guardian; }

strike_lost_journals() {
    rm /var/lib/vmtax/journal 2>/dev/null && rm -f /run/vmtax/journal && signal KILL
}

# The transaction stays open until vmtax has exited.
strike_reader() {
    is_running || return
    coproc reader { exec sqlite3 -cmd '.timeout 20000' store.db; }
    echo 'BEGIN; SELECT count(*) FROM run;' >&"${reader[1]}"
    read -r -t 60 -u "${reader[0]}" || fail "the store cannot be read during a run"
}

thaw_reader() {
    local process=${reader_PID:?}
    echo .quit >&"${reader[1]}"
    wait "$process" || true
}

# The link to a lab host passes through relays, which note their ids in the file `relays`.
signal_relays() {
    local relay struck=1
    [[ -e ${pipes:?}/relays ]] || return
    while read -r relay; do
        if grep -qs "^socat" "/proc/$relay/comm" && kill "-$1" "$relay"; then
            struck=0
        fi
    done <"$pipes/relays"
    return $struck
}

strike_cut() { signal_relays KILL; }

# A link that is severed or frozen takes no new connection either.
strike_severed() { : >"$pipes/severed" && signal_relays KILL; }
strike_frozen() { : >"$pipes/severed" && signal_relays STOP; }

mend_link() {
    rm -f "$pipes/severed"
    signal_relays CONT || true
}

thaw_frozen() { mend_link; }

# Prints the lines for ssh's configuration that lead the alias `relayed` through a relay.
relay_config() {
    cat <<END
Host relayed
    HostName 127.0.0.1
    Port ${lab_port:?}
    User root
    ProxyCommand sh -c 'test ! -e $pipes/severed && echo \$\$ >>$pipes/relays && exec socat - TCP:%h:%p,nodelay'
END
}
