#!/bin/bash
# Cuts the power of a lab host that runs a study with the store on its own disk. What vmtax reports
# is read here, where it outlasts the cut. Runs on the controller, after lab_start.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../harness.sh" || exit
# shellcheck source=tests/support/lab.sh
. "$top/tests/support/lab.sh"
# shellcheck source=tests/support/faults/store.sh
. "$top/tests/support/faults/store.sh"

there=/opt/vmtax/build/vmtax

fetch_and_check_store() {
    rm -f store.db*
    ssh -n lab 'tar -c store.db*' | tar -x
    check_store
}

has_reported() {
    (($(grep -c ': draw = ' err || true) >= $1))
}

test_a_power_cut_loses_no_reported_sample() {
    ssh -n lab test -e /etc/vmtax-emulated-host
    forget_store
    : >err
    ssh -n lab "$there run /opt/vmtax/tests/support/faults/studies/smt.xml --configuration off --rounds 20 \
        --store store.db --yes" >out 2>err &
    await 300 has_reported 2
    # The file `unsynced` shows that the cut does lose data. The next sample would sync it.
    ssh -n lab "pkill -STOP -x 'vmtax|vmtax-agent' && sysctl -q vm.dirty_writeback_centisecs=0 &&
        echo lost >unsynced"
    lab_cut_power
    wait $! || true
    survivors=$(ssh -n lab 'cat unsynced 2>/dev/null; ls /var/lib/vmtax/journal')
    same "$survivors" /var/lib/vmtax/journal

    fetch_and_check_store
    same "$run_status" running
    ((reported_samples >= 2))
    measured "the power was cut after $reported_samples reported samples"
    expect 0 ssh -n lab "$there report --store store.db --format json"
    holds out '.results[0].values[0].mean >= 100'

    expect 0 ssh -n lab "$there restore"
    has out "discarded the journal of an earlier boot"
    same "$(ssh -n lab 'cat /sys/devices/system/cpu/smt/control
        find /var/lib/vmtax /var/cache/vmtax/runs -name journal -o -name "vmtax-run-*"')" on

    expect 0 ssh -n lab "$there resume --store store.db --yes"
    fetch_and_check_store
    same "$run_status $ok_samples" "complete 20"
}

run_tests
