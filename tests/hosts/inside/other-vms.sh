#!/bin/bash
# Other people's VMs, on a host with KVM and SMT.
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh
# shellcheck source=tests/support/faults/stage.sh
. "$top/tests/support/faults/stage.sh"
# shellcheck source=tests/support/faults/other-vm.sh
. "$faults/other-vm.sh"

smt=/sys/devices/system/cpu/smt/control
stage_open "$tools/witness"

test_a_host_with_another_vm_is_not_changed() {
    start_foreign_vm
    expect 5 "$vmtax" run "$faults/studies/kvm.xml" --store store.db --yes
    has err foreign
    stop_foreign_vm
    host_is_as_found
}

test_a_vm_that_starts_under_a_weaker_setting_ends_the_run() {
    sed "s|\"off\"|\"on\"|g; s|draw.xml|$faults/studies/&|" "$faults/studies/kvm.xml" >on.xml
    echo off >$smt
    (foreign_vm_ends_run $smt on run on.xml)
    echo on >$smt
}

run_tests
