#!/bin/bash
# A Debian 13 hypervisor that boots by systemd-boot: with AppArmor, and then with SELinux.
# shellcheck source=tests/support/rebooting.sh
. "$(dirname "$0")/../../support/rebooting.sh"

"$vmtax" image build quick >/dev/null || exit
boot_host qemu-amd --boot uefi --suite trixie --package selinux-policy-default --package auditd "$@"
entry=$(there 'echo /efi/loader/entries/*.conf')

has_booted_since() {
    local now
    now=$(boot_id 2>/dev/null) && [[ $now != "$1" ]] &&
        [[ $(there systemctl is-system-running) =~ running|degraded ]] && return
    sleep 3 && false
}

reboot_host() {
    local before
    before=$(boot_id)
    there systemd-run --quiet --on-active=1 systemctl reboot
    await 600 has_booted_since "$before"
}

# libvirt's log of a guest goes with the guest, so QEMU is looked at while it runs.
copy_facts_of_qemu() {
    sleep 3
    # shellcheck disable=SC2016 # for the host's shell
    grep -q 'pti-o.*: ' err && there 'cd /proc/$(pgrep -f "guest=[v]mtax-") &&
        cat attr/current cmdline' 2>/dev/null | tr '\0' ' ' >qemu && grep -q -- -accel qemu
}

run_quick() {
    on_lab run quick --rounds 1 --store store.db --format json >out 2>err &
    await_in_run $! copy_facts_of_qemu
    wait $! || fail "the run failed: $(<err)"
    has qemu "-accel kvm"
    holds out '.run.status == "complete" and (.results | length) == 4'
    holds out '.results[0].values[0].exits_per_second > 0'
}

test_quick_runs_under_kvm_on_the_system_daemon() {
    run_quick
    grep -qE '^libvirt-.* \(enforce\)' qemu
    has qemu vhost-vsock
    measured "$(there 'libvirtd --version; qemu-system-x86_64 --version | head -n 1; uname -r' | xargs)"
}

test_a_daemon_without_its_storage_driver_is_named() {
    local driver
    driver=$(there 'find /usr/lib -name libvirt_driver_storage.so')
    there "mv $driver /root && systemctl restart libvirtd"
    # shellcheck disable=SC2064 # the variable is gone by then
    trap "there 'mv /root/${driver##*/} $driver && systemctl restart libvirtd'" EXIT
    expect 2 on_lab run quick --store store.db
    has err "install libvirt's storage driver"
}

test_a_study_reboots_by_systemd_boot() {
    local found
    found=$(boot_state)
    write_study study.xml 'name="weak" host-parameters="spectre_v2=off"' 'name="stock"'
    expect 0 on_lab run study.xml --boot-method systemd-boot "${brief[@]}" "${allowed[@]}" --format json
    [[ $(host_line stock spectre_v2) == Mitigation* && $(host_line weak spectre_v2) == Vulnerable* ]]
    has err "The host is back as it was found"
    same "$(boot_state)" "$found"
}

test_a_trial_entry_that_would_be_the_default_is_withdrawn() {
    local found
    there 'echo "default *trial*" >/efi/loader/loader.conf'
    trap 'there rm /efi/loader/loader.conf' EXIT
    found="$(boot_id) $(boot_state)"
    write_study study.xml 'name="weak" host-parameters="spectre_v2=off"'
    expect 3 on_lab run study.xml --boot-method systemd-boot "${brief[@]}" "${allowed[@]}"
    has err "would become the default"
    same "$(boot_id) $(boot_state)" "$found"
}

is_stopped_with() {
    expect 3 on_lab run quick --rounds 1 --configuration pti-on --store stopped.db
    has err "$1"
}

# The files get their labels beforehand, which saves the boot in which the host would do that itself.
test_quick_runs_with_selinux_enforcing() {
    local rule
    there "sed -i 's/^options /&security=selinux /' $entry && rm -f /.autorelabel"
    there 'setfiles -F -m -T 0 -e /dev -e /efi -e /proc -e /run -e /sys \
        /etc/selinux/default/contexts/files/file_contexts /'
    reboot_host
    trap 'there "grep avc: /var/log/audit/audit.log | tail -n 12"' EXIT
    there setenforce 1
    is_stopped_with "set 'namespaces = []' in /etc/libvirt/qemu.conf"
    there 'echo "namespaces = []" >>/etc/libvirt/qemu.conf && systemctl restart libvirtd'
    is_stopped_with "semodule -i initrd.cil"
    rule=$(tr -s ' \n' ' ' <err | grep -o -m 1 '(allow [^)]*)))' | head -n 1)
    there "echo '$rule' >initrd.cil && semodule -i initrd.cil && : >/var/log/audit/audit.log"
    run_quick
    has qemu svirt_t
    there 'getenforce && grep "avc:  denied" /var/log/audit/audit.log || true' >denials
    has denials Enforcing
    lacks denials vmtax
    prints_nothing there 'find /var/log/libvirt/qemu -name "vmtax-*" -newer initrd.cil'
}

(run_tests)
