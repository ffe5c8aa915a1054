#!/bin/bash
# A KVM guest in huge pages, on one of libvirt's networks.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/hosts.sh
. "$top/tests/support/hosts.sh"

study=$top/tests/slow/large/inside/network.xml
image=$("$vmtax" image build "$study") || exit
on_host qemu-amd "$top/tests/slow/large/inside/network.sh" "$image" --package dnsmasq-base \
    --copy "$study:/opt/network.xml" "$@"
