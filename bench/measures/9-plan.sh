#!/bin/bash
# Placing many guests on a large host: four nodes of 64 cores with two threads each.
# shellcheck source=bench/common.sh
. "$(dirname "$0")/../common.sh"

system=/sys/devices/system
{
    printf '%s\t%s\n' $system/cpu/online 0-511 /proc/meminfo 'MemTotal: 2147483648 kB' \
        /proc/meminfo 'MemAvailable: 2147483648 kB'
    for cpu in {0..511}; do
        printf '%s\t%s\n' "$system/cpu/cpu$cpu/topology/thread_siblings_list" "$((cpu % 256)),$((cpu % 256 + 256))"
    done
    for node in {0..3}; do
        first=$((64 * node))
        printf '%s\t%s\n' "$system/node/node$node/cpulist" "$first-$((first + 63)),$((first + 256))-$((first + 319))" \
            "$system/node/node$node/meminfo" "Node $node MemTotal: 536870912 kB" \
            "$system/node/node$node/meminfo" "Node $node MemFree: 536870912 kB"
    done
} >host.txt
"$vmtax" show smt | sed 's/guests="fill"/guests="64"/; s/ smt="[a-z]*"//' >study.xml
"$vmtax" plan study.xml --snapshot host.txt --format json | jq -e '.configurations[0].guests == 64' >/dev/null
plan_s=$(median_s --runs 5 "$vmtax plan study.xml --snapshot host.txt")
row 'Planning 64 guests on 512 threads' "$(compute "$plan_s") s" 'under a second' "$plan_s < 1"
