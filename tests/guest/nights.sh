#!/bin/bash
# The nightly gate on real runs, in place host. Nothing here changes the host.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

# Usage: write_study METHOD_ATTRIBUTES MEMORY
write_study() {
    cat >study.xml <<END
<study name="nightly" title="What our program scores">
  <guest max-vcpus="1"/>
  <method size="smoke" $1/>
  <configuration name="first" place="host" memory="$2"/>
  <configuration name="second" place="host" memory="200M"/>
  <workload file="score.xml"/>
</study>
END
}

# Usage: write_scorer ARGUMENT
write_scorer() {
    cat >score.xml <<END
<workload>
  <file name="program" from="program" executable="true"/>
  <version>./program --version</version>
  <command>./program $1</command>
  <metric name="score" unit="points" better="higher" pattern="^value (\S+)$"/>
</workload>
END
}

# Usage: build VERSION SCORE [SECONDS]
build() {
    cat >program <<END
#!/bin/sh
[ "\$1" = --version ] && echo $1 && exit
sleep ${3:-0}; echo value $2
END
}

# Usage: night CHECK_STATUS
night() {
    expect 0 "$vmtax" run study.xml --store store.db
    mv out report
    expect "$1" "$vmtax" check --store store.db --format json
}

test_a_rebuilt_program_keeps_its_history_and_a_changed_workload_does_not() {
    write_study 'rounds="1"' 256M
    write_scorer once
    for version in 1.4 1.4 1.4 1.4 1.5; do
        build $version 1000
        night 0
    done
    # The first release recorded nothing of the copied files.
    query store.db "UPDATE run SET resolved_study = json_remove(resolved_study,
        '$.workloads[0].lineage', '$.workloads[0].copied') WHERE id <= 3"
    same "$(head -n 1 report)" "What our program scores"
    local before
    before=$(sha256sum program | cut -c 1-12)
    build 2.0 500
    write_study 'rounds="1"' 128M
    night 1
    holds out ".figures[0] | .history == 5 and .began.changes == [\"the study, first in line 4\",
        \"the file program from SHA-256 $before to $(sha256sum program | cut -c 1-12)\",
        \"score from version 1.5 to 2.0\"]"
    write_scorer twice
    night 0
    holds out 'all(.figures[]; .verdict == "new") and .figures[0].former.normal == 500'
}

test_a_run_whose_budget_leaves_a_configuration_unmeasured_is_incomplete() {
    write_study 'rounds="5" budget="2s"' 256M
    write_scorer once
    build 1.0 1000 2
    expect 3 "$vmtax" run study.xml --store store.db
    has err "the time budget ended before '"
    same "$(query store.db 'SELECT status FROM run')" incomplete
    expect 3 "$vmtax" check --store store.db
}

run_tests
