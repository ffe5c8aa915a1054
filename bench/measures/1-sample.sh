#!/bin/bash
# The time for one more sample of a program that does nothing, with its share of a visit. It is
# the difference between a long run and a short one, so that starting up cancels.
# shellcheck source=bench/common.sh
. "$(dirname "$0")/../common.sh"

write_study 50 true host only
run="$vmtax run study.xml --store store.db --rounds"
short_s=$(median_s --warmup 1 --runs 3 --prepare 'rm -f store.db' "$run 1")
long_s=$(median_s --runs 3 --prepare 'rm -f store.db' "$run 21")
own_ms=$(compute "($long_s - $short_s) / (20 * 50) * 1000")

program_s=$(median_s --runs 500 true)
write_s=$(median_s --runs 3 'dd if=/dev/zero of=synced bs=4k count=500 oflag=dsync')
least_ms=$(compute "($program_s + $write_s / 500) * 1000")
row 'Harness time per trivial sample' "$own_ms ms; hyperfine and one synced write $least_ms ms" \
    'at most 2 times' "$own_ms <= 2 * $least_ms"

set_up_pts || exit 0
add_pts_test trivial true
pts_s() {
    median_s --runs 1 "env FORCE_TIMES_TO_RUN=$1 TEST_RESULTS_NAME=samples-$1 \
        TEST_RESULTS_IDENTIFIER=only ${pts[*]} batch-run local/trivial"
}
pts_s 1 >/dev/null # the first run probes the hardware
short_s=$(pts_s 2)
long_s=$(pts_s 7)
(($(pts_samples samples-7) == 7))
pts_ms=$(compute "($long_s - $short_s) / 5 * 1000")
row 'The same beside PTS' "PTS $pts_ms ms, $(compute "$pts_ms / $own_ms") times as much" \
    '200 times less than PTS' "$pts_ms >= 200 * $own_ms"
