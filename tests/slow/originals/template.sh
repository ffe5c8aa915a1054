#!/bin/bash
# Guests from a libvirt domain.
# shellcheck source=tests/support/originals.sh
. "$(dirname "$0")/../../support/originals.sh"

define_template modern efi q35 vda:virtio enp1s0 || exit
define_template old bios pc sda:scsi ens2 vmpvscsi || exit
define_template rom rom q35 vda:virtio enp1s0 || exit
# This gives it its UEFI variables.
virsh -q start --paused modern && virsh -q destroy modern || exit

list_owners() {
    stat -c '%n %u %g %a' /var/lib/libvirt/{images/modern.qcow2,qemu/nvram/modern_VARS.fd} \
        /usr/share/OVMF/*
}

test_a_running_or_unknown_template_is_refused() {
    write_study 'template="modern" user="admin"'
    virsh start --paused modern
    expect 2 "$vmtax" run study.xml "${system[@]}"
    virsh destroy modern
    has err "the template 'modern' is running"
    write_study 'template="absent" user="admin"'
    expect 2 "$vmtax" run study.xml "${system[@]}"
    has err "has no domain 'absent'"
}

test_a_template_boots_by_its_uefi_and_is_never_written() {
    sha256sum /var/lib/libvirt/{images/modern.qcow2,qemu/nvram/modern_VARS.fd} >sums
    virsh dumpxml modern >definition
    chown 123:456 /var/lib/libvirt/images/modern.qcow2
    chmod 600 /var/lib/libvirt/images/modern.qcow2
    list_owners >owners
    write_study "template=\"modern\" user=\"admin\" key=\"$lab/modern-login\""
    expect 0 "$vmtax" run study.xml "${system[@]}"
    guest_is_as_asked uefi
    sha256sum -c sums
    list_owners | diff owners -
    same "$(find /var/log/libvirt/qemu -name 'vmtax-*' | wc -l)" 0
    virsh dumpxml modern | diff definition -
    same "$(find $pool -type f \( -name 'visit-*' -o -perm /044 \) | wc -l)" 0
    expect 0 "$vmtax" image remove "$(ls "$VMTAX_CACHE_DIR/images")" --connect qemu:///system
    prints_nothing ls -A $pool
}

test_a_template_keeps_a_uefi_that_is_a_rom() {
    write_study "template=\"rom\" user=\"admin\" key=\"$lab/rom-login\""
    expect 0 "$vmtax" run study.xml "${system[@]}"
    guest_is_as_asked uefi
    expect 0 "$vmtax" image remove "$(ls "$VMTAX_CACHE_DIR/images")" --connect qemu:///system
}

test_a_wrong_login_is_named() {
    write_study "template=\"old\" user=\"admin\" key=\"$lab/modern-login\""
    expect 2 "$vmtax" run study.xml "${system[@]}"
    has err "the guest's SSH server turned down the user 'admin'"
    same "$(find /var/log/libvirt/qemu -name 'vmtax-*' -newer study.xml | wc -l)" 1
    # It has come as far as sshd on its own kind of SCSI controller.
    grep -q pvscsi /var/log/libvirt/qemu/vmtax-*.log
}

test_a_missing_package_is_named_before_the_first_round() {
    write_study "template=\"old\" user=\"admin\" key=\"$lab/old-login\"" answer
    expect 2 "$vmtax" run study.xml "${system[@]}"
    has err "it lacks the packages answer"
    same "$(query store.db 'SELECT count(*) FROM run')$(ls -A $pool)" 0
}

(run_tests)
