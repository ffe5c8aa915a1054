#!/bin/bash
# Place host, for whoever runs the tests and, where that is root, for an ordinary user too.
# shellcheck disable=SC2016 # workloads' scripts are expanded in the sandbox
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

program=("$vmtax")
marker=86$$ # a duration that tells our workloads' sleep from any other

# Usage: copy_image DIRECTORY. Makes it the cache, with the image of workloads that need no package.
copy_image() {
    local id
    id=$("$vmtax" image build --workload syscall 2>err) || fail "no image: $(<err)"
    mkdir -p "$1/images/$id"
    for name in root.img kernel manifest.json; do
        ln "$VMTAX_CACHE_DIR/images/$id/$name" "$1/images/$id" 2>/dev/null ||
            cp "$VMTAX_CACHE_DIR/images/$id/$name" "$1/images/$id"
    done
    VMTAX_CACHE_DIR=$1
}

become_ordinary_user() {
    ((EUID == 0)) || return 0
    if [[ ! -e $suite_directory/cache ]]; then
        copy_image "$suite_directory/cache"
        find "$suite_directory/cache" -type d -exec chown nobody {} +
        cp "$vmtax" "$suite_directory/vmtax"
    fi
    chown nobody .
    export VMTAX_CACHE_DIR=$suite_directory/cache LSAN_OPTIONS=''
    program=(setpriv --reuid=nobody --regid=nogroup --clear-groups "$suite_directory/vmtax")
}

# Usage: write_study SCRIPT [WORKLOAD_ELEMENTS]
write_study() {
    cat >script.xml <<END
<workload name="script">
  <command shell="sh"><![CDATA[$1
    echo value 1]]></command>
  <metric name="value" unit="things" better="higher" pattern="^value (\S+)$"/>
</workload>
END
    cat >study.xml <<END
<study name="test">
  <guest max-vcpus="2" memory="256M"/>
  <method size="smoke" rounds="1"/>
  <configuration name="host" place="host"/>
  <workload file="script.xml"/>${2-}
</study>
END
}

# Usage: run_script SCRIPT. Leaves what it printed in the file seen.
run_script() {
    write_study "$1"
    expect 0 "${program[@]}" run study.xml --store store.db
    query store.db 'SELECT stdout FROM output' >seen
}

sleepers() {
    pgrep -fx "sleep $marker"
}

nothing_sleeps() {
    ! sleepers >/dev/null
}

start_endless_sample() {
    write_study "mkdir -p a/b; chmod 0 a; setsid sleep $marker & wait"
    env --default-signal=INT "${program[@]}" run study.xml --store store.db >out 2>err &
    run_pid=$!
    trap 'kill "$run_pid" 2>/dev/null || true' EXIT
    await_in_run "$run_pid" sleepers
    cgroup=$(grep -o 'vmtax-sandbox-[0-9]*' "/proc/$(sleepers)/cgroup" || true)
}

sandbox_is_gone() {
    local left
    nothing_sleeps && left=$(ls -A "$VMTAX_CACHE_DIR/runs") && [[ -z $left ]] &&
        [[ -z $cgroup || -z $(find /sys/fs/cgroup -name "$cgroup" 2>/dev/null) ]]
}

writes_only_to_scratch() {
    run_script 'mount -o remount,bind,rw / 2>/dev/null && echo remounted /
        mount -o remount,bind,rw /proc/sys 2>/dev/null && echo remounted /proc/sys
        mount -o remount,bind,rw /sys 2>/dev/null && echo remounted /sys
        umount -l /proc/sys 2>/dev/null && echo remounted /proc
        for path in /new /etc/passwd /tmp/new /var/tmp/new /run/new /dev/new /proc/1/root/new \
            /scratch/../new /proc/sys/kernel/hostname /proc/sys/net/core/somaxconn new; do
            if (: >>"$path") 2>/dev/null; then echo "wrote $path"; fi
        done
        echo writable $(find / \( -path /proc -o -path /dev/pts \) -prune -o -type d -writable -print | sort)
        echo devices $(find /dev -exec stat -c "%n %F" {} + | sed -n "s/ [a-z]* special file//p" | sort)
        echo "set-id $(find / -xdev -type f -perm /6000 | wc -l)"
        test -e "'"$PWD"'" || echo "no host files"'
    lacks seen remounted
    same "$(grep ^wrote seen)" "wrote new"
    has seen "writable /dev/shm /scratch /scratch/vmtax-work devices"
    has seen "devices /dev/full /dev/null /dev/pts/ptmx /dev/random /dev/urandom /dev/zero set-id 0"
    has seen "no host files"
}

has_what_workloads_rely_on() {
    run_script 'echo "user $(id -u) owner $(stat -c %u /usr/bin/env) maps $(wc -l </proc/self/uid_map)"
        echo "nested $(unshare --map-user=65534 --map-group=65534 id -u)"
        echo network $(ls /sys/class/net) $(cat /sys/class/net/lo/flags)
        getent hosts "$(hostname)" >/dev/null && echo "name resolves"
        echo descriptors $(ls /proc/self/fd) "terminal $(cut -d " " -f 7 /proc/self/stat)"
        echo processes $(cat /proc/[0-9]*/comm 2>/dev/null | grep -xvE "cat|grep|sort" | sort -u)
        echo through | cat /dev/fd/0 >/dev/shm/file && cat /dev/shm/file
        grep Cpus_allowed_list /proc/self/status' 9</dev/zero
    has seen "user 0 owner 0 maps 1 nested 65534 network lo 0x9 name resolves"
    has seen "descriptors 0 1 2 3 terminal 0 processes sh vmtax-agent through"
    "${program[@]}" plan study.xml | tr -s ' \n' ' ' >planned
    has planned "on CPUs $(sed -n 's/^Cpus_allowed_list:\t//p' seen),"
}

