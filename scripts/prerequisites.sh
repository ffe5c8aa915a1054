#!/bin/sh
# Usage: prerequisites.sh TARGET
# Installs the Debian packages that the make target needs and the machine lacks, and says so first.
# No package is ever removed.
# No daemon is started or enabled: libvirt's comes without its units or not at all, and the
# services that other packages bring are held back.
# With NO_INSTALL set, it changes nothing and only names what is missing.
set -eu

build='gcc libc6-dev make pkg-config libglib2.0-dev libvirt-dev libssh-dev libxml2-dev
    libsqlite3-dev libjansson-dev libicu-dev libpcre2-dev'
# Its flavours exclude each other. This is the one that libvirt loads anyway.
pkg-config --exists libcurl 2>/dev/null || build="$build libcurl4-gnutls-dev"
run='qemu-system-x86 qemu-utils libvirt-daemon libvirt-daemon-driver-qemu mmdebstrap e2fsprogs
    xz-utils fakeroot fakechroot uidmap debian-archive-keyring'
fast='locales jq sqlite3 procps openssh-client openssh-server'
full='clang-format clang-tidy shellcheck bochs bochsbios bochs-term vgabios isolinux
    syslinux-common xorriso socat cpio chromium wine wine64'
lab='busybox fdisk iproute2 libvirt-clients mtools ovmf xorriso'
windows='gcc-mingw-w64-x86-64-win32'
debian='build-essential debhelper lowdown pkgconf'

case ${1-} in
build) wanted=$build ;;
run) wanted="$build $run" ;;
install) wanted="$build $windows lowdown" ;;
deb) wanted="$build $windows $debian" ;;
rpm) wanted="$build $windows lowdown rpm" ;;
check-originals) wanted="$build $run $fast $lab" ;;
check-wine) wanted="$build $run $fast $lab $windows" ;;
bench) wanted="$build $run jq sqlite3 cpio hyperfine time ${PTS:+php-cli php-xml}" ;;
check-install) wanted="$build $windows $run $fast ansible-core git lintian lowdown man-db rpm rpmlint socat" ;;
check-systems) wanted="$build $run $fast $lab socat" ;;
check-profiles) wanted="$build $run $fast" ;;
check-fast) wanted="$build $fast" ;;
fuzz) wanted="$build clang libclang-rt-dev" ;;
check) wanted="$build $run $fast $full $windows $debian" ;;
*) echo "usage: $0 TARGET, which is one of the Makefile's" >&2 && exit 2 ;;
esac

as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "This needs root, and there is no sudo. As root, run: $*" >&2
        exit 1
    fi
}

# Fedora has a dpkg too, which knows no package.
if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    echo "This machine has no apt, so nothing is installed. See docs/commands.md for what it needs." >&2
    exit 0
fi

install() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
        --no-remove "$@"
}

# The tests start their own sshd on loopback. Debian's service does not start while this file exists.
install_with_sshd_disabled() {
    if [ ! -e /etc/ssh/sshd_not_to_be_run ]; then
        as_root mkdir -p /etc/ssh
        as_root touch /etc/ssh/sshd_not_to_be_run
        trap 'as_root rm /etc/ssh/sshd_not_to_be_run' EXIT
        trap 'exit 1' HUP INT TERM
    fi
    install "$@"
    as_root /usr/sbin/update-rc.d ssh disable
    echo "sshd is installed for the tests, with its service disabled." >&2
}

# A name that another package provides counts: Proxmox has its own QEMU, which Debian's would replace.
list_installed() {
    # shellcheck disable=SC2016 # dpkg-query expands these
    dpkg-query -W -f '${db:Status-Status} ${Package}, ${Provides}\n' |
        sed -n 's/ ([^)]*)//g; s/^installed //p' | tr -s ', \n' '\n'
}

# From Debian 13, which has a package for the log daemon, libvirt-daemon enables libvirtd.
list_missing() {
    installed=$(list_installed)
    for package in $wanted; do
        [ "$package" = libvirt-daemon ] && apt-cache show libvirt-daemon-log >/dev/null 2>&1 && continue
        echo "$installed" | grep -qxF -- "$package" || echo "$package"
    done | xargs
}

has_log_daemon() {
    list_installed | grep -qx libvirt-daemon-log
}

# The QEMU driver depends on it, but does not use it without libvirtd, which starts it by itself.
disable_log_daemon() {
    units='virtlogd.service virtlogd.socket virtlogd-admin.socket'
    command -v systemctl >/dev/null || return 0
    # shellcheck disable=SC2086 # a list of names
    as_root systemctl --quiet disable $units
    # shellcheck disable=SC2086
    [ ! -d /run/systemd/system ] || as_root systemctl stop $units
}

target=$1
missing=$(list_missing)
if [ -n "${NO_INSTALL-}" ]; then
    [ -z "$missing" ] || echo "'make $target' needs these, and NO_INSTALL is set: $missing" >&2
    exit 0
fi
if [ -n "$missing" ]; then
    echo "'make $target' needs packages that this machine lacks; updating apt's lists." >&2
    as_root apt-get update -qq || echo "Some package lists could not be updated; going on." >&2
    missing=$(list_missing)
    echo "Installing: $missing" >&2
    had_log_daemon=$(! has_log_daemon || echo yes)
    # shellcheck disable=SC2086 # a list of names
    case " $missing " in
    *" openssh-server "*) install_with_sshd_disabled $missing ;;
    *) install $missing ;;
    esac
    [ -n "$had_log_daemon" ] || ! has_log_daemon || disable_log_daemon
fi

# For root, libvirt's QEMU driver looks this user up even where no daemon is installed.
case $target in
run | bench | check | check-wine | check-originals | check-install | check-profiles | check-systems)
    if [ "$(id -u)" -eq 0 ] && ! getent passwd libvirt-qemu >/dev/null; then
        echo "Adding the system user libvirt-qemu, which libvirt's QEMU driver needs." >&2
        /usr/sbin/useradd --system --user-group --home-dir /var/lib/libvirt \
            --shell /usr/sbin/nologin libvirt-qemu
    fi
    ;;
esac
