#!/bin/bash
# From a visit's start to its first sample, beside QEMU alone reaching process 1. That boots the
# same kernel with the same command line on the same CPU. Both are medians.
# shellcheck source=bench/common.sh
. "$(dirname "$0")/../common.sh"

runs=5

stamp() {
    local line
    while IFS= read -r line; do echo "$EPOCHREALTIME $line"; done
}

median() {
    sort -g | sed -n "$(((runs + 1) / 2))p"
}

write_study 1 true guest only
# It tells when, by the guest's clock, each stage of the boot ended.
cat >timed.xml <<'END'
<workload name="stages">
  <command shell="bash"><![CDATA[
    logged() { dmesg | sed -n "s/^\[ *\([0-9.]*\)\] $1.*/\1/p"; }
    agent=$(cut -d ' ' -f 4 /proc/$PPID/stat)
    began() { awk '{ print $22 / 100 }' "/proc/$1/stat"; }
    echo "$(logged 'Run \/init') $(logged 'EXT4-fs (vda)')" \
      "$(began "$agent") $(logged 'EXT4-fs (vdb)') $(began $PPID)"
  ]]></command>
  <metric name="time" unit="s" better="lower" wall-time="true"/>
</workload>
END
"$vmtax" run study.xml --connect qemu:///embed --store store.db --rounds $runs 2>&1 | stamp >log
awk '/: booting/ { start = $1 } /: stages \(/ { print $1 - start }' log >totals
own_s=$(median <totals)
sqlite3 store.db 'SELECT stdout FROM output ORDER BY execution_id' | grep . | paste -d ' ' - totals >stages

# Usage: stage NAME EXPRESSION. Over the fields of a line in stages.
stage() {
    printf '%s %s s' "$1" "$(compute "$(awk "{ print $2 }" stages | median)")"
}

image=$VMTAX_CACHE_DIR/images/$("$vmtax" image build study.xml 2>/dev/null)
cpu=$(sqlite3 store.db "SELECT json_extract(state, '$.pinning.host_cpus[0]') FROM visit LIMIT 1")
line=$(sqlite3 store.db "SELECT json_extract(state, '$.guest.command_line') FROM visit LIMIT 1")
machine=(-accel tcg -cpu 'max,-la57' -smp '1,maxcpus=2,sockets=2')
(($(sqlite3 store.db 'SELECT emulated FROM run'))) || machine=(-accel kvm -cpu host)
cp "${vmtax%/*}/vmtax-agent" init
echo init | cpio --quiet -o -H newc >initrd
for ((run = 0; run < runs; run++)); do
    echo start
    timeout 120 taskset -c "$cpu" qemu-system-x86_64 -machine q35 "${machine[@]}" -m 512 -nodefaults \
        -display none -serial stdio -no-reboot -kernel "$image/kernel" -initrd initrd \
        -append "$line panic=-1 -- --version" </dev/null
done | stamp >log
bare_s=$(awk '$2 == "start" { start = $1 } $2 == "vmtax-agent" { print $1 - start }' log | median)

row "Start of a visit to its first sample (${machine[1]})" \
    "$(compute "$own_s") s; bare QEMU $(compute "$bare_s") s; $(compute "$own_s / $bare_s") times" \
    'at most 1.5 times' "$own_s <= 1.5 * $bare_s"
# shellcheck disable=SC2016 # awk's fields
row 'Its stages' "$(stage 'libvirt, memory and firmware' '$6 - $5'); $(stage kernel '$1'); \
$(stage 'modules and root disk' '$2 - $1'); $(stage 'sshd and login' '$3 - $2'); \
$(stage 'scratch disk' '$4 - $3'); $(stage verifying '$5 - $4')"
