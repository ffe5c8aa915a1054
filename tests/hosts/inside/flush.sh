#!/bin/bash
# Someone changes the flush mode during a visit, or starts a VM. Each takes minutes on Bochs, so only
# `make faults` runs this.
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh
# shellcheck source=tests/support/faults/stage.sh
. "$top/tests/support/faults/stage.sh"
# shellcheck source=tests/support/faults/other-vm.sh
. "$faults/other-vm.sh"

flush=/sys/module/kvm_intel/parameters/vmentry_l1d_flush
patience_s=400
stage_open "$tools/witness"

test_a_flush_mode_that_the_administrator_sets_ends_the_run_and_is_kept() {
    hold_at before:resume-domain.1 run "$faults/studies/flush.xml" --store store.db --yes
    echo always >$flush
    carry_on
    await_exit
    exited_with 3
    same "$(query store.db "SELECT count(*) FROM sample WHERE status = 'ok'")" 0
    has err "someone else set $flush to 'always'"
    same "$(<$flush)" always
    echo cond >$flush
    host_is_as_found
}

test_a_vm_that_starts_during_unmitigated_ends_the_run() {
    foreign_vm_ends_run $flush never \
        run l1tf --workload vm-exit --size smoke --configuration unmitigated
}

run_tests
