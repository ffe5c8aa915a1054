#!/bin/bash
# The playbook, on two emulated hosts and one that cannot be reached. One emulator runs at a time,
# so this script stands in front of vmtax, and boots each host for its own run.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/hosts.sh
. "$top/tests/support/hosts.sh"
# shellcheck source=tests/support/lab.sh
. "$top/tests/support/lab.sh"

# Usage: run_on_new_host NAME ARGUMENT...
run_on_new_host() {
    choose_copies "$("$vmtax" image build --workload syscall 2>/dev/null)"
    lab_start qemu-intel --topology 1x2 --append "$without_libvirt" --timeout 900 "${copies[@]}" || exit
    trap lab_stop EXIT
    ssh -n lab "test -e /etc/vmtax-emulated-host && hostname $1 &&
        echo 'operator1 ALL=NOPASSWD: ALL' >/etc/sudoers.d/test &&
        systemd-id128 new >/run/id && mount --bind /run/id /etc/machine-id" || exit
    "$vmtax" "${@:2}"
}

if [[ ${1-} == run && $3 == *lab/system ]]; then
    run_on_new_host "$(basename "$5" .db)" "$@"
    exit
elif (($# > 0)); then
    exec "$vmtax" "$@"
fi

test_two_hosts_are_reported_and_the_third_is_named() {
    printf '%s\n' 'one ansible_host=lab' "gone ansible_host=127.0.0.1 ansible_port=$(lab_free_port)" \
        'two ansible_host=lab ansible_user=operator1' >hosts.ini
    cat >'my study.xml' <<'END'
<study name="smt"><guest max-vcpus="2" memory="128M"/><workload name="syscall"/>
  <configuration name="on" place="host" smt="on"/><configuration name="off" place="host" smt="off"/>
</study>
END
    expect 2 env LC_ALL=C.UTF-8 ANSIBLE_HOME="$PWD/ansible" ansible-playbook -i hosts.ini --forks 1 \
        "$top/configs/fleet/fleet.yml" -e "vmtax=$top/tests/slow/install/fleet.sh" -e consent=true \
        -e 'study="my study.xml" options="--size smoke --rounds 2"'
    has out "gone ended with status 2: cannot log in to"
    cd fleet-results/2*
    has report.txt "gone ended with status 2"
    has report.txt "Connection refused"
    has report.txt "Overall performance of 2 hosts, each against its own baseline: off one, emulated"
    has report.txt "two, emulated"
    holds report.json '[.[].run | .host, .status] == ["one", "complete", "two", "complete"]'
    same "$(query ../fleet.db 'SELECT count(*) FROM host')" 2
}

run_tests
