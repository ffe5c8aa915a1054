#!/bin/bash
# Usage: session.sh local|lab HOST campaign SEED COUNT
#        session.sh local|lab HOST trials KIND MOMENT [KIND MOMENT]...
# Strikes runs on an emulated host that is up. `local` runs on that host itself; `lab` runs on the
# controller, after lab_start.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../harness.sh" || exit
# shellcheck source=tests/support/faults/trials.sh
. "$top/tests/support/faults/trials.sh"

where=$1
kinds=(sigint sigterm sighup sigstop sigkill group cgroup guardian guardian_stopped lost_journal)
case $2 in
qemu-intel)
    study=knobs samples=4 lease_s=3 chained=0
    kinds+=(sigpipe closed_pipe both all all_stopped frozen_disk frozen_disk_run lost_journals reader)
    ;;
qemu-amd)
    study=kvm-knobs samples=2 lease_s=5 chained=1 patience_s=400 connect=(-c qemu:///system)
    kinds+=(sigpipe closed_pipe both qemu libvirtd all_stopped frozen_disk reader)
    ;;
bochs-intel)
    # With no systemd to replay the journal, `both` is `all`.
    study=flush samples=1 lease_s=5 chained=1 patience_s=400 connect=(-c qemu:///embed)
    kinds+=(all qemu)
    ;;
esac

if [[ $where == local ]]; then
    # shellcheck source=tests/support/faults/fragile.sh
    . "$faults/fragile.sh"
    [[ $2 == bochs-intel ]] || mount_state_disk
    stage_open "$tools/witness"
else
    kinds=(cut severed frozen)
    ((chained)) || kinds+=(cut severed frozen sigint sigkill sigstop guardian guardian_stopped)
    stage_open ssh lab /opt/vmtax/build/faults/witness
    cp "${lab_ssh_config:?}" "$pipes/config"
    cat <(relay_config) "$pipes/config" >"$lab_ssh_config"
    ssh -n relayed test -e /etc/vmtax-emulated-host || fail "'relayed' is no emulated host"
    connect=(-c qemu+ssh://relayed/system)
fi

clear_up() {
    if [[ $where == lab ]]; then
        mend_link
        cp "$pipes/config" "$lab_ssh_config"
    elif [[ -e /var/tmp/state.img ]]; then
        unmount_state_disk
    fi
    stage_close
}

trap clear_up EXIT
cd "$pipes" || exit

if [[ $3 == campaign ]]; then
    campaign "$4" "$5" "${kinds[@]}"
else
    shift 3
    # A first run has steps of its own, and the moments are those of a later one.
    ((chained)) || attempt first-run first_run --rounds 1 --configuration off
    run_status=none
    while (($# > 1)); do
        insist_on_trial "$1" "$2"
        shift 2
    done
fi
end_trials
