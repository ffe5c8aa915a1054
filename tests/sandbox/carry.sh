#!/bin/bash
# Carrying a built image to a host that cannot build one.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

id=$("$vmtax" image build --workload syscall) || exit
study='<study><guest max-vcpus="1"/><configuration name="a" place="host"/><workload name="syscall"/></study>'

without_apt() {
    mkdir -p bin
    ln -sf "$(command -v tar)" "$(command -v gzip)" bin/
    PATH=$PWD/bin VMTAX_CACHE_DIR=$PWD/cache "$vmtax" "$@"
}

# Usage: pack COMMAND... Of a small stand-in for an image, after the command has had its way with it.
pack() {
    mkdir "$id" && echo kernel >"$id/kernel" && echo disk >"$id/root.img"
    jq --arg hash "$(cat "$id"/{kernel,root.img} | sha256sum | cut -c 1-64)" \
        '.hash = $hash | .disk_bytes = 5' "$VMTAX_CACHE_DIR/images/$id/manifest.json" >"$id/manifest.json"
    "$@"
    tar -czf image.tar.gz "$id"
    rm -r "${id:?}"
}

test_a_host_without_apt_is_told_how_and_then_runs() {
    echo "$study" >study.xml
    run=(run study.xml --size smoke --rounds 1 --store store.db)
    expect 2 without_apt "${run[@]}"
    has err "'vmtax image export STUDY -o FILE'"
    expect 0 "$vmtax" image export study.xml -o 'my:image'
    expect 0 without_apt image import 'my:image'
    same "$(<out)" "$id"
    diff -r "$VMTAX_CACHE_DIR/images/$id/modules" "cache/images/$id/modules"
    cmp "$VMTAX_CACHE_DIR/images/$id/root.img" "cache/images/$id/root.img"
    expect 0 without_apt "${run[@]}"
    chmod -R u+rwX cache
}

test_a_damaged_or_foreign_archive_adds_nothing() {
    pack eval "echo more >>$id/root.img"
    expect 2 without_apt image import image.tar.gz
    has err "has changed since it was built"
    pack ln -s /etc/passwd "$id/modules"
    expect 2 without_apt image import image.tar.gz
    has err "it holds no image"
    pack true
    head -c 100 image.tar.gz >cut.tar.gz
    expect 2 without_apt image import cut.tar.gz
    same "$(wc -l <err) $(ls -A cache/images)" "1 "
}

test_importing_twice_is_harmless_and_another_build_is_kept() {
    pack true
    expect 0 without_apt image import image.tar.gz
    expect 0 without_apt image import image.tar.gz
    expect 2 "$vmtax" image import image.tar.gz
    has err "vmtax image remove $id"
}

run_tests
