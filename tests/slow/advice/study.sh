#!/bin/bash
# On a lab host: the defined guests' CPU models, and from the advice through its study to a decision.
# shellcheck source=tests/support/rebooting.sh
. "$(dirname "$0")/../../support/rebooting.sh"

boot_host qemu-amd --topology 1x2

# Usage: define NAME CPU_ELEMENT
define() {
    echo "<domain type='kvm'><name>$1</name><memory unit='MiB'>64</memory><os><type>hvm</type></os>$2</domain>" |
        ssh lab virsh -q define /dev/stdin
}

test_defined_guests_are_looked_at_without_privilege() {
    define plain ''
    define passed '<cpu mode="host-passthrough"/>'
    define named '<cpu><model>EPYC-IBPB</model><feature policy="require" name="virt-ssbd"/></cpu>'
    expect 1 "$vmtax" advise --connect qemu+ssh://operator1@lab/system --format json
    holds out '.defined_guests | map([.name, .model]) ==
        [["named", "EPYC-IBPB"], ["passed", "host-passthrough"], ["plain", "qemu64"]]'
    holds out '.warnings == [] and .measured == null'

    # No emulated CPU has these features to give, so for this one command /proc/cpuinfo claims them.
    there 'sed "s/^flags.*/& ibpb ssbd/" /proc/cpuinfo >/run/cpuinfo &&
        unshare -m sh -c "mount --bind /run/cpuinfo /proc/cpuinfo; /opt/vmtax/build/vmtax advise"' \
        >out 2>err || same $? 1
    has out "plain (qemu64) lacks ibpb, ssbd."
    lacks out "named ("
    lacks out "passed ("
}

test_the_study_prices_the_advice_and_the_page_names_it() {
    local before
    before=$(boot_state)
    expect 0 on_lab advise --host-users trusted --print-study -o advice.xml
    sed -i 's|</study>|<guest max-vcpus="1" memory="256M"/>&|' advice.xml
    expect 0 on_lab run advice.xml "${brief[@]}" "${allowed[@]}"
    has out "What is exposed"
    await_back_to "$before"
    expect 0 "$vmtax" decide --host-users trusted --store store.db --format json
    holds out '.chosen == "advice" and
        (.configurations | map(.safety)) == ["open", "at_best", "open"]'
    expect 1 on_lab advise --host-users trusted --store store.db --format json
    holds out '.measured | .run == 1 and .configuration == "advice" and .against == "as-found" and
        .ratio > 0 and .emulated'
    measured "$("$vmtax" decide --host-users trusted --store store.db | xargs -0 | tr -s ' \n' ' ')"
}

run_tests