a_killed_run_leaves_nothing() {
    start_endless_sample
    kill -KILL "$run_pid"
    await 30 sandbox_is_gone
}

test_a_workload_writes_only_to_scratch() {
    writes_only_to_scratch
}

test_an_ordinary_users_workload_writes_only_to_scratch() {
    become_ordinary_user
    writes_only_to_scratch
}

test_a_workload_has_what_it_relies_on() {
    has_what_workloads_rely_on
}

test_an_ordinary_users_workload_has_what_it_relies_on() {
    become_ordinary_user
    has_what_workloads_rely_on
}

test_a_workload_that_would_fill_the_disk_is_not_started() {
    write_study true
    sed -i 's/<workload name="script"/& scratch="900T"/' script.xml
    expect 2 "$vmtax" run study.xml --store store.db
    has err "make room"
    same "$(query store.db 'SELECT count(*) FROM execution')" 0
}

test_a_workload_that_keeps_failing_is_dropped() {
    write_study false '<workload name="syscall"/>'
    expect 3 "$vmtax" run study.xml --store store.db --rounds 3
    has out "script failed the same way twice and was dropped from place host"
    same "$(query store.db 'SELECT workload, status, count(*) FROM execution GROUP BY 1, 2' | xargs)" \
        "script|failed|2 syscall|ok|3"
}

test_a_killed_run_leaves_nothing() {
    a_killed_run_leaves_nothing
}

test_an_ordinary_users_killed_run_leaves_nothing() {
    become_ordinary_user
    a_killed_run_leaves_nothing
}

test_a_workload_is_not_root_and_ends_with_an_interrupted_run() {
    start_endless_sample
    read -r user group < <(stat -c '%u %g' "/proc/$(sleepers)")
    ((user != 0 && group != 0))
    if ((EUID == 0)); then
        expect 2 getent passwd "$user"
        grep -qx 'Groups:\s*' "/proc/$(sleepers)/status"
    fi
    for kind in user mnt pid ipc uts net; do
        [[ $(readlink "/proc/$(sleepers)/ns/$kind") != "$(readlink "/proc/self/ns/$kind")" ]]
    done
    kill -INT "$run_pid"
    wait "$run_pid" && fail "the run succeeded"
    sandbox_is_gone
}

test_a_daemon_does_not_outlive_its_sample() {
    run_script "setsid sleep $marker >/dev/null 2>&1 &"
    nothing_sleeps
    nothing_is_left store.db
}

test_a_workload_that_ends_the_sandbox_costs_only_itself() {
    write_study 'kill -TERM 1; sleep 60' '<workload name="syscall"/>'
    expect 3 "$vmtax" run study.xml --store store.db
    has err "the sandbox was lost during script"
    same "$(query store.db "SELECT workload FROM sample WHERE status = 'ok'")" syscall
    nothing_is_left store.db
}

test_a_sandbox_that_was_moved_voids_the_visit() {
    (($(nproc) > 1)) || skip "there is no other CPU to move it to"
    write_study 'taskset -pc "$(cat /sys/devices/system/cpu/online)" 1'
    expect 3 "$vmtax" run study.xml --store store.db
    has err "the sandbox may run on CPUs"
    same "$(query store.db 'SELECT status FROM sample')" void
}

test_memory_is_limited_or_the_report_says_that_it_was_not() {
    run_script 'dd if=/dev/zero of=/dev/null bs=400M count=1 || echo "stopped with $?"'
    limit=$(query store.db "SELECT json_extract(state, '$.pinning.memory_mib') FROM visit")
    measured "the memory limit in MiB: ${limit:-none}"
    if [[ -n $limit ]]; then
        same "$limit" 256
        has seen "stopped with 137"
        lacks out "no memory limit"
    else
        has out "had no memory limit"
    fi
}

test_the_host_alone_needs_no_libvirt() {
    expect 0 "$vmtax" run guest-vs-host --place host --workload syscall --size smoke --rounds 1 \
        --connect qemu:///system --store store.db --format json
    holds out '.run.status == "complete" and (.run.software | has("libvirt") or has("qemu") | not)'
    holds out '.configurations[0].place == "host" and .results[0].values[0].exits == null'
    lacks err QEMU
}

test_a_closed_cache_is_unpacked_whole_or_not_at_all_and_removed() {
    mkdir -m 700 home
    copy_image "$PWD/home/cache"
    image=$(echo home/cache/images/*)
    write_study 'test -x /usr/sbin/sshd'
    (
        trap '' XFSZ
        ulimit -f 1024
        expect 2 "$vmtax" run study.xml --store store.db
    )
    has err "cannot unpack the image"
    same "$(cd "$image" && echo *)" "kernel manifest.json root.img"

    expect 0 "$vmtax" run study.xml --store store.db
    has err "unpacking the image: 50%"
    expect 0 "$vmtax" run study.xml --store store.db
    lacks err "npacking"
    expect 0 "$vmtax" image remove "${image##*/}" --connect qemu:///embed
    prints_nothing ls -A home/cache/images
}

run_tests
