# shellcheck shell=bash
# Trials: strike a run, check the host and the store, resume. They report in TAP. Set first:
#   study     a name in studies/
#   samples   how many the whole study gives
#   where     local or lab
#   lease_s   for the trials that freeze something; the others have vmtax's default
#   chained   1 where guests are slow to boot: each fault then hits the last one's `resume`

# shellcheck source=tests/support/faults/stage.sh
. "${top:?}/tests/support/faults/stage.sh"
# shellcheck source=tests/support/faults/kinds.sh
. "$top/tests/support/faults/kinds.sh"
# shellcheck source=tests/support/faults/store.sh
. "$top/tests/support/faults/store.sh"

RESTORE_LIMIT_MS=5000
tests=0 failures=0 run_status=none settled_samples=''

# Usage: reach MOMENT. A moment is before:STEP, after:STEP or STEP+MILLISECONDS.
reach() {
    reaches_moment || return
    [[ $1 == *+* ]] || return 0
    carry_on
    local delay
    printf -v delay %d.%03d $((${1#*+} / 1000)) $((${1#*+} % 1000))
    nap "$delay"
}

start_stretch() {
    local launcher=exec_vmtax moment=$2 options=(--store store.db --yes)
    ! declare -F "launch_$1" >/dev/null || launcher=launch_$1
    [[ $moment != *+* ]] || moment=before:${moment%+*}
    [[ ${outcomes[$1]} != freezes* ]] || options+=(--lease "${lease_s:?}s")
    if [[ $run_status == none ]]; then
        launch "$moment" run "$faults/studies/${study:?}.xml" --seed 1 "${options[@]}"
    else
        launch "$moment" resume "${options[@]}"
    fi
}

use_restore() {
    expect 0 "$vmtax" restore "${connect[@]}"
    figures+=" restore=1"
}

# Usage: check_restoration KIND EFFECT
check_restoration() {
    local limit_ms=$RESTORE_LIMIT_MS
    case $2 in
    holds | strands)
        await_exit
        [[ $figures == missed ]] || ! declare -F "thaw_$1" >/dev/null || "thaw_$1"
        ;;
    freezes)
        ((limit_ms += lease_s * 1000))
        ask restored $((lease_s * 1000)) $limit_ms
        restored_ms=$answer
        ((restored_ms >= 0)) || settings_are_as_found
        figures+=" restored_ms=$restored_ms"
        "thaw_$1"
        await_exit
        ;;
    closes | abandons)
        await_quiet
        figures+=" restored_ms=$restored_ms ended_ms=$ended_ms"
        ((restored_ms <= limit_ms)) || fail "the host was restored only after $restored_ms ms"
        await_exit
        ;;
    esac
}

# libvirt's volumes outlive a vmtax that dies while a guest is being made, or that cannot reach the
# host again and says so. A journal that a frozen disk kept from being removed leaves the mark that
# it is done with.
check_remains() {
    local file
    if [[ $1 == strands ]]; then
        use_restore
    else
        settings_are_as_found
        ask mark
        await_quiet
        ask files
        for file in $answer; do
            [[ $1 == abandons || ($status == 137 && $file == */visit-*) ||
                ($2 == severed && $file == */visit-* && $(<err) == *"'vmtax restore'"*) ||
                ($2 == frozen_disk* && $file == /run/vmtax/journal) ]] ||
                fail "left on the host: $answer"
        done
        [[ -n $answer ]] || return 0
        use_restore
    fi
    host_is_as_found
}

# Usage: check_ending KIND. Only a fault that hits the guest may cost its visit.
check_ending() {
    if [[ $run_status == incomplete && ($1 == qemu || $1 == libvirtd) ]]; then
        exited_with 3
        ((ok_samples >= ${samples:?} - 1)) || fail "only $ok_samples samples are left"
    else
        same "$run_status, $ok_samples samples" "complete, $samples samples"
    fi
}

resume_to_the_end() {
    complete_with resume --store store.db --yes
    if has_ended || [[ $run_status == none ]]; then
        exited_with 2
        has err "nothing to resume"
        return
    fi
    exited_with 0
    host_is_as_found
    check_store
    check_ending resume
    ((reported_samples >= samples)) || fail "only $reported_samples samples were reported"
}

