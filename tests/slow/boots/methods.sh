#!/bin/bash
# Each way to boot carries a run through and back, and what goes wrong ends on the normal boot.
# shellcheck source=tests/support/rebooting.sh
. "$(dirname "$0")/../../support/rebooting.sh"

boot_host qemu-intel --append "$without_libvirt"
# An entry of the administrator's own, without a last line break, and a kernel that cannot find its disk.
# shellcheck disable=SC2016 # for the host's shell
there 'printf "menuentry mine { true; }" >/boot/grub/custom.cfg
    cp "/boot/vmlinuz-$(uname -r)" /boot/vmlinuz-0.1-broken && echo junk >/boot/initrd.img-0.1-broken
    update-grub 2>/dev/null' || exit
other_kernel=$(there "ls /lib/modules | grep -vx \$(uname -r)")

# Usage: start_slow_run OPTION... Sets pid. Its one visit lasts until something ends it.
start_slow_run() {
    write_workload slow 'sleep 600'
    write_study slow.xml.study 'name="weak" host-parameters="spectre_v2=off"'
    sed -i 's/name="syscall"/file="slow.xml"/' slow.xml.study
    there test -e /etc/vmtax-emulated-host
    "$vmtax" run slow.xml.study --rounds 1 "${allowed[@]}" "${connect[@]}" "$@" >out 2>err &
    pid=$!
    trap 'kill -KILL $pid 2>/dev/null || true' EXIT
}

test_doctor_and_plan_tell_what_would_happen() {
    expect 0 on_lab doctor
    has out "Reboots by kexec: yes by grub: yes"
    has out "no microcode; SMT vulnerable [attempted, no microcode]"
    expect 0 on_lab plan mds --place host --boot-method grub
    has out "16 reboots by grub"
    has out "host mds=off tsx_async_abort=off mmio_stale_data=off reg_file_data_sampling=off"
    expect 0 on_lab plan mitigations
    same "$(grep -oE '^  no-[-a-z0-9]+' out | xargs)" \
        "no-pti no-spectre-v1 no-spectre-v2 no-bhi no-buffer-clear no-its"
}

test_a_domain_that_starts_at_boot_is_refused() {
    local found
    found="$(boot_id) $(boot_state)"
    there 'echo "<domain/>" >/etc/libvirt/qemu/web.xml && mkdir -p /etc/libvirt/qemu/autostart &&
        ln -s ../web.xml /etc/libvirt/qemu/autostart'
    trap 'there rm /etc/libvirt/qemu/{,autostart/}web.xml' EXIT
    expect 5 on_lab run mds --place host "${brief[@]}" "${allowed[@]}"
    has err "virsh autostart --disable 'web'"
    same "$(boot_id) $(boot_state)" "$found"
}

test_mds_by_grub_reaches_a_vulnerable_host_and_keeps_a_new_kernel() {
    local found
    found=$(boot_state | grep -v grub.cfg)
    on_lab run mds --place host --boot-method grub "${brief[@]}" "${allowed[@]}" --format json \
        >out 2>err &
    await_in_run $! is_on_trial_boot
    there 'cp /boot/vmlinuz-0.1-broken /boot/vmlinuz-0.2-new && update-grub 2>/dev/null' ||
        await_in_run $! there 'update-grub 2>/dev/null'
    wait $! || fail "the run failed: $(<err)"
    same "$(host_line host-vulnerable mds)" "Vulnerable; SMT vulnerable"
    same "$(host_line host-mitigated mds)" \
        "Vulnerable: Clear CPU buffers attempted, no microcode; SMT vulnerable"
    same "$(host_line host-mitigated-smt-off mds)" \
        "Vulnerable: Clear CPU buffers attempted, no microcode; SMT disabled"
    same "$(boot_state | grep -v grub.cfg)" "$found"
    there grep -q vmlinuz-0.2-new /boot/grub/grub.cfg
    expect 0 "$vmtax" report --store store.db
    has out "host mmio_stale_data: Vulnerable host"
}

test_a_panic_or_an_ignored_switch_fails_its_configuration_once() {
    local found read_back='host-parameters="sysctl.vm.swappiness=7 nopit"'
    found=$(boot_state)
    write_study study.xml "name=\"older\" host-kernel=\"$other_kernel\" $read_back" \
        'name="panics" host-kernel="0.1-broken"' \
        'name="mds-alone" host-parameters="mds=off mmio_stale_data=full"'
    expect 3 on_lab run study.xml --size smoke --rounds 2 "${allowed[@]}" --format json
    has err "'panics' failed, and the run went on without it: the host fell back to its normal boot"
    has err "the host's kernel ignored mds=off"
    holds out '[.warnings[] | capture("s (?<word>\\S+) is not verified").word] == ["nopit"]'
    same "$(query store.db 'SELECT configuration, status FROM visit ORDER BY 1' | xargs)" \
        "mds-alone|failed older|ok older|ok panics|failed"
    same "$(jq -r '.configurations[0].host_kernel' out)" "$other_kernel"
    same "$(boot_state)" "$found"
}

# SMT was turned off by hand, so no boot brings that back.
test_a_run_on_the_host_itself_carries_on_after_each_boot() {
    local found
    there 'echo off >/sys/devices/system/cpu/smt/control'
    trap 'there "echo on >/sys/devices/system/cpu/smt/control"' EXIT
    found=$(boot_state)
    write_study study.xml 'name="stock"' 'name="weak" host-parameters="spectre_v2=off" smt="on"'
    ssh lab 'cat >study.xml' <study.xml
    expect 2 there /opt/vmtax/build/vmtax run study.xml --yes --reboot --store /tmp/store.db
    has err "a reboot may empty the directory of the store"
    expect 3 there /opt/vmtax/build/vmtax run study.xml --size smoke --rounds 1 --yes --reboot \
        --boot-method grub --format json -o result.json
    has err "goes on by itself"
    await 600 there test -s result.json 2>/dev/null
    await_back_to "$found"
    there cat result.json >out
    holds out '.run.status == "complete" and [.results[0].values[].rounds] == [1, 1]'
    [[ $(host_line stock spectre_v2) == Mitigation* && $(host_line weak spectre_v2) == Vulnerable* ]]
    holds out '[.configurations[].overcommit] == [2, 1]'
    there '! systemctl cat vmtax-boot.service'
}

test_a_reset_during_a_trial_boot_ends_on_the_normal_one() {
    local found status=0
    found=$(boot_state)
    start_slow_run --boot-method grub
    await_in_run $pid grep -q 'weak: slow' err
    is_on_trial_boot
    lab_cut_power
    wait $pid || status=$?
    same $status 3
    has err "The host is back as it was found"
    same "$(boot_state)" "$found"
}

test_a_controller_that_dies_before_it_claims_the_boot() {
    local found before
    found=$(boot_state) before=$(boot_id)
    start_slow_run --lease 7s
    await_in_run $pid grep -q 'waiting for the host' err
    kill -KILL $pid
    await 300 is_on_trial_boot
    expect 5 on_lab restore
    await_back_to "$found"
    [[ $(boot_id) != "$before" ]]
}

test_a_controller_that_dies_after_it_has_claimed_the_boot() {
    local found
    found=$(boot_state)
    start_slow_run
    await_in_run $pid grep -q 'weak: slow' err
    is_on_trial_boot
    kill -KILL $pid
    await_back_to "$found"
    expect 2 on_lab resume --store store.db --yes
    has err "add --reboot"
}

(run_tests)
