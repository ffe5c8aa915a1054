# shellcheck shell=bash
# Scenarios with a real KVM guest that libvirt does not know. They need an open stage.

start_foreign_vm() {
    qemu-system-x86_64 -name foreign -accel kvm -machine isapc -m 4 -S -nodefaults -display none \
        -daemonize -pidfile "$PWD/foreign.pid"
    foreign=$(<foreign.pid)
    trap 'kill -KILL "$foreign" 2>/dev/null || true' EXIT
}

stop_foreign_vm() {
    kill -KILL "$foreign"
    trap - EXIT
}

# Usage: foreign_vm_ends_run FILE WEAK_VALUE ARGUMENT...
# vmtax is held meanwhile, so it is the guardian alone that restores the host.
foreign_vm_ends_run() {
    ask snapshot
    hold_at before:set-cpus.2 "${@:3}" --store store.db --yes
    same "$(<"$1")" "$2"
    start_foreign_vm
    ask mark
    ask restored 0 5000
    measured "the host was restored ${answer:?} ms after the other VM's QEMU had started"
    settings_are_as_found
    carry_on
    await_exit
    exited_with 3
    has err "another VM appeared: foreign (process $foreign)"
    same "$(query store.db "SELECT count(*) FROM sample WHERE status = 'ok'")" 0
    stop_foreign_vm
    host_is_as_found
}
