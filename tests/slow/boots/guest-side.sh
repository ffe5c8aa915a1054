#!/bin/bash
# The guest's side of a study, on this machine: it needs no reboot and no privilege.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

brief=(--size smoke --rounds 1 --store store.db --format json)

test_mitigations_runs_on_the_guests_side_alone() {
    "$vmtax" show mitigations | sed 's|<each-mitigation/>|&<guest max-vcpus="1" memory="256M"/>|' >study.xml
    expect 0 "$vmtax" run study.xml --side guest --workload syscall --configuration default \
        --configuration all-off "${brief[@]}"
    holds out '[.configurations[].vulnerabilities.guest.spectre_v1[:10]] == ["Mitigation", "Vulnerable"]'
    holds out '.configurations[0].vulnerabilities.host == .configurations[1].vulnerabilities.host'
}

test_a_guest_boots_another_kernel_and_lacks_a_hidden_feature() {
    cat >study.xml <<END
<study>
  <guest max-vcpus="1" memory="256M"/>
  <configuration name="usual"/>
  <configuration name="newer" guest-kernel="6.12-cloud-amd64" guest-features="-movbe +popcnt"/>
  <configuration name="ordinary" guest-kernel="amd64"/>
  <configuration name="ignored" guest-parameters="nospectre_v2 spectre_v2=on"/>
  <workload name="syscall"/>
</study>
END
    expect 3 "$vmtax" run study.xml "${brief[@]}"
    has err "'ignored' failed, and the run went on without it: the guest's kernel ignored spectre_v2=on"
    holds out '[.configurations[:2][].guest_kernel | split(".")[1]] == ["1", "12"]'
    holds out '.configurations[2].guest_kernel | test("[0-9]-amd64")'
    same "$(query store.db "SELECT configuration FROM visit, json_each(state, '\$.guest.cpu_flags')
        WHERE value = 'movbe' AND status = 'ok' ORDER BY 1" | xargs)" "ordinary usual"
    expect 0 "$vmtax" report --store store.db
    has out "guest features: -movbe +popcnt"
    nothing_is_left store.db
}

test_parameters_are_read_back_or_named_as_not_verified() {
    local shown='transparent_hugepage=madvise hugepages=3 printk.time=0 sysctl.vm.swappiness=7'
    cat >study.xml <<END
<study>
  <guest max-vcpus="1" memory="640M"/>
  <configuration name="taken" guest-parameters="$shown nopit printk.tiem=1"/>
  <configuration name="ignored" guest-parameters="clocksource=sundial"/>
  <workload name="syscall"/>
</study>
END
    expect 3 "$vmtax" run study.xml "${brief[@]}"
    has err "'ignored' failed, and the run went on without it: the guest's kernel ignored clocksource=sundial"
    holds out '[.warnings[] | capture("s (?<word>\\S+) is not verified").word] == ["nopit", "printk.tiem=1"]'
    holds out 'any(.warnings[]; contains("logged nopit as unknown"))'
    same "$(query store.db 'SELECT configuration, status FROM visit ORDER BY 1' | xargs)" \
        "ignored|failed taken|ok"
}

run_tests
