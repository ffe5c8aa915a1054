#!/bin/sh
# Usage: reset.sh boot|visit|sample SCRATCH_DEVICE SCRATCH_DIRECTORY AGENT
# Brings a guest to one state, so that no sample finds warm what its pair found cold. Unless the step
# is "sample", it leaves the scratch disk unmounted, to be formatted again. If the root disk has been
# changed, it prints one such file instead.
set -eu
step=$1 device=$2 scratch=$3 agent=$4
mark=/run/vmtax-sectors-written

sectors_written() {
    read -r _ _ _ _ _ _ sectors _ </sys/block/vda/stat
    echo "$sectors"
}

# The first use of a page or a block makes the host map or allocate it, and later ones do not.
use_everything_once() {
    read -r sectors <"/sys/block/${device#/dev/}/size"
    dd if=/dev/zero of="$device" bs=1M count=$((sectors / 2048)) oflag=direct conv=fsync status=none
    free_kib=$(sed -n 's/^MemAvailable: *\([0-9]*\).*/\1/p' /proc/meminfo)
    "$agent" bench load-memory "threads=$(nproc)" "memory=$((free_kib * 9 / 10240))" \
        seconds=0.001 >/dev/null
}

sync
if [ "$step" != sample ]; then
    if [ -e $mark ] && [ "$(cat $mark)" != "$(sectors_written)" ]; then
        changed=$(find / -xdev \( -path /tmp -o -path /var/tmp -o -path /run -o -path /dev \
            -o -path /proc -o -path /sys -o -path "$scratch" \) -prune -o -cnewer $mark -print -quit)
        [ -z "$changed" ] || { echo "$changed" && exit; }
    fi
    # The first reset finds it unformatted.
    [ ! -e $mark ] || umount "$scratch"
    find /tmp /var/tmp /dev/shm -mindepth 1 -delete
    ipcrm --all
    [ "$step" != boot ] || use_everything_once
    sync
    sectors_written >$mark
fi
echo 3 >/proc/sys/vm/drop_caches
[ "$step" = sample ] || [ ! -e /proc/sys/vm/compact_memory ] || echo 1 >/proc/sys/vm/compact_memory
