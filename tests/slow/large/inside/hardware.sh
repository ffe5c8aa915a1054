#!/bin/bash
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh

usual=/usr/bin/qemu-system-x86_64 other=/opt/qemu/qemu-system-x86_64
mkdir /opt/qemu
tar -xf /opt/qemu.tar -C /opt/qemu
# The other QEMU would try these modules of the host's own, which it lacks, and abort. No guest needs one.
rm -f /usr/lib/x86_64-linux-gnu/qemu/{audio,chardev,hw,ui}-*.so

version_of() {
    "$1" --version | sed -n '1s/.*version \([0-9.]*\).*/\1/p'
}

# Usage: write_study GUEST_ATTRIBUTES
write_study() {
    echo "<study><guest vcpus='1' memory='256M' $1/><method size='smoke' rounds='2'/>
        <configuration name='a'/><workload name='syscall'/></study>" >study.xml
}

# The knob brings a guardian, which must not take a QEMU under another name for a stranger's VM.
test_two_qemus_and_their_devices_are_told_apart() {
    local old new
    old=$(version_of $usual) new=$(version_of $other)
    cat >study.xml <<END
<study>
  <guest vcpus="2" memory="256M"/><method size="smoke" rounds="1"/>
  <configuration name="old" io-threads="0" disk-queues="1" net-queues="1" vhost="off"/>
  <configuration name="new" qemu="$other" guests="2" overcommit="2" placement="unpinned"
                 vhost="on">
    <set knob="halt_poll_ns" value="12345"/>
  </configuration>
  <workload name="virtio-net-latency"/>
</study>
END
    expect 0 "$vmtax" run study.xml -c qemu:///embed --yes --store store.db
    has out "QEMU's path: $other"
    has out "vCPUs unpinned on 4 CPUs"
    [[ $old == "$new" ]] || { has out "QEMU: $old" && has out "QEMU: $new"; }
    expect 0 "$vmtax" report --store store.db --format json
    holds out "[.configurations[].devices | [.qemu_version, .io_threads, .disk_queues, .net_queues,
        .vhost]] == [[\"$old\", \"0\", \"1\", \"1\", \"off\"], [\"$new\", \"1\", \"2\", \"2\", \"on\"]]"
    expect 0 "$vmtax" report --store store.db --format csv
    grep -q ",new,old,.*,$new," out
    grep -q ",old,old,.*,$old," out
    for format in markdown html; do
        expect 0 "$vmtax" report --store store.db --format $format
        has out "$new"
    done
    nothing_is_left store.db
}

# AppArmor keeps the daemon from the first, and the guest's own profile from the second.
test_what_libvirt_cannot_run_is_refused_beforehand() {
    local qemu
    cp $usual /usr/bin/qemu-copy
    for qemu in $other /usr/bin/qemu-copy; do
        write_study "qemu='$qemu'"
        expect 2 "$vmtax" run study.xml -c qemu:///system --store store.db
        has err "add --connect qemu:///embed"
    done
    write_study "qemu='$usual' machine='pc-q35-99.0'"
    expect 2 "$vmtax" run study.xml -c qemu:///system --store store.db
    has err "has no machine type pc-q35-99.0"
    same "$(query store.db 'SELECT count(*) FROM run')" 0
}

test_a_qemu_that_changes_stops_the_run_and_its_resumption() {
    printf '#!/bin/sh\nexec %s "$@"\n' $usual >wrapper
    chmod +x wrapper
    write_study "qemu='$PWD/wrapper'"
    "$vmtax" run study.xml -c qemu:///embed --store store.db >out 2>err &
    await_in_run $! grep -q 'a: booting' err
    echo '# changed' >>wrapper
    if wait $!; then
        fail "the run went on"
    fi
    has err "the QEMU $PWD/wrapper changed from"
    expect 2 "$vmtax" resume 1 --store store.db
    has err "qemu $PWD/wrapper was"
    nothing_is_left store.db
}

run_tests
