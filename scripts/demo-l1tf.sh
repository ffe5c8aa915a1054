#!/bin/bash
# Usage: demo-l1tf.sh BUILD_DIRECTORY
# Runs the l1tf study on the emulated Intel host, with two workloads and two rounds.
set -euo pipefail
top=$(dirname "$(readlink -f "$0")")/..
build=$(readlink -f "$1")
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/hosts.sh
. "$top/tests/support/hosts.sh"

vmtax=$build/vmtax
image=$("$vmtax" image build --workload vm-exit --workload syscall)
mkdir -p "$build/demo"
cat >"$build/demo/inside.sh" <<'END'
[ -e /etc/vmtax-emulated-host ] || exit 1
l1tf() { echo "The kernel says $1: $(cat /sys/devices/system/cpu/vulnerabilities/l1tf)"; }
l1tf before
/opt/vmtax/build/vmtax run l1tf --yes --workload vm-exit --workload syscall \
    --size smoke --rounds 2 --store /results/l1tf.db || exit
l1tf afterwards
END
echo "Booting an emulated Intel host. Its clock runs slow, so its estimates of time are short."
on_host bochs-intel "$build/demo/inside.sh" "$image" --timeout 3600 --results "$build/demo"
echo "The store is kept: $1/vmtax report $1/demo/l1tf.db"
