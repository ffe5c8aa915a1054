#!/bin/bash
# Building guest images for real, from the machine's Debian mirror.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# Run by root, these tests still build as an ordinary user; the other tests cover root.
unprivileged() {
    [[ -e vmtax ]] || { cp "$vmtax" vmtax && mkdir -m 777 cache; }
    local drop=()
    ((EUID != 0)) || drop=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    HOME=$PWD/cache VMTAX_CACHE_DIR=$PWD/cache LSAN_OPTIONS='' "${drop[@]}" ./vmtax "$@"
}

in_image() {
    /usr/sbin/debugfs -R "$1" "cache/images/$id/root.img" 2>&1
}

test_an_ordinary_user_builds_lists_and_removes_an_image() {
    expect 0 unprivileged image build --workload 'sysbench*'
    id=$(<out)
    has err "image: installing"
    in_image 'stat /usr/bin/sysbench' | grep -q 'User: *0 '
    in_image 'stat /usr/bin/fio' | grep -q 'not found'
    in_image 'ls /etc/ssh' >listing
    lacks listing ssh_host_

    expect 0 unprivileged image build --workload sysbench-cpu
    same "$(<out)" "$id"
    lacks err Building
    echo '<study><configuration name="a"/><workload name="syscall"/></study>' >study.xml
    expect 0 unprivileged plan study.xml
    has out "Image $id (cached, and holds more)"
    expect 0 unprivileged image list
    has out "$id bookworm"
    expect 0 unprivileged image remove "${id:0:4}" --connect qemu:///embed
    prints_nothing ls -A cache/images
}

test_an_install_script_gets_its_sources_and_none_of_our_variables() {
    cat >installs.xml <<'END'
<workload>
  <install name="look" sources="base-files">echo "flags ${CFLAGS-none}" base-files_*.dsc >seen</install>
  <command>true</command>
  <metric name="time" unit="s" better="lower" wall-time="true"/>
</workload>
END
    echo '<study><configuration name="a"/><workload file="installs.xml"/></study>' >study.xml
    CFLAGS=-O0 expect 0 unprivileged image build study.xml
    id=$(<out)
    in_image 'cat /opt/vmtax/look/seen' | grep -qE '^flags none base-files_[0-9]'
}

test_a_failed_build_says_why_and_leaves_nothing() {
    expect 3 unprivileged image build --suite nonesuch
    has err "from Debian 'nonesuch': the mirror does not offer that suite"
    prints_nothing ls -A cache/images
}

run_tests
