#!/bin/bash
# Each trust model's advice is booted, and the kernel's own lines then judge it.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"

models=(untrusted-untrusted untrusted-trusted trusted-untrusted trusted-trusted)

# Usage: advise_on DIRECTORY PARAMETERS HOST [OPTION...]. Leaves MODEL.json there, and the lines.
advise_on() {
    cat >script <<END
for model in ${models[*]}; do
    /opt/vmtax advise --guests \${model%-*} --host-users \${model#*-} -o /results/\$model.json 2>/dev/null
    echo \$? >/results/\$model.status
done
cd /sys/devices/system/cpu && grep . vulnerabilities/* smt/active >/results/lines
uname -r >/results/release
END
    "$top/images/hosts/run" "${@:3}" --append "systemd.mask=libvirtd.service systemd.mask=libvirtd-ro.socket \
        systemd.mask=libvirt-guests.service systemd.mask=apparmor.service $2" \
        --copy "$vmtax:/opt/vmtax" --results "$1" script
}

# Usage: advice_holds HOST [OPTION...]. The Intel host's own line has pti=off, so that it is quick.
advice_holds() {
    local model before after words
    advise_on found pti=auto "$@"
    for model in "${models[@]}"; do
        before=found/$model.json after=$model/$model.json
        words=$(jq -r '.parameters | join(" ")' "$before")
        holds "$before" '.unknown == [] and .remove - ["pti=off", "pti=auto"] == []'
        # The last word on it counts.
        jq -e '.remove | index("pti=off")' "$before" >/dev/null && words="pti=on $words"
        advise_on "$model" "$words" "$@"
        measured "$1 on $(<found/release), $model: '$words' leaves $(jq -c '.needs_microcode' "$after")"
        same "$(jq -c '.open | sort' "$after")" "$(jq -c '.remaining | sort' "$before")"
        same "$(jq -c '.open | map(.vulnerability) | unique' "$after")" \
            "$(jq -c '.needs_microcode | sort' "$before")"
        holds "$after" '.parameters == [] and .unneeded == [] and .unknown == [] and .knobs == []'
        same "$(<"$model/$model.status")" "$(jq 'if .is_safe_now then 0 else 1 end' "$after")"
        [[ $model == trusted-trusted ]] || lacks "$model/lines" "SMT vulnerable"
    done
}

test_on_intel() {
    advice_holds qemu-intel --topology 1x2
    holds found/untrusted-untrusted.json '.smt == "off"'
}

test_on_amd() {
    advice_holds qemu-amd --topology 1x2
}

test_on_a_kernel_with_attack_vectors() {
    advice_holds qemu-intel --topology 1x2 --kernel-suite sid
    holds found/untrusted-trusted.json '.parameters[0] == "mitigations=auto,no_user_kernel,no_user_user"'
}

run_tests
