#!/bin/sh
# Usage: install.sh ROOT
# mmdebstrap's last hook. Downloads the kernels, and runs each workload's install script, which
# mmdebstrap has copied to /tmp/installs/NAME/ with the list of its source packages.
set -eu
root=$1
export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"

apt_get() {
    apt-get -qq -o APT::Sandbox::User=root "$@"
}

# Usage: download_kernel NAME. Into debs/. A name such as cloud-amd64 is a package that depends on the
# real one, and after Debian 13 that one depends in turn on a package of the kernel and one of its modules.
download_kernel() {
    parts=linux-image-$1
    found=$parts
    # shellcheck disable=SC2086 # lists of names
    while found=$(apt-cache depends $found 2>/dev/null |
        sed -En 's/^ *(Pre)?Depends: (linux-(image|binary|modules)-.*)/\2/p' | sort -u) &&
        [ -n "$found" ]; do
        parts="$parts $found"
    done
    mkdir debs
    # shellcheck disable=SC2086
    (cd debs && apt_get download $parts) ||
        { echo "E: Debian has no package linux-image-$1 for the guest's kernel" && exit 1; }
}

# Usage: download_sources NAME... A name that is no source package's, such as llvm, stands for the
# version that is the suite's default: the source of the package NAME-N on which it depends.
download_sources() {
    for source; do
        if apt-cache showsrc --only-source "$source" 2>/dev/null | grep -q .; then
            apt_get source --download-only --only-source "$source"
        else
            default=$(apt-cache depends "$source" | grep -oP "Depends: \\K\\Q$source\\E-[0-9.]+\$") ||
                { echo "E: Debian has no source package $source" && exit 1; }
            apt_get source --download-only "$default"
        fi
    done
}

# A kernel is unpacked later, not installed: it boots from outside, and its package would bring a
# generator of initramfs and a device manager.
cd "$root/tmp"
download_kernel cloud-amd64
mkdir kernels
while read -r name || [ -n "$name" ]; do
    mkdir "kernels/$name"
    (cd "kernels/$name" && download_kernel "$name")
done <other-kernels
tar -cf kernels.tar debs kernels

# A script is a workload's code, so it is not the machine's root and has no network.
offline=
if [ "$MMDEBSTRAP_MODE" != fakechroot ] && unshare --net true 2>/dev/null; then
    offline='unshare --net'
fi

# The caller's CFLAGS and the like must not shape the image. Only fakechroot needs its own passed on.
set --
if [ "$MMDEBSTRAP_MODE" = fakechroot ]; then
    for variable in $(env | grep -oE '^(FAKE[A-Z_]*|LD_PRELOAD|LD_LIBRARY_PATH)=' | tr -d =); do
        set -- "$@" "$variable=$(printenv "$variable")"
    done
fi

for install in "$root"/tmp/installs/*/; do
    [ -d "$install" ] || continue
    name=$(basename "$install")
    home=/opt/vmtax/$name
    echo "I: installing $name..."
    mkdir -p "$root$home"
    cd "$root$home"
    # shellcheck disable=SC2046 # a list of names
    [ ! -s "$install/sources" ] || download_sources $(cat "$install/sources")
    chown -R 65534:65534 .
    # shellcheck disable=SC2016,SC2086 # the inner shell expands $0; $offline is a command's words
    env -i "$@" HOME="$home" LC_ALL=C PATH=/usr/sbin:/usr/bin:/sbin:/bin \
        $offline chroot --userspec=65534:65534 "$root" \
        /bin/sh -c 'cd && exec /bin/sh -eu "$0"' "/tmp/installs/$name/script" </dev/null ||
        { echo "E: the install script '$name' failed" && exit 1; }
    chmod -R ug-s,a+rX .
    chown -hR 0:0 .
done
