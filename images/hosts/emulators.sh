# shellcheck shell=bash
# One function per host. Each runs in the directory that holds root.img, vmlinuz and initrd, and
# sets the array `emulator` to a command that writes the serial ports to `console` and `output`.

: "${sockets:?}" "${memory_mib:?}" "${cores:?}" "${threads:?}" "${append?}" "${ssh_port?}" "${boot:?}" "${qemu?}"

common_parameters='console=ttyS0,115200 quiet panic=-1 cryptomgr.notests'

require() {
    command -v "$1" >/dev/null || [[ -e $1 ]] || die "$1 is missing; install the package $2"
}

# Without idle=halt, boots with several CPUs stall. The rest skips work that is slow in Bochs.
make_boot_cd() {
    local parameters="$common_parameters idle=halt rodata=off init_on_alloc=0"
    parameters+=' initcall_blacklist=ftrace_check_for_weak_functions'
    parameters+=' test_drivers=ata_piix,sd_mod test_disk=/dev/sda test_init=/opt/test-host/bare-init'
    mkdir -p cd
    cp vmlinuz initrd /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 cd/
    printf '%s\n' 'default linux' 'label linux' 'kernel /vmlinuz' \
        "append initrd=/initrd $parameters $append" >cd/isolinux.cfg
    xorriso -as mkisofs -o boot.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 \
        -boot-info-table cd 2>emulator.log || die "xorriso failed: $(cat emulator.log)"
}

prepare_bochs_intel() {
    require bochs-bin bochs
    require xorriso xorriso
    require /usr/lib/ISOLINUX/isolinux.bin isolinux
    require /usr/lib/syslinux/modules/bios/ldlinux.c32 syslinux-common
    make_boot_cd
    cat >bochsrc <<END
memory: guest=1536, host=1536
cpu: model=corei7_haswell_4770, count=1:$cores:$threads, ips=100000000, quantum=16
cpu: reset_on_triple_fault=0, ignore_bad_msrs=1
romimage: file=/usr/share/bochs/BIOS-bochs-latest, options=fastboot
vgaromimage: file=/usr/share/vgabios/vgabios.bin
display_library: term
vga: update_freq=1
clock: sync=none, time0=utc
sound: driver=dummy
speaker: enabled=0
pci: enabled=1, chipset=i440fx
ata0-master: type=disk, path=root.img, mode=flat
ata1-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
com2: enabled=1, mode=file, dev=output
log: bochs.log
panic: action=fatal
error: action=ignore
END
    # Debian's build starts in its debugger.
    printf 'continue\nquit\n' >debugger-commands
    emulator=(env TERM=vt100 bochs-bin -q -f bochsrc -rc debugger-commands)
}

name_kernel() {
    debugfs -R 'stat /vmlinuz' root.img 2>/dev/null | sed -n 's/.*dest: ".*vmlinuz-\(.*\)"/\1/p'
}

# Usage: make_efi_disk PARAMETERS. Laid out as kernel-install does it, with no default entry set.
make_efi_disk() {
    local kernel partition=efi.img@@1M loader=/usr/lib/systemd/boot/efi/systemd-bootx64.efi
    [[ ! -e efi.img ]] || return 0
    require /usr/share/OVMF/OVMF_CODE_4M.fd ovmf
    require mformat mtools
    require sfdisk fdisk
    kernel=$(name_kernel)
    cp /usr/share/OVMF/OVMF_VARS_4M.fd variables.fd
    truncate -s 130M efi.img
    sfdisk --quiet --label gpt efi.img <<<'1MiB,128MiB,U'
    disk_has $loader || loader+=.signed
    disk_read $loader >loader.efi
    printf '%s\n' 'title Debian' "version $kernel" "options $1" "linux /debian/$kernel/linux" \
        "initrd /debian/$kernel/initrd" >entry
    mformat -i $partition -F -T $((128 * 2048))
    mmd -i $partition EFI EFI/BOOT loader loader/entries debian "debian/$kernel"
    mcopy -i $partition loader.efi ::EFI/BOOT/BOOTX64.EFI
    mcopy -i $partition entry "::loader/entries/debian-$kernel.conf"
    mcopy -i $partition vmlinuz "::debian/$kernel/linux"
    mcopy -i $partition initrd "::debian/$kernel/initrd"
    echo '/dev/vdb1 /efi vfat umask=0077' >fstab
    disk_copy fstab /etc/fstab
}

