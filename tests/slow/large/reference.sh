#!/bin/bash
# The reference study's host: two sockets of 20 cores and 2 threads. Its second boot isolates CPUs.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/hosts.sh
. "$top/tests/support/hosts.sh"

image=$("$vmtax" image build --workload vm-exit) || exit
inside=$top/tests/slow/large/inside/reference.sh
options=(--topology 2x20x2 --memory 6144 --timeout 3600 "$@")
on_host qemu-amd "$inside" "$image" "${options[@]}" &&
    on_host qemu-amd "$inside" "$image" "${options[@]}" --cpu-threads single \
        --append isolcpus=20-39,60-79
