# shellcheck shell=bash
# For tests that check a guest's placement by the kernel's own files, without vmtax's help.

# Usage: guest_is_running STORE. vmtax lets a guest run only once it has verified it.
guest_is_running() {
    [[ -s $1 ]] && qemu_of "$1" >/dev/null &&
        [[ -n $(virsh -c qemu:///system list --state-running --name) ]]
}

# Usage: vcpu_cpus PID. Prints each vCPU's allowed CPUs, in the order of the vCPUs.
vcpu_cpus() {
    awk '/^Name:/ { vcpu = $2 == "CPU" ? $3 + 0 : -1 }
        /^Cpus_allowed_list:/ && vcpu >= 0 { print vcpu, $2 }' /proc/"$1"/task/*/status |
        sort -n | cut -d ' ' -f 2 | xargs
}

# Usage: allowed_cpus PID
allowed_cpus() {
    awk '/^Cpus_allowed_list:/ { print $2 }' "/proc/$1/status"
}

# Usage: bound_memory PID. Prints "POLICY:NODE=MiB" for each node that holds a bound mapping.
bound_memory() {
    awk '$2 ~ /^bind:/ {
        split($NF, size, "=")
        for (i = 3; i < NF; i++)
            if ($i ~ /^N[0-9]+=/ && split($i, part, "="))
                kib[$2 ":" part[1]] += part[2] * size[2]
    } END { for (key in kib) print key "=" kib[key] / 1024 }' "/proc/$1/numa_maps" | sort | xargs
}

# Usage: look_at_guest CONFIGURATION. Keeps what the kernel says of that visit's QEMU.
look_at_guest() {
    local qemu
    [[ $(tail -n 1 err) == *", $1: "* ]] && guest_is_running store.db && qemu=$(qemu_of store.db) &&
        vcpu_cpus "$qemu" >"$1.cpus" && bound_memory "$qemu" >"$1.memory" &&
        allowed_cpus "$qemu" >"$1.rest" && cat "/proc/$qemu/attr/current" >"$1.profile" &&
        tr '\0' ' ' <"/proc/$qemu/cmdline" >"$1.arguments" && [[ -s $1.arguments ]]
}

# Usage: write_smt_study FILE GUEST_ATTRIBUTES WORKLOAD_ELEMENTS
write_smt_study() {
    cat >"$1" <<END
<study name="smt">
  <guest $2/>
  <configuration name="on" smt="on"/>
  <configuration name="off" smt="off"/>
  $3
</study>
END
}