# Usage: write_grub_menu PARAMETERS. Enough for a first boot; update-grub then gives the same line.
write_grub_menu() {
    local kernel
    disk_has /boot/grub/grub.cfg && return
    kernel=$(name_kernel)
    printf '%s\n' GRUB_TIMEOUT=0 GRUB_TERMINAL=console GRUB_DISABLE_LINUX_UUID=true \
        "GRUB_CMDLINE_LINUX='$1'" >grub-defaults
    printf '%s\n' "linux /boot/vmlinuz-$kernel root=/dev/vda ro $1" \
        "initrd /boot/initrd.img-$kernel" boot >grub.cfg
    disk_copy grub-defaults /etc/default/grub
    disk_copy grub.cfg /boot/grub/grub.cfg
}

add_numa_nodes() {
    local node
    emulator+=(-machine q35)
    for ((node = 0; node < sockets; node++)); do
        emulator+=(-object "memory-backend-ram,id=memory$node,size=$((memory_mib / sockets))M"
            -numa "node,nodeid=$node,memdev=memory$node" -numa "cpu,node-id=$node,socket-id=$node")
    done
}

# Usage: prepare_qemu CPU_MODEL KERNEL_PARAMETERS
prepare_qemu() {
    local line parameters="$common_parameters $2 net.ifnames=0 systemd.wants=test-script.service"
    parameters+=' test_drivers=virtio_pci,virtio_blk test_disk=/dev/vda test_init=/sbin/init'
    [[ -z $ssh_port ]] || parameters+=' test_network'
    # Linux doubts that AMD's sockets share a clock, and would read the slow emulated HPET instead.
    ((sockets == 1)) || parameters+=' tsc=reliable'
    # shellcheck disable=SC2034,SC2054 # the caller starts it; the commas are QEMU's
    emulator=("$qemu" -accel "tcg,thread=$cpu_threads" -nodefaults -nic none -display none
        -m "$memory_mib" -cpu "$1" -smp "sockets=$sockets,cores=$cores,threads=$threads"
        -drive file=root.img,format=raw,if=none,id=root,cache=unsafe
        -device virtio-blk-pci,drive=root,bootindex=2 -serial file:console -serial file:output)
    ((sockets == 1)) || add_numa_nodes
    # A panic stops a host with a boot loader, as it would a real one, unless it is told otherwise.
    line=$(xargs <<<"${parameters/ panic=-1/} $append")
    if [[ $boot == uefi ]]; then
        make_efi_disk "$line"
        # shellcheck disable=SC2054
        emulator+=(-drive file=/usr/share/OVMF/OVMF_CODE_4M.fd,format=raw,if=pflash,readonly=on
            -drive file=variables.fd,format=raw,if=pflash -drive file=efi.img,format=raw,if=none,id=efi
            -device virtio-blk-pci,drive=efi,bootindex=1)
    elif [[ $boot == disk ]]; then
        write_grub_menu "$line"
        # shellcheck disable=SC2054
        emulator+=(-drive file=grub.img,format=raw,if=none,id=grub
            -device ide-hd,drive=grub,bootindex=1)
    elif [[ -e initrd ]]; then
        emulator+=(-no-reboot -kernel vmlinuz -initrd initrd -append "$parameters $append")
    else
        emulator+=(-no-reboot -kernel vmlinuz -append "$parameters root=/dev/vda rw $append")
    fi
    # restrict=on: the host can reach nothing, and only the forwarded port reaches it.
    [[ -z $ssh_port ]] || emulator+=(-device 'virtio-net-pci,netdev=lab,romfile='
        -netdev "user,id=lab,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:$ssh_port-10.0.2.15:22")
}

prepare_qemu_amd() {
    local model=EPYC,+svm,+npt
    # Linux finds AMD's threads only through topoext, which QEMU emulates but does not offer. Forcing
    # it forces all the model's features, so those that QEMU really lacks are taken off.
    if ((threads > 1)); then
        model+=,+topoext,x-force-features=on,-rdseed,-sha-ni,-xsavec,-3dnowprefetch,-misalignsse
        model+=,-osvw,-fxsr-opt,-nrip-save
    fi
    prepare_qemu "$model" modules_load=kvm_amd
}

prepare_qemu_intel() {
    # QEMU copies byte by byte for erms, and empties its TLB at each system call for pti.
    prepare_qemu Skylake-Server,-hypervisor,-erms pti=off
}
