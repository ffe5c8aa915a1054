#!/bin/sh
# Usage: build.sh DIRECTORY SUITE [PACKAGE...]
# The guest's recipe. Leaves root.img, kernel, kernel-release and modules/ in DIRECTORY. Needs no
# privilege, mount or loop device. A change to this file makes every cached image stale.
set -eu
umask 022
PATH=$PATH:/usr/sbin:/sbin
export LC_ALL=C.UTF-8

recipe=$(dirname "$(readlink -f "$0")")
cd "$1"
suite=$2
shift 2

# The kernel is unpacked, not installed: it boots from outside, and its package would bring a
# generator of initramfs and a device manager.
# shellcheck disable=SC2016 # mmdebstrap expands these
download_kernel='export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" && cd "$1/tmp" &&
    apt-get -qq -o APT::Sandbox::User=root download "$(apt-cache depends linux-image-cloud-amd64 |
        sed -n "s/.*Depends: \(linux-image-.*\)/\1/p")" && mv linux-image-*.deb kernel.deb'

bootstrap() {
    "$recipe/apt-sources.sh" "$suite" main >sources.list
    packages=$(echo openssh-server e2fsprogs mount "$@" | tr ' ' ,)
    set -- "$suite" root.tar
    [ ! -s sources.list ] || set -- "$@" "$PWD/sources.list"
    # shellcheck disable=SC2016
    mmdebstrap --architectures=amd64 --variant=essential --include="$packages" \
        --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        --dpkgopt='path-exclude=/usr/share/info/*' \
        --customize-hook="$download_kernel" \
        --customize-hook='download /tmp/kernel.deb kernel.deb' \
        --customize-hook='rm -f "$1"/tmp/kernel.deb "$1"/etc/ssh/ssh_host_* "$1"/etc/ssl/private/*' \
        --customize-hook='echo guest >"$1/etc/hostname" && : >"$1/etc/resolv.conf"' \
        --customize-hook='echo "127.0.0.1 localhost guest" >"$1/etc/hosts"' \
        "$@"
}

# Numbers a module after those it depends on, which is the order in which init loads them.
add_module() {
    file=$(find unpacked -name "$(echo "$1" | sed 's/[-_]/[-_]/g').ko*" | head -n 1)
    # No file: it is built into this kernel.
    [ -n "$file" ] && [ -z "$(find modules -name "??-$1.ko")" ] || return 0
    case $file in
    *.xz) xz -d "$file" && file=${file%.xz} ;;
    *.zst) zstd -qd --rm "$file" && file=${file%.zst} ;;
    esac
    for dependency in $(tr '\0' '\n' <"$file" | sed -n 's/^depends=//p' | tr , ' '); do
        (add_module "$dependency")
    done
    cp "$file" "modules/$(printf %02d "$(find modules -type f | wc -l)")-$1.ko"
}

unpack_kernel() {
    echo "I: unpacking the kernel..."
    dpkg-deb -x kernel.deb unpacked
    kernel=$(find unpacked/boot -name 'vmlinuz-*')
    cp "$kernel" kernel
    echo "${kernel##*/vmlinuz-}" >kernel-release
    mkdir modules
    for module in virtio_pci virtio_blk virtio_net ext4; do
        (add_module "$module")
    done
    rm -rf unpacked kernel.deb
}

# No journal: a guest's root is thrown away, and a journal would write in the background.
make_disk() {
    echo "I: making the disk..."
    size_mib=$(($(stat -c %s root.tar) * 5 / 4 / 1048576 + 96))
    inodes=$(($(tar -tf root.tar | wc -l) + 8192))
    as_root=
    [ "$(id -u)" -eq 0 ] || as_root=fakeroot
    mkdir tree
    # shellcheck disable=SC2016
    $as_root sh -ec 'tar -xpf root.tar -C tree --numeric-owner --exclude="./dev/*"
        mkdir tree/scratch
        mke2fs -q -t ext4 -b 4096 -O ^has_journal -m 0 -N "$1" -E lazy_itable_init=0 \
            -d tree root.img "$2M" >/dev/null
        rm -rf tree root.tar' sh "$inodes" "$size_mib"
}

bootstrap "$@"
unpack_kernel
make_disk
rm -f sources.list
