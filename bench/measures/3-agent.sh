#!/bin/bash
# The agent as a workload in the guest sees it.
# shellcheck source=bench/common.sh
. "$(dirname "$0")/../common.sh"

write_study 1 true guest only
cat >timed.xml <<'END'
<workload name="watch">
  <command shell="bash"><![CDATA[
    # All that stands between process 1 and this script: sshd, the agent, and its keeper.
    for ((pid = PPID; pid > 0; pid = $(sed -n 's/^PPid:\t//p' /proc/$pid/status))); do
      harness+=(/proc/$pid)
    done
    total() { cat "${@:2}" | awk "$1 END { print sum }"; }
    switches() { total '/ctxt_switches/ { sum += $2 }' "${harness[@]/%//status}"; }
    packets() { total '{ sum += $1 }' /sys/class/net/*/statistics/?x_packets; }
    # The request that started this is acknowledged by then.
    sleep 0.5
    switches=$(switches) packets=$(packets)
    sleep 20
    echo "seen $(total '/^Pss:/ { sum += $2 }' "${harness[0]}/smaps_rollup" "${harness[1]}/smaps_rollup")" \
      $(($(switches) - switches)) $(($(packets) - packets))
  ]]></command>
  <metric name="time" unit="s" better="lower" wall-time="true"/>
</workload>
END
"$vmtax" run study.xml --connect qemu:///embed --store store.db --rounds 1 >/dev/null 2>&1
read -r _ kib wake_ups packets < <(sqlite3 store.db 'SELECT stdout FROM output')
row 'Agent in the guest during a sample of 20 s' \
    "$kib KiB resident, $wake_ups wake-ups, $packets packets" \
    'at most 1 MiB, no wake-ups, no packets' "$kib <= 1024 && $wake_ups == 0 && $packets == 0"
