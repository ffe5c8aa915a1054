#!/bin/bash
# One fault of each kind that needs no guest, then a study across reboots, on one host with SMT.
# shellcheck source=tests/support/faults/controller.sh
. "$(dirname "$0")/../support/faults/controller.sh"

boot_lab qemu-intel --boot disk --append "$without_libvirt"
there support/faults/session.sh local qemu-intel trials \
    sigint after:write-setting.3 sigterm before:commit.5 sighup after:enter-sandbox.2 \
    sigpipe before:commit.5 closed_pipe before:commit.5 sigstop after:commit.4 \
    sigkill before:commit.8 group after:write-setting.3 cgroup before:release.1 \
    guardian after:write-setting.4 both before:commit.5 all before:commit.5 \
    guardian_stopped after:write-setting.3 frozen_disk before:commit.5 \
    lost_journals after:write-setting.4 reader before:commit.5
here support/faults/session.sh lab qemu-intel trials \
    cut after:write-setting.4 severed before:commit.5 frozen before:commit.5
here slow/boots/kexec.sh
exit "$verdict"
