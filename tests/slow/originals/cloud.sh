#!/bin/bash
# Guests from a cloud image, by cloud-init.
# shellcheck source=tests/support/originals.sh
. "$(dirname "$0")/../../support/originals.sh"

test_a_cloud_image_is_prepared_once_and_never_written() {
    qemu-img convert -O qcow2 "$VMTAX_TEST_DISK" "my cloud.qcow2"
    sha256sum ./*.qcow2 >sums
    write_study 'file="my cloud.qcow2"' answer
    expect 0 "$vmtax" run study.xml --connect qemu:///embed --store store.db --format json
    has err "Preparing the overlay"
    holds out '.results[0] | .values[0].mean == 42 and .version == "4.2"'
    guest_is_as_asked bios
    sha256sum -c sums
    nothing_is_left store.db

    # The overlay is there, so the run gets as far as a guest that cannot be had.
    sed -i 's/<guest /&machine="pc-q35-0.1" /' study.xml
    expect 3 "$vmtax" run study.xml --connect qemu:///embed --store store.db
    lacks err "Preparing the overlay"
    expect 0 "$vmtax" image list
    has out "an overlay on $PWD/my cloud.qcow2"
}

test_one_without_ssh_says_so_and_leaves_nothing() {
    cp --sparse=always "$VMTAX_TEST_DISK" cloud.raw
    change_disk cloud.raw 'rm /usr/sbin/sshd'
    write_study 'file="cloud.raw" firmware="uefi"'
    expect 2 "$vmtax" run study.xml "${system[@]}"
    has err "there is no SSH server"
    prints_nothing ls -A $pool
}

(run_tests)
