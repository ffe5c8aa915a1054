#!/bin/bash
# The nightly service, under a real systemd.
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh

unit="vmtax-nightly@smt.service"
smt=/sys/devices/system/cpu/smt/control
install "$vmtax" "$top/configs/nightly/vmtax-nightly" /usr/local/bin
install -m 644 "$top"/configs/nightly/vmtax-nightly@.* /etc/systemd/system
mkdir -p /etc/vmtax

# Usage: configure OPTIONS
configure() {
    printf '%s\n' "STUDY=$top/tests/support/faults/studies/smt.xml" "OPTIONS=$1" "VMTAX_STORE=$PWD/store.db" \
        >/etc/vmtax/smt.conf
}

test_the_service_runs_reports_and_checks() {
    configure '--rounds 1'
    systemctl start vmtax-nightly@smt.timer $unit
    has <(systemctl list-timers) 23:00:00
    systemctl stop vmtax-nightly@smt.timer
    has /var/lib/vmtax/nightly/smt/report.txt "Run 1"
    has /var/lib/vmtax/nightly/smt/check.md "The history is too short"
    same "$(<$smt)" on
}

test_the_host_is_restored_when_the_service_is_killed() {
    configure '--configuration off --rounds 1000'
    systemctl start --no-block $unit
    await 120 grep -qx off $smt
    systemctl kill --signal KILL $unit
    await 120 systemctl --quiet is-failed $unit
    same "$(<$smt)" on
    expect 0 "$vmtax" restore
    has out "nothing to restore"
}

run_tests
