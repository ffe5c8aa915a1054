#!/bin/bash
# Strikes runs on the emulated hosts, and prints a table for each. Each host's lines are kept
# beside the program, in faults-HOST.log.
#
#     make faults SEED=7 HOSTS=qemu-intel TRIALS=40
#     make faults HOSTS=qemu-amd TRIAL='local sigkill after:create-domain.1'
#
# A library that is preloaded into vmtax names its steps: each request to an agent, each commit, and
# the calls that create, resume and destroy a guest. A trial strikes before:STEP, after:STEP or at
# STEP+MILLISECONDS. Four moments in five go through the steps of a dry run, and the others are
# random. SEED fixes all but the timing of those. support/faults/ has the kinds of fault.
#
# Where a guest is slow to boot, the trials form a chain, and each strikes the last one's `resume`.
# shellcheck source=tests/support/faults/controller.sh
. "$(dirname "$0")/../support/faults/controller.sh"

seed=${SEED:-$((SRANDOM % 1000000))}
declare -A default_trials=([qemu-intel]=270 [qemu-amd]=20 [bochs-intel]=10)
hosts=${HOSTS:-qemu-intel qemu-amd bochs-intel}
read -r replay_where replay <<<"${TRIAL-}"
longest_s=14400

[[ $seed =~ ^[0-9]{1,9}$ ]] || fail "SEED takes a number of up to 9 digits"
[[ ${TRIALS-} =~ ^([1-9][0-9]*)?$ ]] || fail "TRIALS takes a number"
[[ ${TRIAL-} =~ ^((local|lab)(\ [a-z_]+\ [-a-z0-9:.+]+)+)?$ ]] ||
    fail "TRIAL takes what a trial's line has after its number: 'local sigkill after:run.2'"
for host in $hosts; do
    [[ -v default_trials[$host] ]] || fail "HOSTS takes any of: ${!default_trials[*]}"
done

# A fifth of the trials are driven from here, as those on a lab host.
strike_qemu_host() {
    local remote=$(($2 / 5)) parameters=$without_libvirt
    [[ $1 == qemu-intel ]] || parameters=''
    boot_lab "$1" --topology 1x2 --timeout $longest_s --append "$parameters"
    # shellcheck disable=SC2086 # kinds and moments
    case $replay_where in
    local) there support/faults/session.sh local "$1" trials $replay ;;
    lab) here support/faults/session.sh lab "$1" trials $replay ;;
    *)
        there support/faults/session.sh local "$1" campaign "$seed" $(($2 - remote))
        ((remote == 0)) || here support/faults/session.sh lab "$1" campaign "$seed" $remote
        ;;
    esac
    exit "$verdict"
}

strike_bochs() {
    local session='bash /opt/vmtax/tests/support/faults/session.sh local bochs-intel'
    [[ $replay_where != lab ]] || fail "bochs-intel has no sshd"
    script=$(mktemp)
    trap 'rm -f "$script"' EXIT
    if [[ -n $replay ]]; then
        echo "$session trials $replay"
    else
        echo "$session campaign $seed $1; verdict=\$?"
        echo "bash /opt/vmtax/tests/hosts/inside/flush.sh && exit \$verdict"
    fi >"$script"
    on_host bochs-intel "$script" "$image" --timeout $longest_s
}

strike_host() {
    local trials=${TRIALS:-${default_trials[$1]}}
    if [[ $1 == bochs-intel ]]; then
        strike_bochs "$trials"
    else
        strike_qemu_host "$1" "$trials"
    fi
}

tables='' passed=0 failed=0
for host in $hosts; do
    log=${vmtax%/*}/faults-$host.log started=$SECONDS
    echo "# $host, SEED=$seed"
    strike_host "$host" 2>&1 | tee "$log"
    status=$? failures=$(grep -ac '^not ok ' "$log")
    ((passed += $(grep -ac '^ok ' "$log"), failed += failures ? failures : status != 0))
    tables+=$'\n'"$host, SEED=$seed, $((SECONDS - started)) s"$'\n'
    tables+=$(awk -f "$top/tests/support/faults/table.awk" "$log" && sed -n 's/^# coverage/Coverage/p' "$log")
    tables+=$'\n'
done
echo "$tables"
echo "$passed passed, $failed failed"
((failed == 0))
