#!/bin/bash
# A guest's QEMU, I/O threads, queues, vhost and placement, as a plan checks and shows them.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# Usage: plan STATUS ATTRIBUTES [OPTION...] For 2 x 20 x 2 threads, and the lines in more.txt.
plan() {
    touch more.txt
    cat "$top/tests/fixtures/hosts/made-up-skylake-2x20.txt" more.txt >host.txt
    echo "<study><configuration name='a'/><configuration name='b' $2/><workload name='syscall'/>
        <workload name='virtio-net-latency'/></study>" >study.xml
    expect "$1" "$vmtax" plan study.xml --snapshot host.txt "${@:3}"
}

test_a_plan_names_the_default_and_what_differs() {
    plan 0 "io-threads='0' disk-queues='8' net-queues='64' vhost='off' qemu='/opt/qemu'"
    has out "io=threads, 1 I/O thread(s)"
    has out "0 I/O thread(s), 8 disk queue(s), 64 network queue(s), vhost off, QEMU /opt/qemu"
}

test_more_than_each_guest_could_use_is_refused() {
    plan 2 "guests='2' disk-queues='33'"
    has err "'b': a guest of 32 vCPUs would not use 33 queues; lower disk-queues"
    plan 2 "smt='off' without-smt='shrink' net-queues='64'"
    has err "a guest of 32 vCPUs would not use 64 queues; lower net-queues"
    plan 2 "disk-queues='2' io-threads='3'"
    has err "no work for 3 I/O threads"
    plan 2 "vhost='off'" --workload syscall
    has err "would change nothing"
}

test_several_io_threads_need_a_new_libvirt_and_qemu() {
    printf 'libvirt.%s\t%s\n' version 8.0.0 qemu_version 9.0.0 >more.txt
    plan 2 "io-threads='4'"
    has err "need libvirt 10.0, and this is 8.0.0"
    printf 'libvirt.%s\t%s\n' version 10.0.0 qemu_version 8.2.2 >more.txt
    plan 2 "io-threads='4'"
    has err "need QEMU 9.0, and this is 8.2.2"
    printf 'libvirt.%s\t%s\n' version 11.3.0 qemu_version 10.0.2 >more.txt
    plan 0 "io-threads='4'"
}

test_unpinned_guests_have_every_cpu_and_no_node() {
    plan 0 "placement='unpinned' guests='4'"
    has out "64 vCPU(s) floating on CPUs 0-79, the rest on 0-79"
    plan 0 "placement='unpinned'" --format json
    holds out '[.configurations[] | [.placement, .vcpus, (.cells | length)]] ==
        [["pinned", 64, 2], ["unpinned", 64, 0]]'
}

test_a_plan_does_not_run_the_studys_program() {
    printf '#!/bin/sh\ntouch %s/ran\n' "$PWD" >qemu
    echo "<study><configuration name='a' qemu='$PWD/qemu'/><workload name='syscall'/></study>" >study.xml
    expect 2 "$vmtax" plan study.xml
    has err "is no executable file"
    chmod +x qemu
    expect 0 "$vmtax" plan study.xml
    has out "A run executes"
    [[ ! -e ran ]]
}

run_tests