# Usage: trial KIND MOMENT
trial() {
    local kind=$1 effect statuses found
    read -r effect statuses <<<"${outcomes[$kind]}"
    start_stretch "$@"
    if reach "$2" && ask mark && found=$answer && "strike_$kind"; then
        figures="host=$found"
    else
        effect=holds statuses=0 figures=missed
        [[ ${where:?} == local ]] || mend_link
    fi
    carry_on
    check_restoration "$kind" "$effect"
    figures+=" status=$status"
    [[ $where == local ]] || { mend_link && rm -f "$pipes/relays"; }
    exited_with "$statuses"
    check_store
    cp err struck.err
    ((status != 2 || ${chained:?})) || same "$run_status" none
    check_remains "$effect" "$kind"
    [[ $status != 0 && $kind != closed_pipe ]] || [[ $run_status == complete ]] ||
        fail "vmtax exited with $status from a run that is $run_status"
    ! has_ended || check_ending "$kind"
    ((${chained:?})) || resume_to_the_end
}

# So that one failure does not become many.
recover() {
    [[ ! -s pid ]] || kill -KILL "$(<pid)" 2>/dev/null
    [[ $where == local ]] || mend_link
    [[ $where == lab ]] || fsfreeze -u /var/lib/vmtax 2>/dev/null
    ask frozen 0
    ask kill vmtax
    nap 3
    "$vmtax" restore "${connect[@]}" &>/dev/null
    forget_store
}

# Usage: attempt TITLE COMMAND... Runs it in a subshell, which passes on what the next trial needs.
attempt() {
    local started=$SECONDS verdict
    : >struck.err
    (
        set -eE
        figures='' pid=''
        trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
        trap 'echo "$run_status|$settled_samples|$figures" >state; ! is_running || echo $pid >pid' EXIT
        : >pid
        "${@:2}"
    ) >log 2>&1
    verdict=$?
    IFS='|' read -r run_status settled_samples figures <state
    ((++tests))
    if ((verdict == 0)); then
        echo "ok $tests $where $1 $figures took=$((SECONDS - started))s"
        return
    fi
    ((++failures))
    tail -n 20 trace struck.err err log | sed 's/^/# /'
    echo "not ok $tests $where $1 $figures"
    recover
}

# Usage: run_trial KIND MOMENT. Fails if nothing was struck.
run_trial() {
    if ((!chained)) || has_ended || [[ $run_status == none ]]; then
        forget_store
    fi
    attempt "$1 $2" trial "$@"
    [[ $figures != missed* ]]
}

# For a trial that was chosen by hand, and is pointless unless it strikes.
insist_on_trial() {
    run_trial "$@" || attempt "$1 $2" fail "there was nothing to strike"
}

end_trials() {
    if ((chained)) && [[ $run_status != none ]] && ! has_ended; then
        attempt "resume" resume_to_the_end
    fi
    echo "1..$tests"
    ((failures == 0))
}

# The first run on a host also unpacks or uploads the image, and has libvirt probe QEMU.
undisturbed_run() {
    forget_store
    complete_with run "$faults/studies/$study.xml" --seed 1 --store store.db --yes "$@"
    exited_with 0
    host_is_as_found
    check_store
    same "$run_status $reported_samples" "complete $ok_samples"
}

# It sends a lab host the image and unpacks it, which takes minutes on a busy machine.
first_run() {
    patience_s=600 undisturbed_run "$@"
}

# Adds to each step of the trace whether it changes something.
classify_steps() {
    awk '{ print $1, $2, $1 == "claim.1" ||
        $1 !~ /^(guest-)?(read-|clock|hello|inspect|list-|renew|claim)/ }' trace
}

print_coverage() {
    awk -v where="$where" 'FILENAME == "struck" { sub(/^[a-z]*:/, ""); struck[$1] = 1; next }
        { type = $1; sub(/\..*/, "", type); types[type] += $1 in struck
          all[$3]++; hit[$3] += $1 in struck }
        END { for (type in types) { type_count++; types_hit += types[type] > 0 }
              printf "# coverage, %s: %d of %d steps that change something, %d of %d that only " \
                  "read, %d of %d types of step\n", where, hit[1], all[1], hit[0], all[0],
                  types_hit, type_count }' struck steps
}

# Usage: campaign SEED COUNT KIND... Makes up for the trials that strike nothing.
campaign() {
    local left=$2 plan line kind moment dry_run=(undisturbed_run)
    ((!chained)) || dry_run+=(--rounds 1)
    ((chained)) || attempt first-run first_run
    attempt "dry-run" "${dry_run[@]}"
    ((failures == 0)) || return
    classify_steps >steps
    mapfile -t plan < <(awk -v seed="$1" -v count=$((2 * $2 + 10)) -v kinds="${*:3}" \
        -v leased_only="$chained" -f "$faults/plan.awk" steps)
    : >struck
    for line in "${plan[@]}"; do
        ((left > 0)) || break
        read -r kind moment <<<"$line"
        run_trial "$kind" "$moment" || continue
        echo "$moment" >>struck
        ((left--))
    done
    ((left == 0)) || attempt "count" fail "$left trials too few have struck"
    print_coverage
}
