#!/bin/bash
# Usage: workloads.sh BUILD_DIRECTORY
# Runs every built-in workload at smoke size in a real guest and on the host, and expects every
# metric. Results are kept in BUILD_DIRECTORY/workloads.db, and what has passed there with the same
# definition is not run again. WORKLOADS=GLOB and PLACES=guest|host narrow it, and SUITE=NAME
# chooses the Debian release.
set -euo pipefail
top=$(dirname "$(readlink -f "$0")")/../..
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
vmtax=$1/vmtax name=$1/workloads${SUITE:+-$SUITE}
store=$name.db study=$name.xml

# Lines of "PLACE WORKLOAD HASH METRIC".
wanted() {
    "$vmtax" list workloads --size smoke --workload "${WORKLOADS:-*}" --format json |
        jq -r --arg places "${PLACES:-guest host}" '.[] as $workload |
            select($workload.systems[0] == "linux") | $workload.places[] |
            select(inside($places)) |
            "\(.) \($workload.name) \($workload.hash) \($workload.metrics[].name)"' | sort
}

passed() {
    [[ ! -s $store ]] || query "$store" "SELECT DISTINCT configuration || ' ' || sample.workload ||
        ' ' || definition_hash || ' ' || metric FROM sample JOIN execution ON id = execution_id
        WHERE sample.status = 'ok' AND value > 0" | sort
}

missing() {
    comm -23 <(wanted) <(passed)
}

# Both places get the same workloads, so that they share one image.
write_study() {
    echo "<study name='workloads'><guest max-vcpus='2' memory='2G' ${SUITE:+suite=\"$SUITE\"}/>"
    echo '<method size="smoke" rounds="1"/>'
    missing | cut -d ' ' -f 1 | sort -ru | sed 's|.*|<configuration name="&" place="&"/>|'
    missing | cut -d ' ' -f 2 | sort -u | sed 's|.*|<workload name="&"/>|'
    echo '</study>'
}

if [[ -n $(missing) ]]; then
    write_study >"$study"
    "$vmtax" run "$study" --connect qemu:///embed --store "$store" -o "$name.txt" || true
fi

missing | awk '{ print "FAIL " $2 " gave no " $4 " in place " $1 }'
failed=$(missing | wc -l)
((failed == 0)) || echo "The output of what failed is in $name.txt."
echo "$(($(wanted | wc -l) - failed)) passed, $failed failed"
((failed == 0))
