#!/bin/bash
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/families.sh
. "$top/tests/support/families.sh"

test_one_workload_of_each_family_runs_in_place_host() {
    families_give_every_metric host
}

run_tests
