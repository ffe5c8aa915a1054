#!/bin/bash
# One study across reboots by kexec, from a controller. It uses the lab host that is up, if one is.
# shellcheck source=tests/support/rebooting.sh
. "$(dirname "$0")/../../support/rebooting.sh"

[[ -n ${lab_pid-} ]] || boot_host qemu-intel --append "$without_libvirt"
found=$(boot_state)
# QEMU's network tries a connection again only after 6, 18 and 42 s; a new one finds the host sooner.
export lab_ssh_options=-oConnectTimeout=10

if [[ -n ${LONG-} ]]; then
    test_what_is_refused_changes_nothing() {
        local before
        before=$(boot_id)
        expect 2 on_lab run meltdown --place host "${brief[@]}" --store store.db --yes
        has err "needs 4 reboots of test-host; add --reboot"
        expect 2 on_lab run taa --place host "${brief[@]}" "${allowed[@]}"
        has err "offers no TSX"
        expect 2 on_lab run meltdown --place host --kernel 4.16.0 "${brief[@]}" "${allowed[@]}"
        has err "the host has no /boot/vmlinuz-4.16.0; its installed kernels are: 6."
        [[ ! -e store.db ]]
        same "$(boot_id) $(boot_state)" "$before $found"
    }
fi

# These runs have no consent, so one that is not refused for its files changes nothing either.
test_files_that_a_reboot_would_lose_are_refused() {
    write_study study.xml 'name="stock"' 'name="weak" host-parameters="spectre_v2=off"'
    write_workload own 'echo value 1'
    ssh lab 'cat >study.xml' <study.xml
    ssh lab 'cat >/tmp/own.xml' <own.xml
    there 'sed "s,name=\"syscall\",file=\"/tmp/own.xml\"," study.xml >own-study.xml
        mkdir -p /mnt/data && mount -t tmpfs data /mnt/data'
    trap 'there umount /mnt/data' EXIT
    expect 2 there /opt/vmtax/build/vmtax run study.xml --store /mnt/data/store.db
    has err "/mnt/data is in memory"
    expect 2 there /opt/vmtax/build/vmtax run own-study.xml --store store.db
    has err /tmp/own.xml
}

test_an_old_agent_goes_when_a_new_one_is_sent() {
    local old=/var/lib/vmtax/agents/0000000000000001
    there rm -rf /var/lib/vmtax/agents
    there "mkdir -p $old && cp /bin/true $old/vmtax-agent && touch -d yesterday $old"
    expect 0 on_lab plan meltdown --place host
    there test ! -e $old
}

test_meltdown_by_kexec_finds_system_calls_slower_with_pti() {
    expect 0 on_lab run meltdown --place host --configuration host-nopti --configuration host-stock \
        "${brief[@]}" "${allowed[@]}" --format json
    has err "with 3 reboots by kexec"
    has err "The host is back as it was found"
    same "$(host_line host-nopti meltdown)" Vulnerable
    same "$(host_line host-stock meltdown)" "Mitigation: PTI"
    measured "syscall under PTI has the ratio $(jq '.results[0].values[1].ratio' out)"
    holds out '.results[0].values[1] | .configuration == "host-stock" and .ratio < 0.5'
    same "$(boot_state)" "$found"

    # A unit or a process of ours that did not stop would hold each reboot up for 90 s. Only the
    # two trial boots are read, since earlier tests on this host stop processes on purpose.
    there 'journalctl --boot -2; journalctl --boot -1' >journal
    has journal "Reached target shutdown.target"
    prints_nothing sed -n '/timed out\. \(Killing\|Terminating\|Skipping\)/p' journal
}

(run_tests)
