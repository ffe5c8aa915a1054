#!/bin/bash
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh
# shellcheck source=tests/support/faults/stage.sh
. "$top/tests/support/faults/stage.sh"

cpus=/sys/devices/system/cpu
# The admin's own values. The kernel would raise the first when huge pages are turned on again.
echo 20000 >/proc/sys/vm/min_free_kbytes
echo 300 >$cpus/cpu1/power/pm_qos_resume_latency_us
stage_open "$tools/witness"

write_study() {
    # shellcheck disable=SC2016 # the guest's shell expands it
    write_workload naps 'for nap in $(seq 10); do sleep 0.05; done; echo value 1'
    cat >study.xml <<END
<study>
  <guest max-vcpus="1" memory="256M"/>
  <method size="smoke" rounds="1"/>
  <configuration name="polling"><set knob="halt_poll_ns" value="200000000"/></configuration>
  <configuration name="tuned">
    <set knob="halt_poll_ns" value="0"/>
    <set knob="nx_huge_pages" value="Y"/>
    <set knob="transparent_huge_pages" value="never"/>
    <set knob="ksm" value="1"/>
    <set knob="numa_balancing" value="1"/>
    <set knob="idle_latency_us" value="n/a"/>
  </configuration>
  <workload file="naps.xml"/>
</study>
END
}

knobs_are_tuned() {
    same "$(cat /sys/module/kvm/parameters/{halt_poll_ns,nx_huge_pages} \
        /sys/kernel/mm/{transparent_hugepage/enabled,ksm/run} /proc/sys/kernel/numa_balancing \
        $cpus/cpu[01]/power/pm_qos_resume_latency_us | xargs)" \
        "0 Y always madvise [never] 1 1 n/a n/a"
}

test_the_knobs_reach_the_guest_and_kvm_counts_its_polls() {
    local memory seed=1
    write_study
    # 'tuned' comes first, so that the next visit needs the knobs as they were found.
    until "$vmtax" plan study.xml --seed $seed 2>err | grep -q 'round 1 *tuned'; do
        ((++seed < 20)) || fail "no seed puts 'tuned' first: $(<err)"
    done
    hold_at before:destroy-domain.1 run study.xml --seed $seed --yes --store store.db
    knobs_are_tuned
    memory=/proc/$(qemu_of store.db)/smaps
    grep -qE '^VmFlags:.* mg' "$memory" || fail "QEMU has no memory that KSM may merge"
    same "$(awk '/^AnonHugePages/ { sum += $2 } END { print sum }' "$memory")" 0
    carry_on
    await_exit
    exited_with 0
    has err "The host is back as it was found"
    host_is_as_found

    has err "Under 'polling', halt_poll_ns is 200000000 instead of"
    has out "Halt polling, by KVM's counts"
    has out "host transparent_huge_pages: never"
    measured "$(sed -n '/^Halt polling/,/^A poll/p' out | xargs -0 | tr -s ' \n' ' ')"
    expect 0 "$vmtax" report --store store.db --format json
    holds out '.results[0].values | all(.halt_exits > 0) and
        .[0].successful_polls > 0 and .[0].successful_poll_ns > 0 and
        .[1].polls == 0 and .[1].successful_poll_ns + .[1].failed_poll_ns == 0'
}

test_restore_puts_them_back_after_every_process_is_killed() {
    local name
    write_study
    launcher=exec_without_systemd hold_at before:create-domain.1 \
        run study.xml --configuration tuned --yes --store store.db
    kill -STOP "$pid"
    ask kill vmtax-guardian
    ask kill vmtax
    await_exit
    knobs_are_tuned
    # The witness of the fault trials sees each of them.
    ask differences
    for name in halt_poll_ns nx_huge_pages enabled run numa_balancing pm_qos_resume_latency_us; do
        [[ $answer == *"/$name is "* ]] || fail "the witness misses $name: $answer"
    done
    expect 0 "$vmtax" restore
    host_is_as_found
}

test_tuning_leaves_out_what_this_host_lacks() {
    expect 0 "$vmtax" plan tuning --format json
    holds out '[.configurations[].name] ==
        ["as-found", "no-halt-polling", "long-halt-polling", "thp-never", "ksm-on"]'
    expect 2 "$vmtax" run tuning --configuration as-found --configuration no-boost --store store.db
    has err "this host has no $cpus/cpufreq/boost"
    expect 0 "$vmtax" run tuning --place host --workload page-faults --size smoke --rounds 1 --yes \
        --store store.db
    has out "The study goes without"
    has out "host transparent_huge_pages: never"
    host_is_as_found
}

run_tests
