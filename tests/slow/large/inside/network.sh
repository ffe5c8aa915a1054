#!/bin/bash
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh

run=(run /opt/network.xml -c qemu:///system --store store.db)

test_too_few_huge_pages_are_refused() {
    expect 2 "$vmtax" "${run[@]}"
    has err "huge pages"
}

test_a_network_that_is_missing_or_stopped_is_refused() {
    echo 128 >/proc/sys/vm/nr_hugepages
    expect 2 "$vmtax" "${run[@]}"
    has err "virsh net-list --all"
    virsh net-define /dev/stdin <<'END'
<network>
  <name>lab</name>
  <ip address="192.0.2.1" prefix="24"><dhcp><range start="192.0.2.50" end="192.0.2.50"/></dhcp></ip>
</network>
END
    expect 2 "$vmtax" "${run[@]}"
    has err "virsh net-start"
    same "$(query store.db 'SELECT count(*) FROM run')" 0
}

test_a_missing_bridge_is_refused() {
    sed 's/network="lab"/bridge="absent0"/' /opt/network.xml >bridge.xml
    expect 2 "$vmtax" run bridge.xml -c qemu:///system --store store.db
    has err absent0
    same "$(query store.db 'SELECT count(*) FROM run')" 0
}

test_the_guest_uses_the_huge_pages_and_reaches_its_gateway() {
    virsh net-start lab
    "$vmtax" "${run[@]}" >out 2>err &
    await_in_run $! grep -qx 'HugePages_Free: *0' /proc/meminfo
    wait $! || fail "the run failed: $(<err)"
    same "$(query store.db "SELECT value FROM sample WHERE status = 'ok'")" 3.0
    has <(query store.db 'SELECT stdout FROM output') 192.0.2.50/24
    has <(virsh net-dhcp-leases lab) 192.0.2.50/24
    has /proc/meminfo "HugePages_Free: 128 "
    nothing_is_left store.db
}

run_tests
