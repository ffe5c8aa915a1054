#!/bin/bash
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh
# shellcheck source=tests/support/exits.sh
. "$top/tests/support/exits.sh"

count=100000

# Usage: start_domain NAME
start_domain() {
    write_rom /var/tmp/load.rom 1000
    virsh -q create /dev/stdin <<END
<domain type="kvm">
  <name>$1</name><memory unit="MiB">8</memory><vcpu>1</vcpu>
  <os><type machine="pc">hvm</type><loader type="rom">/var/tmp/load.rom</loader></os>
  <devices><controller type="usb" model="none"/><memballoon model="none"/></devices>
</domain>
END
}

stop_all() {
    stop_plain_vms
    virsh -q list --name | xargs -r -n 1 virsh -q destroy
}

# QEMU's emulated SVM faults a program that reads a port itself, so the guest's kernel reads one
# for it. It does so once for each TIOCMGET of the serial port.
test_exits_are_counted_by_reason() {
    write_exact_workloads $count
    cat >ports.xml <<END
<workload name="ports" class="serial">
  <command>perl -e 'open T, "/dev/ttyS0"; ioctl(T, 0x5415, my \$lines = "1234") or die for 1..$count'</command>
  <metric name="time" unit="s" better="lower" wall-time="true"/>
</workload>
END
    echo '<study><guest max-vcpus="1" memory="256M"/><configuration name="a"/>
        <workload file="cpuids.xml"/><workload file="ports.xml"/></study>' >study.xml
    expect 0 "$vmtax" run study.xml --rounds 1 --count-exits --store /results/exact.db --format json
    exits_are_exact out $count
    measured "$(jq -r '.warnings[] | select(contains("by reason"))' out)"
}

test_a_loss_is_explained_and_busy_exits_are_not_counted_by_reason() {
    cat >study.xml <<END
<study>
  <guest max-vcpus="1" memory="256M"/>
  <configuration name="host" place="host"/>
  <configuration name="guest"/>
  <own-workload name="vm-exit">
    <command>vmtax-agent bench vm-exit seconds=1</command>
    <metric name="exit" unit="ns" better="lower" pattern="^ns-per-exit (\S+)$"/>
  </own-workload>
</study>
END
    expect 0 "$vmtax" run study.xml --rounds 3 --store store.db --format json
    measured "$(jq -r '.explanations[].text' out)"
    holds out '.explanations | length == 1 and (.[0] | .explained.low > 0.7 * .loss and
        (.explains_little | not))'
    same "$(query store.db "SELECT count(*) FROM counter WHERE name = 'exit_cpuid'")" 0
}

test_watch_reads_libvirt_and_debugfs_and_opens_nothing_for_writing() {
    trap stop_all EXIT
    start_domain tenant
    start_plain_vm plain 1000
    md5sum /results/exact.db >store.sum
    expect 0 strace -f -o trace -e trace=%file "$vmtax" watch --for 3s --store /results/exact.db \
        --format json
    holds out '(.vms | map({key: .name, value: .counters_from}) | from_entries) ==
        {tenant: "libvirt", plain: "debugfs"}'
    holds out 'all(.vms[].measured; .exits_by_kind.other > 0.5 * .exits_per_second and .cpus > 0.1)'
    holds out 'all(.vms[].forecasts[]; .added_cpus.low <= .added_cpus.high)'
    has trace /sys/kernel/debug/kvm
    has trace exact.db
    prints_nothing sed -nE '\,"/dev/null",d
        /O_WRONLY|O_RDWR|O_CREAT|^[0-9]+ +(mkdir|rename|unlink|link|symlink|chmod|chown|utime|truncate)/p' trace
    md5sum --quiet -c store.sum

    expect 0 runuser -u nobody -- "$vmtax" watch tenant --for 2s --format prometheus
    has out 'vmtax_watch_vm_exits_per_second{vm="tenant"}'
    expect 0 "$vmtax" watch --for 2s
    cp out /results/watch.txt
    expect 2 "$vmtax" watch tenatn
    has err "did you mean 'tenant'?"
}

test_watch_reaches_a_host_over_ssh() {
    trap stop_all EXIT
    ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
    cp /root/.ssh/{id_ed25519.pub,authorized_keys}
    echo "localhost $(</etc/ssh/ssh_host_ed25519_key.pub)" >/root/.ssh/known_hosts
    start_domain tenant
    expect 0 "$vmtax" watch --for 2s --connect qemu+ssh://root@localhost/system --format json
    holds out '.vms | length == 1 and .[0].counters_from == "libvirt" and
        .[0].measured.exits_per_second > 100'
}

test_vms_may_start_and_end_meanwhile() {
    trap stop_all EXIT
    start_domain leaves
    start_plain_vm stays 50000
    "$vmtax" watch --for 10m --format json >out 2>err &
    await 120 grep -q 'watching 2 VMs' err
    virsh -q destroy leaves
    start_domain comes
    kill -INT $!
    wait $! || same $? 3
    holds out '(.vms | map({key: .name, value: .presence}) | from_entries) ==
        {stays: "running", leaves: "ended", comes: "started"} and (.is_complete | not)'
    holds out '.together.measured == (.vms[] | select(.name == "stays").measured)'
}

run_tests
