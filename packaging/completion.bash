# shellcheck shell=bash
# Completion for vmtax. Commands, options and names come from the program itself.

_vmtax_names() {
    "$1" list "$2" 2>/dev/null | sed -n 's/^\([a-z0-9][^ ]*\) .*/\1/p'
}

# The numbers and labels in the store that the command line names.
_vmtax_runs() {
    local i store=()
    for ((i = 2; i < COMP_CWORD - 1; i++)); do
        [[ ${COMP_WORDS[i]} == --store ]] || continue
        store=(--store "${COMP_WORDS[i + 1]}")
        [[ ${store[1]} != = ]] || store[1]=${COMP_WORDS[i + 2]}
    done
    # compgen would expand any other character, and a store may come from anywhere.
    "$1" list runs --format json "${store[@]}" 2>/dev/null |
        sed -nE 's/^    "(number|label)": "?([A-Za-z0-9._+-]+)"?,$/\2/; T; /^null$/!p'
}

# Usage: _vmtax_values PROGRAM COMMAND OPTION. Fails for an option that takes a file, or no value.
_vmtax_values() {
    case $3 in
    -c | --connect) echo qemu:///system qemu:///session qemu:///embed qemu+ssh:// ;;
    --format | --status) "$1" "$2" --help | sed -n "s/ (the default)//; s/;.*//; s/,\| or / /g; s/^ *$3=[A-Z]*//p" ;;
    --place | --side) echo guest host ;;
    --guests | --host-users) echo trusted untrusted ;;
    --size) echo smoke standard full ;;
    --guest-boots) echo shared each ;;
    --boot-method) echo kexec grub systemd-boot ;;
    --study) _vmtax_names "$1" studies ;;
    --workload) _vmtax_names "$1" workloads ;;
    *) return 1 ;;
    esac
}

# Usage: _vmtax_arguments PROGRAM COMMAND PREVIOUS_WORD
_vmtax_arguments() {
    case $2:$3 in
    list:list) echo studies workloads runs ;;
    image:image) echo build list remove export import ;;
    image:remove) "$1" image list 2>/dev/null | grep -oE '^[0-9a-f]{12}' ;;
    try:try | *:--add) _vmtax_names "$1" workloads ;;
    show:* | shell:*) _vmtax_names "$1" studies && _vmtax_names "$1" workloads ;;
    label:label | annotate:annotate | remove:* | log:* | resume:* | extend:* | compare:* | decide:*) _vmtax_runs "$1" ;;
    plan:* | run:* | image:build | image:export) _vmtax_names "$1" studies ;;
    esac
}

_vmtax() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} words
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then
        # The words after that are the user's own command.
        COMPREPLY=()
        [[ $previous != -- ]] || mapfile -t COMPREPLY < <(compgen -c -- "$word")
        return
    elif ((COMP_CWORD == 1)); then
        words="$("$program" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p') --help --version"
    elif words=$(_vmtax_values "$program" "$command" "$previous"); then
        :
    elif [[ $word == -* ]]; then
        words=$("$program" "$command" --help 2>/dev/null | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p')
    elif [[ $previous != @(-o|--output|--store|--snapshot|--copy|--command|--setup|--server|--keep) ]]; then
        words=$(_vmtax_arguments "$program" "$command" "$previous")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _vmtax vmtax
