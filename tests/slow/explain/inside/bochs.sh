#!/bin/bash
# shellcheck source=tests/support/inside.sh
. /opt/vmtax/tests/support/inside.sh
# shellcheck source=tests/support/exits.sh
. "$top/tests/support/exits.sh"

flush=/sys/module/kvm_intel/parameters/vmentry_l1d_flush
store=/results/prices.db
count=30000
mount -t tracefs tracefs /sys/kernel/tracing

test_a_study_counts_by_reason_prices_the_flush_and_tests_the_model() {
    write_exact_workloads $count
    cat >study.xml <<END
<study>
  <guest max-vcpus="1" memory="256M"/>
  <method size="smoke" rounds="1"/>
  <configuration name="never" flush="never"/>
  <configuration name="always" flush="always"/>
  <workload name="vm-exit"/>
  <workload name="vm-exit-refill"/>
  <workload file="cpuids.xml"/>
  <workload file="ports.xml"/>
</study>
END
    expect 0 "$vmtax" run study.xml --count-exits --yes --store $store --format json
    exits_are_exact out $count
    measured "$(jq -r '.warnings[] | select(contains("by reason"))' out)"
    measured "$(jq -c '.forecast_test.trials | map({workload, forecast, measured})' out)"
    holds out '.forecast_test | .count == 2 and .prices[0].is_measured and
        all(.trials[]; .measured > 0.9 * .forecast.low and .measured < 1.1 * .forecast.high)'
}

test_the_forecasts_of_two_loads_come_true() {
    local mode
    trap 'stop_plain_vms; echo cond >$flush' EXIT
    start_plain_vm often 500 0
    start_plain_vm seldom 50000 1
    for mode in never cond always; do
        echo $mode >$flush
        expect 0 "$vmtax" watch --for 5s --store $store -o "$mode.json"
    done
    cp ./*.json /results
    holds never.json '.host.flush_mode == "never" and .prices[0].run == 1 and
        all(.vms[]; .counters_from == "debugfs" and .measured.flushes_per_second == 0)'
    # A VM's work is its CPUIDs, so its CPU time for each of them is what a forecast is about.
    jq -s 'map(.vms | INDEX(.name)) as [$never, $cond, $always] | ["often", "seldom"] | map(
        def cost: .measured | .cpus / .exits_by_kind.other;
        ($never[.].forecasts | map(select(.setting == "flush")) | INDEX(.value)) as $forecast |
        {name: ., exits: $never[.].measured.exits_per_second,
         cond: ($forecast.cond.flushes_per_second + {seen: $cond[.].measured.flushes_per_second}),
         always: ($forecast.always.flushes_per_second + {seen: $always[.].measured.flushes_per_second}),
         slowdown: ($forecast.always.added_share + {seen: (($always[.] | cost) / ($never[.] | cost) - 1)})})' \
        never.json cond.json always.json >outcome.json
    measured "$(jq -c 'walk(if type == "number" then . * 1000 | round / 1000 else . end)' outcome.json)"
    holds outcome.json '.[0].exits >= 10 * .[1].exits'
    holds outcome.json 'all(.[] | .cond, .always; .low <= .seen and .seen <= .high)'
    holds outcome.json 'all(.[].slowdown; (.seen / ((.low + .high) / 2) - 1 | fabs) <= 0.1)'
}

run_tests
