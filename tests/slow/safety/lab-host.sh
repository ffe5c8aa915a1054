#!/bin/bash
# This machine as the controller of an emulated lab host with real KVM. They share no file.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"
# shellcheck source=tests/support/lab.sh
. "$top/tests/support/lab.sh"

as_root=(--connect qemu+ssh://lab/system)
as_operator=(--connect qemu+ssh://operator1@lab/system)

on_lab() {
    ssh -n -o ControlMaster=auto -o ControlPersist=60 -o ControlPath="$lab_directory/shared" lab "$@"
}

# Usage: configure LINE... They come before the usual ones, for this test only.
configure() {
    cp "$lab_ssh_config" usual
    trap 'cp usual "$lab_ssh_config"' EXIT
    { printf '%s\n' "$@" && cat usual; } >"$lab_ssh_config"
}

# Usage: settle. Runs the commands that an error proposed, accepting what they ask.
settle() {
    printf '#!/bin/sh\necho yes\n' >yes
    chmod +x yes
    SSH_ASKPASS=$PWD/yes SSH_ASKPASS_REQUIRE=force sh -ec "$(sed -n 's/^    //p' err)" </dev/null
}

test_an_unknown_or_changed_host_key_is_refused_with_the_way_out() {
    configure 'StrictHostKeyChecking no' "UserKnownHostsFile $PWD/known"
    expect 2 "$vmtax" plan quick "${as_root[@]}"
    has err "is unknown"
    [[ ! -s known ]]
    settle
    has known "$(cut -d ' ' -f 3 "$lab_known_hosts")"

    echo "[127.0.0.1]:$lab_port $(<"$lab_directory/key.pub")" >known
    expect 2 "$vmtax" plan quick "${as_root[@]}"
    has err "has changed"
    on_lab test ! -e /var/lib/vmtax/agents
    settle
    has known "$(cut -d ' ' -f 3 "$lab_known_hosts")"
}

test_ssh_agent_a_jump_host_and_a_port_work_and_the_agent_is_sent_once() {
    cp "$lab_directory/key.pub" only-public.pub
    configure 'Host behind' '  HostName 127.0.0.1' '  ProxyJump lab' \
        "  HostKeyAlias [127.0.0.1]:$lab_port" 'Host *' "  IdentityFile $PWD/only-public"
    sed -i "\|IdentityFile $lab_directory|d" "$lab_ssh_config"
    expect 2 "$vmtax" plan quick "${as_root[@]}"
    has err "Permission denied"

    # shellcheck disable=SC2016 # for the inner shell
    with_agent=(ssh-agent sh -c 'ssh-add -q "$0" && exec "$@"' "$lab_directory/key" "$vmtax")
    expect 0 "${with_agent[@]}" plan quick --connect qemu+ssh://root@behind/system
    has out "Host test-host:"
    has err "sending the agent"
    expect 0 "${with_agent[@]}" plan quick --connect "qemu+ssh://root@127.0.0.1:$lab_port/system"
    lacks err "sending the agent"
    same "$(on_lab 'stat -c "%U %a" /var/lib/vmtax/agents/*/*')" "root 755"
}

test_a_login_without_sudo_keeps_its_agent_at_home_and_is_told_of_noexec() {
    on_lab mount -t tmpfs -o noexec,uid=operator1 home '~operator1/.cache' --mkdir
    trap 'on_lab umount ~operator1/.cache' EXIT
    expect 2 "$vmtax" plan quick "${as_operator[@]}"
    has err "without noexec"
    on_lab mount -o remount,exec '~operator1/.cache'
    expect 0 "$vmtax" plan quick "${as_operator[@]}"
    same "$(on_lab 'stat -c %U ~operator1/.cache/vmtax/agents/*/*')" operator1
}

# Without the group, so that only sudo can reach libvirt; and with no forwarding in sshd.
test_a_study_runs_through_sudo_in_a_guest_and_on_the_host() {
    on_lab 'echo "operator1 ALL=NOPASSWD: ALL" >/etc/sudoers.d/test && gpasswd -d operator1 libvirt &&
        echo "DisableForwarding yes" >/etc/ssh/sshd_config.d/test.conf && systemctl restart ssh'
    cat >study.xml <<END
<study name="lab">
  <guest max-vcpus="1" memory="256M"/>
  <method size="smoke" rounds="1"/>
  <configuration name="host" place="host"/>
  <configuration name="guest"/>
  <workload name="vm-exit"/>
</study>
END
    "$vmtax" run study.xml "${as_operator[@]}" --store store.db --format json >out 2>err &
    await_in_run $! grep -qs 'guest: booting' err
    await_in_run $! on_lab pgrep -f 'guest=vmta[x]'
    await_in_run $! on_lab 'virsh list --state-running --name | grep -q vmtax'
    on_lab "ss -Hltun && pgrep -f 'guest=vmta[x]' >/dev/null" >sockets
    awk '{ print $5 }' sockets >ports
    grep -q ':22$' ports
    prints_nothing sed '/^127\.0\.0\.1:/d; /:22$/d' ports
    wait $! || fail "the run failed: $(<err)"

    holds out '.run.status == "complete" and .run.host == "test-host"'
    same "$(query store.db "SELECT configuration, exits >= 1000 FROM sample ORDER BY 1" | xargs)" \
        "guest|1 host|"
    has err "copying the image's disk to libvirt's pool: 50%"
    lacks err "sending the image"
    prints_nothing on_lab virsh list --all --name
    prints_nothing on_lab "find /var/lib/libvirt/images/vmtax -mindepth 1 ! -name 'image-*'"
    no_run_files
}

# This study changes nothing, so no failure to restore tells the user that the host is out of reach.
test_a_run_that_cannot_reach_the_host_again_says_what_may_be_left() {
    local status=0
    configure 'Host lab' \
        "  ProxyCommand sh -c 'test ! -e $PWD/severed && echo \$\$ >>$PWD/relays && exec socat - TCP:%h:%p'"
    cat >study.xml <<END
<study name="lab">
  <guest max-vcpus="1" memory="256M"/>
  <method size="smoke" rounds="1"/>
  <configuration name="guest"/>
  <workload name="vm-exit"/>
</study>
END
    "$vmtax" run study.xml "${as_root[@]}" --store store.db >out 2>err &
    await_in_run $! grep -qs 'guest: booting' err
    : >severed
    while read -r relay; do
        ! grep -qs '^socat' "/proc/$relay/comm" || kill "$relay"
    done <relays
    wait $! || status=$?
    same $status 3
    has err "may be left on the host until the next run or 'vmtax restore'"
    rm severed
    expect 0 "$vmtax" restore "${as_root[@]}"
    prints_nothing on_lab "find /var/lib/libvirt/images/vmtax -mindepth 1 ! -name 'image-*'"
}

test_the_probe_shows_what_stops_a_guest() {
    on_lab 'cp /bin/sleep /tmp/tuned && cp /bin/sleep /tmp/irqbalance &&
        systemd-run -q /tmp/tuned 600 && systemd-run -q /tmp/irqbalance 600 &&
        echo "audit deny /dev/kvm rw," >/etc/apparmor.d/local/abstractions/libvirt-qemu'
    # The probe takes the cache's smallest image, and the lab has only this one.
    mkdir -p "images/$image"
    ln -s "$VMTAX_CACHE_DIR/images/$image"/* "images/$image"
    VMTAX_CACHE_DIR=$PWD expect 2 "$vmtax" doctor --probe "${as_operator[@]}"
    has out "tuned runs"
    has out "irqbalance runs"
    has out "Privilege ok: root, through sudo"
    has out "Namespaces ok"
    has out "QEMU TO FIX: cannot start the guest"
    has out 'apparmor="DENIED"'
    has out 'name="/dev/kvm"'
    lacks err "copying the image"
}

test_removing_the_image_removes_it_from_the_lab() {
    # A cache of its own, so that the shared one keeps the image.
    mkdir -p "images/$image"
    ln -s "$VMTAX_CACHE_DIR/images/$image"/{manifest.json,root.img,kernel} "images/$image"
    VMTAX_CACHE_DIR=$PWD expect 0 "$vmtax" image remove "$image" "${as_root[@]}"
    prints_nothing on_lab find /var/lib/libvirt/images/vmtax /var/cache/vmtax/trees -mindepth 1
}

image=$("$vmtax" image build --workload vm-exit) || exit
lab_start qemu-amd || exit
trap lab_stop EXIT
(run_tests)
