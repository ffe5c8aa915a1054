# shellcheck shell=bash
# For tests of the user's own guests. They run as root, in namespaces with a loopback of their own,
# a repository on it, and libvirt's system daemon with its directories in the suite's.
# shellcheck source=tests/support/harness.sh
. "$(dirname "${BASH_SOURCE[0]}")/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
PATH=$PATH:/usr/sbin:/sbin

# What needs a mirror is built first. BUILT_FOR is a study whose image a suite needs,
# and DISK_KIND the argument of images/originals/build.
if [[ -z ${VMTAX_TEST_DISK-} ]]; then
    ((EUID == 0)) || fail "Bail out! This needs root, for its namespaces."
    [[ -z ${BUILT_FOR-} ]] || "$vmtax" image build "$BUILT_FOR" >/dev/null || exit
    VMTAX_TEST_DISK=$("$top/images/originals/build" "${DISK_KIND-}") || exit
    export VMTAX_TEST_DISK
    exec unshare --mount --net --pid --fork --kill-child --mount-proc "$0"
fi

lab=$(mktemp -d /var/tmp/vmtax-lab.XXXXXX)
trap 'rm -rf "$lab"' EXIT
chmod 755 "$lab"
ip link set lo up
# shellcheck disable=SC2034 # for the tests
pool=/var/lib/libvirt/images/vmtax system=(--connect qemu:///system --store store.db)

# Its one package has a service, which must not be running in a sample.
serve_repository() {
    local tree=$lab/package
    mkdir -p "$tree"/{DEBIAN,usr/bin,lib/systemd/system} "$lab/repository"
    printf '%s\n' 'Package: answer' 'Version: 4.2' 'Architecture: all' 'Maintainer: vmtax' \
        'Description: prints a value' >"$tree/DEBIAN/control"
    printf '#!/bin/sh\nsystemctl enable answer\n' >"$tree/DEBIAN/postinst"
    printf '#!/bin/sh\necho value 42\n' >"$tree/usr/bin/answer"
    printf '%s\n' '[Service]' 'ExecStart=sleep 1d' '[Install]' 'WantedBy=multi-user.target' \
        >"$tree/lib/systemd/system/answer.service"
    chmod +x "$tree/DEBIAN/postinst" "$tree/usr/bin/answer"
    local package=$lab/repository/answer.deb
    dpkg-deb -Zgzip -b "$tree" "$package" >/dev/null
    printf '%s\n' "$(<"$tree/DEBIAN/control")" 'Filename: ./answer.deb' \
        "Size: $(stat -c %s "$package")" "SHA256: $(sha256sum <"$package" | cut -c 1-64)" \
        >"$lab/repository/Packages"
    busybox httpd -p 127.0.0.1:8099 -h "$lab/repository"
}

start_libvirt() {
    local directory
    for directory in /run /var/lib /var/log /var/cache /etc/libvirt; do
        mkdir -p "$lab/private$directory" "$directory"
        mount --bind "$lab/private$directory" "$directory"
    done
    mkdir -p /var/lib/libvirt/images /var/log/libvirt /run/lock
    echo 'auth_unix_rw = "none"' >/etc/libvirt/libvirtd.conf
    printf '%s\n' 'stdio_handler = "file"' 'security_driver = "none"' 'cgroup_controllers = []' \
        'namespaces = []' >/etc/libvirt/qemu.conf
    libvirtd --daemon
}

# Usage: change_disk DISK COMMAND... In its root file system, by debugfs.
change_disk() {
    printf '%s\n' "${@:2}" | debugfs -w -f - "$1?offset=$((33 << 20))" >/dev/null 2>&1
}

# Usage: define_template NAME bios|efi|rom MACHINE DISK_BUS CARD_NAME [SCSI_MODEL]
# As a machine that was installed by hand, it has no cloud-init and knows its card by name.
define_template() {
    local disk=/var/lib/libvirt/images/$1
    cp --sparse=always "$VMTAX_TEST_DISK" "$disk.raw"
    ssh-keygen -q -t ed25519 -N '' -f "$lab/$1-login"
    ssh-keygen -q -t ed25519 -N '' -f "$lab/$1-host"
    cp "$lab/$1-login.pub" "$lab/authorized" && chmod 644 "$lab/authorized"
    printf 'auto %s\niface %s inet dhcp\n' "$5" "$5" >"$lab/card"
    change_disk "$disk.raw" 'cd /etc/cloud' "write $lab/card cloud-init.disabled" \
        'cd /etc/network/interfaces.d' "write $lab/card card" \
        'cd /etc/ssh' "write $lab/$1-host ssh_host_ed25519_key" \
        "write $lab/$1-host.pub ssh_host_ed25519_key.pub" \
        'cd /home/admin/.ssh' "write $lab/authorized authorized_keys"
    qemu-img convert -O qcow2 "$disk.raw" "$disk.qcow2"
    rm "$disk.raw"
    # Its boot loader is not signed.
    local os='<os>'
    [[ $2 != rom ]] || os='<os><loader readonly="yes" type="rom">/usr/share/ovmf/OVMF.fd</loader>'
    [[ $2 != efi ]] ||
        os='<os firmware="efi"><firmware><feature enabled="no" name="secure-boot"/></firmware>'
    virsh -q define /dev/stdin <<END
<domain type="qemu"><name>$1</name><memory unit="MiB">512</memory>
  $os<type arch="x86_64" machine="$3">hvm</type></os><features><acpi/></features>
  <devices>
    <disk type="file" device="disk"><driver name="qemu" type="qcow2"/>
      <source file="$disk.qcow2"/><target dev="${4%:*}" bus="${4#*:}"/></disk>
    <controller type="scsi" model="${6:-virtio-scsi}"/>
    <interface type="user"><model type="virtio"/></interface>
  </devices>
</domain>
END
}

# Usage: write_study IMAGE_ATTRIBUTES [PACKAGE]. Its workload tells what the guest is like.
write_study() {
    # shellcheck disable=SC2016 # for the guest's shell
    write_workload look 'echo "line $(cat /proc/cmdline)"
        echo "firmware $([ -d /sys/firmware/efi ] && echo uefi || echo bios)"
        echo "timers $(systemctl list-timers --no-legend | wc -l)"
        echo "services $(systemctl is-active answer cron | xargs)"
        echo "routes out $(grep -c "^[a-z0-9]*.00000000" /proc/net/route)"
        echo "user $(id -u) in $(stat -c %m .)"
        answer || echo value 1'
    [[ -z ${2-} ]] || sed -i "s|<command|<packages>$2</packages>&|" look.xml
    cat >study.xml <<END
<study name="own">
  <guest max-vcpus="1" memory="512M"/><image $1 boot-limit="5m"/><method size="smoke" rounds="1"/>
  <configuration name="pti" guest-parameters="pti=on"/>
  <workload file="look.xml"/>
</study>
END
}

# Usage: guest_is_as_asked bios|uefi
guest_is_as_asked() {
    query store.db 'SELECT stdout FROM output ORDER BY execution_id DESC LIMIT 1' >seen
    has seen "owner.word=kept pti=on"
    has seen "firmware $1 timers 0 services inactive inactive routes out 0"
    has seen "user 0 in /scratch"
    lacks seen pti=off
}

[[ -n ${BUILT_FOR-} ]] || VMTAX_CACHE_DIR=$lab/cache
serve_repository
start_libvirt || exit
