#!/bin/bash
# Configurations that differ in their hardware, one of them on a bridge with a DHCP server.
BUILT_FOR=$(dirname "$(readlink -f "$0")")/hardware.xml
# shellcheck source=tests/support/originals.sh
. "$(dirname "$0")/../../support/originals.sh"

test_each_configuration_gets_its_own_hardware() {
    ip link add lab0 type bridge
    ip address add 192.0.2.1/24 dev lab0
    ip link set lab0 up
    printf '%s\n' 'interface lab0' 'start 192.0.2.50' 'end 192.0.2.50' 'max_leases 1' \
        "lease_file $PWD/leases" 'option subnet 255.255.255.0' >udhcpd.conf
    busybox udhcpd udhcpd.conf
    expect 0 "$vmtax" run "$BUILT_FOR" "${system[@]}"
    has out "memory: 320 MiB"
    has out "disk cache: writethrough"
    query store.db 'SELECT configuration, stdout FROM visit JOIN execution ON visit_id = visit.id
        JOIN output ON execution_id = execution.id ORDER BY 1' >seen
    has seen "other|1 Nehalem i440FX write through 192.0.2.50/24 value 1"
    has seen "Q35 write back value 1"
}

(run_tests)
