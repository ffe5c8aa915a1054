#!/bin/sh
# Usage: ready.sh [USER]
# Runs in the user's own guest as it boots. Lets USER in with the key on the kernel's command line,
# and prints the host keys as vmtax's own init does. A host in FIPS mode needs the second.
host_keys=$(cut -d ' ' -f 1,2 /etc/ssh/ssh_host_ed25519_key.pub /etc/ssh/ssh_host_ecdsa_key.pub 2>/dev/null)
key=$(sed -n 's/.* vmtax\.key=\([^ ]*\).*/\1/p' /proc/cmdline)

if [ -n "$key" ]; then
    keys=$(getent passwd "$1" | cut -d : -f 6)/.ssh
    [ -d "$keys" ] || install -d -m 700 "$keys"
    # The key's own first bytes name its type.
    case $key in
    AAAAE2VjZHNh*) type=ecdsa-sha2-nistp256 ;;
    *) type=ssh-ed25519 ;;
    esac
    printf '\n%s %s\n' "$type" "$key" >>"$keys/authorized_keys"
    chown "$1:" "$keys" "$keys/authorized_keys"
    ! command -v restorecon >/dev/null || restorecon -R "$keys"
fi
if [ ! -x /usr/sbin/sshd ] || [ -z "$host_keys" ]; then
    echo "vmtax: there is no SSH server with an ed25519 or ECDSA host key; add openssh-server" >/dev/ttyS0
    sleep 1
    exec poweroff -f -n
fi
# Other writers can garble a line.
for _ in 1 2; do
    printf '\n%s\n' "$(echo "$host_keys" | sed 's/.*/vmtax-init: ready: & /')" >/dev/ttyS0
    sleep 0.5
done
