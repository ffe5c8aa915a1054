#!/bin/sh
# Usage: prepare.sh USER install|present
# Runs once, as root, in the overlay on the user's own image. Beside it lie the lists `packages` and
# `other-kernels`, and the workloads' scripts in installs/. A line that starts with "vmtax: " says
# why it gives up. A change to a file in this directory makes every such overlay stale.
set -eu
cd "$(dirname "$0")"
user=$1 policy=$2

give_up() {
    echo "vmtax: $*"
    exit 1
}

# shellcheck source=images/guest/own/packages.sh
. ./packages.sh

list_units() {
    systemctl list-unit-files --no-legend "$@" | cut -d ' ' -f 1
}

# What wakes by the clock, sets it, or would take the key away again. The guest's services stay.
quieten() {
    units="$(list_units --type=timer | grep -v '@\.' || true)
        $(list_units --type=service | grep -xE '(a?cron|crond|anacron|atd|unattended-upgrades|packagekit|snapd|chronyd?|ntpd?|ntpsec|systemd-timesyncd)\.service' || true)"
    for unit in $units; do
        if [ -f "/etc/systemd/system/$unit" ] && [ ! -h "/etc/systemd/system/$unit" ]; then
            rm "/etc/systemd/system/$unit"
        fi
        ln -sf /dev/null "/etc/systemd/system/$unit"
    done
    ln -sf /dev/null /etc/systemd/system/serial-getty@ttyS0.service
    # shellcheck disable=SC2086 # a list of names
    systemctl stop $units 2>/dev/null || true
    [ ! -d /etc/cloud ] || : >/etc/cloud/cloud-init.disabled
}

# A workload starts its own servers, so those of new packages must not be running.
provide_packages() {
    has_apt || command -v dnf >/dev/null || give_up "it has neither apt nor dnf"
    # shellcheck disable=SC2046 # a list of names
    missing=$(list_missing e2fsprogs $(cat packages))
    [ -n "$missing" ] || return 0
    [ "$policy" = install ] ||
        give_up "it lacks the packages $missing; install them there, or add packages=\"install\"" \
            "to the study's <image>, which gives this boot a route out"
    list_units --state=enabled >enabled
    # shellcheck disable=SC2086
    install_packages $missing
    list_units --state=enabled | grep -vxFf enabled | xargs -r systemctl disable --quiet
    quieten
}

# As in an image that vmtax builds: not as root, and with no network.
run_install() {
    home=/opt/vmtax/$1
    mkdir -p "$home"
    if [ -s "installs/$1/sources" ]; then
        [ "$policy" = install ] || give_up "'$1' needs source packages; add packages=\"install\""
        # shellcheck disable=SC2046
        fetch_sources "$home" $(cat "installs/$1/sources")
    fi
    chown -R 65534:65534 "$home"
    # shellcheck disable=SC2016 # the inner shell expands these
    env -i HOME="$home" LC_ALL=C PATH=/usr/sbin:/usr/bin:/sbin:/bin \
        unshare --net chroot --userspec=65534:65534 / \
        /bin/sh -c 'cd && exec /bin/sh -eu -c "$0"' "$(cat "installs/$1/script")" </dev/null >&2 ||
        give_up "the install script '$1' failed"
    chmod -R ug-s,a+rX "$home"
    chown -hR 0:0 "$home"
}

let_vmtax_in() {
    ssh-keygen -A >/dev/null
    /usr/sbin/sshd -T | grep -qi '^hostkey /etc/ssh/ssh_host_ed25519_key$' ||
        give_up "its sshd does not use /etc/ssh/ssh_host_ed25519_key; add that HostKey"
    mkdir -p /scratch /usr/local/sbin /etc/systemd/system/multi-user.target.wants
    install ready.sh /usr/local/sbin/vmtax-ready
    cat >/etc/systemd/system/vmtax-ready.service <<END
[Unit]
Description=Let vmtax log in
After=ssh.service sshd.service systemd-user-sessions.service

[Service]
ExecStart=/usr/local/sbin/vmtax-ready $user
END
    ln -sf ../vmtax-ready.service /etc/systemd/system/multi-user.target.wants/
}

# Usage: offer_kernel RELEASE DIRECTORY. A kernel takes zeros for an empty initrd.
offer_kernel() {
    [ -f "/boot/vmlinuz-$1" ] || give_up "it has no kernel /boot/vmlinuz-$1"
    mkdir -p "$2"
    ln -s "/boot/vmlinuz-$1" "$2/kernel"
    head -c 512 /dev/zero >"$2/initrd"
    for initrd in "/boot/initrd.img-$1" "/boot/initramfs-$1.img"; do
        [ ! -f "$initrd" ] || ln -sf "$initrd" "$2/initrd"
    done
}

offer_kernel "$(uname -r)" .
# shellcheck disable=SC2013 # a list of names
for release in $(cat other-kernels); do
    offer_kernel "$release" "kernels/$release"
done
quieten
provide_packages
for install in installs/*/; do
    [ ! -d "$install" ] || run_install "$(basename "$install")"
done
let_vmtax_in
sync
