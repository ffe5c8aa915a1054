# shellcheck shell=bash
# For tests of KVM's counters on an emulated host, with loads whose exits are known.

# Usage: write_rom FILE SPINS
# Firmware that is its machine's whole load: for ever, one CPUID and then SPINS empty turns.
write_rom() {
    local spins
    printf -v spins '\\x%02x\\x%02x' $(($2 % 256)) $(($2 / 256))
    head -c 65520 /dev/zero >"$1"
    printf '%b' "\x66\x31\xc0\x0f\xa2\xb9$spins\xe2\xfe\xeb\xf4\0\0\0\0" >>"$1"
}

# Usage: start_plain_vm NAME SPINS [CPU]. libvirt does not know it. NAME.pid has its process.
start_plain_vm() {
    write_rom "$1.rom" "$2"
    taskset -c "${3:-0,1}" qemu-system-x86_64 -name "$1" -accel kvm -machine isapc -m 4 -bios "$1.rom" \
        -nodefaults -display none -daemonize -pidfile "$PWD/$1.pid"
}

stop_plain_vms() {
    cat ./*.pid 2>/dev/null | xargs -r kill -KILL 2>/dev/null || true
}

# Usage: write_exact_workloads COUNT. They are cpuids.xml and ports.xml.
write_exact_workloads() {
    local pair
    for pair in cpuids:vm-exit ports:exit-port-io; do
        cat >"${pair%:*}.xml" <<END
<workload name="${pair%:*}" class="serial">
  <command>vmtax-agent bench ${pair#*:} count=$1</command>
  <metric name="exit" unit="ns" better="lower" pattern="^ns-per-exit (\S+)$"/>
</workload>
END
    done
}

# Usage: exits_are_exact REPORT COUNT. A program's start asks CPUID a few hundred times.
exits_are_exact() {
    local counts
    counts='.results | map({key: .workload, value: (.values[0].other_counters | map_values(.mean))}) |
        from_entries'
    jq "$counts" "$1" >counts.json
    measured "of $2: $(jq -c '{cpuid: .cpuids.exit_cpuid, port: .ports.exit_port,
        to_qemu: .ports.fpu_reload}' counts.json)"
    holds counts.json "[.cpuids.exit_cpuid, .ports.exit_port, .ports.io_exits, .ports.fpu_reload] |
        all(. >= $2 and . <= 1.01 * $2)"
    holds counts.json "[.cpuids.exit_port, .cpuids.fpu_reload, .ports.exit_cpuid] | all(. < 0.01 * $2)"
    holds counts.json 'all(.[]; .vcpu_ns > 0 and .vcpu_wait_ns >= 0 and .qemu_ns >= 0)'
}
