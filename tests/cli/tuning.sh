#!/bin/bash
# The study `tuning`, planned for hosts that have different knobs.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

cpus=/sys/devices/system/cpu
skylake=$top/tests/fixtures/hosts/made-up-skylake-2x20.txt

# Usage: write_host [LINE...] Writes host.txt, of an untuned Intel server. A line replaces its own.
write_host() {
    local cpu
    {
        cat "$skylake" - <<END
/sys/module/kvm/parameters/halt_poll_ns 200000
/sys/module/kvm/parameters/nx_huge_pages Y
/sys/kernel/mm/transparent_hugepage/enabled [always] madvise never
/sys/kernel/mm/ksm/run 0
/proc/sys/kernel/numa_balancing 1
$cpus/intel_pstate/no_turbo 0
$cpus/cpufreq/policy0/scaling_available_governors performance powersave
$cpus/cpu0/cpuidle/state0/latency 0
$cpus/cpu0/cpuidle/state1/latency 2
$cpus/cpu0/cpuidle/state2/latency 133
END
        for cpu in {0..79}; do
            echo "$cpus/cpufreq/policy$cpu/affected_cpus $cpu"
            echo "$cpus/cpufreq/policy$cpu/scaling_governor powersave"
            echo "$cpus/cpu$cpu/power/pm_qos_resume_latency_us 0"
        done
    } | awk -v lines="$(printf '%s|' "$@")" '
        BEGIN { n = split(lines, line, "|")
                for (i = 1; i < n; i++) { split(line[i], word, " "); own[word[1]]; print line[i] } }
        !($1 in own)' >host.txt
}

planned() {
    expect 0 "$vmtax" plan tuning --snapshot host.txt --format json "$@"
    jq -r '[.configurations[].name] | join(" ")' out
}

test_an_untuned_server_gets_the_other_value_of_each_knob() {
    write_host
    same "$(planned)" "as-found no-halt-polling long-halt-polling thp-never nx-huge-pages-off \
ksm-on numa-balancing-off performance no-turbo shallow-idle"
    expect 0 "$vmtax" plan tuning --snapshot host.txt
    cat out err >all
    has all "goes without 'thp-always', 'nx-huge-pages-on', 'ksm-off', 'numa-balancing-on', \
'powersave', 'deep-idle' (the host is so already); 'no-boost' (this host has no $cpus/cpufreq/boost)."
    has all "Under 'nx-huge-pages-off', KVM stops splitting the huge pages that hold code"
    has all "Under 'performance', governor is performance instead of powersave."
    expect 0 "$vmtax" doctor --snapshot host.txt
    has out "tuning yes: 'vmtax run tuning' as root"
}

test_what_would_measure_nothing_or_could_not_be_put_back_is_left_out() {
    write_host "/sys/module/kvm/parameters/nx_huge_pages never" "$cpus/cpu0/cpuidle/state2/disable 1" \
        "/sys/fs/cgroup/system.slice/ksmtuned.service/cgroup.type domain" \
        "$cpus/cpufreq/policy7/scaling_governor userspace"
    same "$(planned)" "as-found no-halt-polling long-halt-polling thp-never numa-balancing-off no-turbo"
    expect 0 "$vmtax" plan tuning --snapshot host.txt
    cat out err >all
    has all "reads 'never', which vmtax could not put back"
    has all "'ksm-on' (ksmtuned runs"
    has all "'shallow-idle' (the CPUs would have the same idle states as now)"
}

test_huge_pages_for_all_matter_only_where_the_guest_has_none() {
    write_host "/sys/kernel/mm/transparent_hugepage/enabled always [madvise] never"
    [[ $(planned) == *" thp-never nx-"* ]]
    [[ $(planned --place host) == *" host-thp-never host-thp-always "* ]]
    write_host "/sys/kernel/mm/transparent_hugepage/enabled always madvise [never]"
    [[ $(planned) == *" long-halt-polling thp-always nx-"* ]]
}

test_cpus_that_differ_have_neither_value_already() {
    write_host "$cpus/cpufreq/policy7/scaling_governor performance"
    [[ $(planned) == *" performance powersave "* ]]
}

test_a_configuration_that_is_asked_for_by_name_is_refused() {
    write_host
    expect 2 "$vmtax" plan tuning --snapshot host.txt --configuration as-found --configuration no-boost
    has err "'no-boost' has nothing to measure, since this host has no $cpus/cpufreq/boost"
    expect 2 "$vmtax" plan tuning --snapshot host.txt --baseline powersave
    has err "'powersave' has nothing to measure, since the host is so already"
    same "$(planned --configuration as-found --configuration no-turbo)" "as-found no-turbo"
}

test_place_host_keeps_the_knobs_that_act_there() {
    write_host
    same "$(planned --place host)" "host-as-found host-thp-never host-numa-balancing-off \
host-performance host-no-turbo host-shallow-idle"
}

test_a_host_with_none_of_the_knobs_is_refused() {
    grep -vE 'hugepage/|nx_huge' "$skylake" >host.txt
    expect 2 "$vmtax" plan tuning --snapshot host.txt
    has err "none of the study's knobs would change anything here"
}

test_a_study_of_ones_own_is_refused_or_warned() {
    write_host
    cat >mine.xml <<END
<study>
  <configuration name="usual"/>
  <configuration name="mine"><set knob="governor" value="ondemand"/></configuration>
  <workload name="syscall"/>
</study>
END
    expect 2 "$vmtax" plan mine.xml --snapshot host.txt
    has err "sets governor, but this host offers only the governors 'performance powersave'"
    sed -i 's/governor/idle_latency_us/; s/ondemand/500/' mine.xml
    expect 0 "$vmtax" plan mine.xml --snapshot host.txt
    cat out err >all
    has all "Under 'mine', idle_latency_us changes little or nothing"
    sed -i 's/idle_latency_us/min_free_kbytes/' mine.xml
    expect 2 "$vmtax" plan mine.xml --snapshot host.txt
    has err "there is no knob 'min_free_kbytes'"
}

run_tests
