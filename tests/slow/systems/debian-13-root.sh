#!/bin/bash
# A newcomer's first day, in a fresh Debian 13 root, as an ordinary user with sudo.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"
# shellcheck source=tests/support/manual.sh
. "$top/tests/support/manual.sh"
((EUID == 0)) || fail "Bail out! This needs root, for its namespaces."

apart=(unshare --mount --pid --ipc --uts --fork --kill-child)

# A server has these before it has vmtax.
make_root() {
    mapfile -t sources < <("$top/images/apt-sources.sh" trixie main)
    "${apart[@]}" --mount-proc mmdebstrap --quiet --variant=apt --dpkgopt=force-unsafe-io \
        --include=systemd-sysv,dbus,e2fsprogs,passwd,procps,sudo,make \
        trixie root "${sources[@]}"
    chroot root /usr/sbin/useradd --create-home newcomer
    echo 'newcomer ALL=(ALL) NOPASSWD: ALL' >root/etc/sudoers.d/newcomer
    git clone -q "file://$top" root/home/newcomer/vmtax
    chroot root chown -R newcomer: /home/newcomer
}

# No user namespace can be made in a chroot. As the process 1 of its namespace, the shell stays.
as_newcomer() {
    # shellcheck disable=SC2016 # the inner shell expands it
    "${apart[@]}" sh -ec 'mount --bind root root
        for part in dev sys; do mount --rbind /$part root/$part; done
        mount -t proc proc root/proc && cd root && mkdir -p old && pivot_root . old && umount -l /old
        cd /home/newcomer/vmtax
        setpriv --reuid=newcomer --regid=newcomer --init-groups --reset-env "$@"; exit' sh "$@"
}

# What only sshd's own units want does not start while those are disabled.
list_enabled() {
    find root/etc/systemd/system root/etc/rc?.d -type l ! -path '*/ssh*.wants/*' \
        \( -name '*.service' -o -name '*.socket' -o -name 'S*' \) -printf '%P\n' | sort -u
}

test_the_readme_the_tutorial_and_check_fast_pass_and_enable_no_daemon() {
    make_root
    list_enabled >before
    expect 0 as_newcomer make run
    has out "vm-exit"
    expect 0 as_newcomer sudo make install
    prints_nothing find root/home/newcomer -user root
    try_manual_commands as_newcomer sh -c
    has said "guest against host:"
    expect 0 as_newcomer make check-fast
    measured "on Debian 13: $(tail -n 1 out)"
    list_enabled | diff before -
    [[ ! -e root/usr/sbin/libvirtd ]]
}

run_tests
