#!/bin/sh
# Usage: build.sh DIRECTORY SUITE
# The guest's recipe. DIRECTORY holds the lists `packages`, `components` and `other-kernels`, and
# the workloads' scripts in installs/. Leaves root.img, kernel, kernel-release and modules/ there, and
# the last three for each other kernel in kernels/NAME/. Needs no privilege, mount or loop device.
# A change to this file makes every cached image stale.
set -eu
umask 022
PATH=$PATH:/usr/sbin:/sbin
export LC_ALL=C.UTF-8
# The tree can take gigabytes, and /tmp may be memory.
export TMPDIR="${TMPDIR:-/var/tmp}"

recipe=$(dirname "$(readlink -f "$0")")
cd "$1"
suite=$2

# mmdebstrap's apt reads none of this machine's settings, but needs its proxy and its credentials.
# They go by the environment to a file that mmdebstrap deletes, so that no image holds a password.
export_apt_settings() {
    netrc='' netrc_parts=''
    eval "$(apt-config shell netrc Dir::Etc::netrc/f netrc_parts Dir::Etc::netrcparts/d)"
    APT_SETTINGS=$(apt-config dump --no-empty Acquire::http Acquire::https &&
        printf 'Dir::Etc::netrc "%s"; Dir::Etc::netrcparts "%s";' "$netrc" "$netrc_parts")
    export APT_SETTINGS
}

bootstrap() {
    mkdir -p installs
    export_apt_settings
    packages=$(echo "openssh-server e2fsprogs mount $(cat packages)" | tr ' ' ,)
    # shellcheck disable=SC2046 # a list of names
    "$recipe/apt-sources.sh" "$suite" $(cat components) >sources.list
    set -- "$suite" root.tar
    [ ! -s sources.list ] || set -- "$@" "$PWD/sources.list"
    # Only Debian's own apt trusts Debian's keys by itself. mmdebstrap's own choice would replace this.
    keyring=${VMTAX_KEYRING:-/usr/share/keyrings/debian-archive-keyring.gpg}
    if [ -n "${VMTAX_KEYRING-}" ] || [ -e "$keyring" ]; then
        set -- --keyring="$keyring" --skip=check/signed-by "$@"
    fi
    # shellcheck disable=SC2016 # mmdebstrap expands it
    [ -z "$(find installs -name sources ! -empty)" ] || set -- \
        --setup-hook='find "$1/etc/apt" -name "*.list" -exec sed -i "p; s/^deb /deb-src /" {} +' "$@"
    # As root, mmdebstrap would mount and run packages' scripts in the machine's own namespaces.
    apart='unshare --mount --pid --ipc --uts --fork --mount-proc'
    [ "$(id -u)" -eq 0 ] && $apart true 2>/dev/null || apart=
    # Java's package fails without man1/, where it links its pages.
    # Hooks may run as another user, who cannot read this directory, so their files are copied in.
    # The rest of /tmp is mmdebstrap's: without its apt.conf it would clean this machine's apt lists.
    # shellcheck disable=SC2016 # mmdebstrap expands these
    $apart mmdebstrap --architectures=amd64 --variant=essential --include="$packages" \
        --components="$(cat components)" \
        --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        --dpkgopt='path-exclude=/usr/share/info/*' \
        --setup-hook='printf "%s\n" "$APT_SETTINGS" >>"$MMDEBSTRAP_APT_CONFIG"' \
        --essential-hook='mkdir -p "$1/usr/share/man/man1"' \
        --customize-hook='echo guest >"$1/etc/hostname" && : >"$1/etc/resolv.conf"' \
        --customize-hook='echo "127.0.0.1 localhost guest" >"$1/etc/hosts"' \
        --customize-hook='copy-in installs install.sh other-kernels /tmp' \
        --customize-hook='chmod -R a+rX "$1/tmp/installs" && sh "$1/tmp/install.sh" "$1"' \
        --customize-hook='download /tmp/kernels.tar kernels.tar' \
        --customize-hook='rm -r "$1/tmp/installs" "$1/tmp/install.sh" "$1/tmp/other-kernels"' \
        --customize-hook='rm -r "$1/tmp/debs" "$1/tmp/kernels" "$1/tmp/kernels.tar"' \
        --customize-hook='find "$1/etc/apt" -name "*.list" -delete' \
        --customize-hook='rm -f "$1"/etc/ssh/ssh_host_* "$1"/etc/ssl/private/*' \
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
    for package in debs/*.deb; do
        dpkg-deb -x "$package" unpacked
    done
    cp "$(find unpacked -type f -name 'vmlinuz*' | head -n 1)" kernel
    basename "$(find unpacked -type d -path '*lib/modules/*' -prune)" >kernel-release
    mkdir modules
    # ext4 asks for its checksum only when it mounts, and then there is no modprobe.
    for module in virtio_pci virtio_blk virtio_net crc32c_generic ext4 vmw_vsock_virtio_transport; do
        (add_module "$module")
    done
    rm -rf unpacked debs
}

# No journal: a guest's root is thrown away, and a journal would write in the background.
make_disk() {
    echo "I: making the disk..."
    inodes=$(($(tar -tf root.tar | wc -l) + 8192))
    size_mib=$((($(stat -c %s root.tar) * 9 / 8 + inodes * 4096) / 1048576 + 64))
    as_root=
    [ "$(id -u)" -eq 0 ] || as_root=fakeroot
    mkdir tree
    # shellcheck disable=SC2016
    $as_root sh -ec 'tar -xpf root.tar -C tree --numeric-owner --exclude="./dev/*"
        mkdir tree/scratch
        rm root.tar
        mke2fs -q -t ext4 -b 4096 -O ^has_journal -m 0 -N "$1" -E lazy_itable_init=0 \
            -d tree root.img "$2M" >/dev/null
        chmod -R u+w tree && rm -rf tree' sh "$inodes" "$size_mib"
}

bootstrap
tar -xf kernels.tar --no-same-owner && rm kernels.tar
unpack_kernel
for other in kernels/*/; do
    [ ! -d "$other" ] || (cd "$other" && unpack_kernel)
done
make_disk
rm -f sources.list
