#!/bin/bash
# A profile of our own from its download to its report, in a guest and on the host.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

run=(run study.xml --connect qemu:///embed --store store.db --downloads . --format json)

# Its files differ each time, so that no earlier install is found in the cache.
write_profile() {
    mkdir -p pts/served-1.0.0
    echo "$SRANDOM" >pts/served-1.0.0/chance
    echo 21 >half
    cat >pts/served-1.0.0/test-definition.xml <<'END'
<PhoronixTestSuite><TestInformation><Title>Served</Title><AppVersion>3.1</AppVersion>
  <ResultScale>Things</ResultScale><Proportion>HIB</Proportion></TestInformation></PhoronixTestSuite>
END
    cat >pts/served-1.0.0/results-definition.xml <<'END'
<PhoronixTestSuite>
  <ResultsParser><OutputTemplate>Whole: #_RESULT_#</OutputTemplate></ResultsParser>
  <ResultsParser><OutputTemplate>Never: #_RESULT_#</OutputTemplate><ResultScale>No</ResultScale></ResultsParser>
  <ResultsParser><OutputTemplate>CPUs: #_RESULT_#</OutputTemplate><ResultScale>CPUs</ResultScale></ResultsParser>
</PhoronixTestSuite>
END
    cat >pts/served-1.0.0/downloads.xml <<END
<PhoronixTestSuite><Downloads><Package><FileName>half</FileName>
  <SHA256>$(sha256sum <half | cut -c 1-64)</SHA256></Package></Downloads></PhoronixTestSuite>
END
    cat >pts/served-1.0.0/install.sh <<'END'
echo "$(uname -n) $(grep -c '^eth0.00000000' /proc/net/route)" >installed-on
cat >served <<INNER
kill -0 \$(cat pid) && printf 'Whole: %s\nCPUs: %s\n' \$((2 * \$(cat ${HOME}half))) \$NUM_CPU_CORES >\$LOG_FILE
echo \$? >test-exit-status
cat installed-on >>\$LOG_FILE
INNER
END
    echo 'setsid sleep 1d & echo $! >pid' >pts/served-1.0.0/pre.sh
    cat >study.xml <<END
<study places="guest host"><guest max-vcpus="1" memory="256M"/><method size="smoke" rounds="1"/>
  <configuration name="a"/><profile directory="pts/served-1.0.0" scratch="32M"/></study>
END
}

test_a_bad_checksum_is_refused_before_any_guest() {
    write_profile
    echo 22 >half
    expect 2 "$vmtax" "${run[@]}"
    has err "profile pts/served-1.0.0: cannot get half"
    has err "bad checksum"
    lacks err "Installing"
}

test_it_is_installed_once_in_a_guest_and_runs_in_both_places() {
    write_profile
    expect 0 "$vmtax" "${run[@]}"
    holds out '[.results[] | .metric, .version, .values[].mean] ==
        ["things", "3.1", 42, 42, "cpus", "3.1", 1, 1]'
    same "$(query store.db "SELECT count(*) FROM output WHERE CAST(stdout AS TEXT) LIKE '%guest 0%'")" 2
    rm half
    expect 0 "$vmtax" "${run[@]}" --place host
    lacks err "Installing"
    nothing_is_left store.db
    expect 0 "$vmtax" plan study.xml
    expect 0 "$vmtax" image remove "$(sed -n 's/^Image *\([0-9a-f]*\) (cached).*/\1/p' out)"
    expect 2 "$vmtax" "${run[@]}"
    has err "cannot get half"
}

test_a_failed_install_is_refused_with_its_output() {
    write_profile
    echo 'echo no compiler; echo 2 >~/install-exit-status' >pts/served-1.0.0/install.sh
    expect 2 "$vmtax" "${run[@]}" --place host
    has err "cannot install the profile pts/served-1.0.0"
    has err "no compiler"
    same "$(query store.db 'SELECT count(*) FROM run')" 0
    no_run_files
}

run_tests
