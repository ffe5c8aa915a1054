#!/bin/bash
# Whole runs on a guest in which Wine stands behind sshd. Its kernel confirms no setting.
DISK_KIND=wine BUILT_FOR=$(dirname "$0")/mixed.xml
# shellcheck source=tests/support/originals.sh
. "$(dirname "$0")/../../support/originals.sh"

define_template wine bios q35 vda:virtio enp1s0 || exit
disk=/var/lib/libvirt/images/wine.qcow2

write_mixed_study() {
    sed "s|<windows |&key='$lab/wine-login' |" "$top/tests/slow/wine/mixed.xml" >study.xml
    cp "$top/tests/slow/wine/words.xml" .
}

test_a_setting_that_no_kernel_confirms_is_refused() {
    write_mixed_study
    sed -i 's|system="windows"|& kva-shadow="off"|' study.xml
    expect 2 "$vmtax" run study.xml "${system[@]}" --configuration windows
    has err "the guest's kernel cannot confirm the state of Kernel VA Shadow"
    has err "it is Wine"
    same "$(query store.db 'SELECT count(*) FROM run')$(<out)" 0
    prints_nothing find $pool -name 'visit-*'
    prints_nothing virsh -q list
}

test_a_study_of_both_systems_has_sparse_rows() {
    write_mixed_study
    sha256sum $disk >sums
    expect 0 "$vmtax" run study.xml "${system[@]}" --format json
    holds out '[.configurations[].system] == ["linux", "windows"]'
    holds out '.configurations[1].guest_kernel | test("^Wine .*, not Windows$")'
    holds out '[.results[] | [.workload, .values[].configuration]] == [
        ["syscall", "linux", "windows"], ["ctx-clock", "linux"], ["ethr", "linux", "windows"],
        ["ethr", "linux", "windows"], ["words", "windows"]]'
    holds out '.results[4].values[0].mean == 7 and .summary[1].results == 1'
    sha256sum -c sums
}

test_an_image_that_cannot_be_used_is_named() {
    write_mixed_study
    expect 2 "$vmtax" run study.xml "${system[@]}" --windows absent
    has err "has no domain 'absent'"
    expect 2 "$vmtax" run study.xml "${system[@]}" --windows ./absent.qcow2
    has err "cannot use the image $PWD/absent.qcow2 on the host"
}

(run_tests)
