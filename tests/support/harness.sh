# shellcheck shell=bash
# For shell tests: define test_* functions, then call run_tests. Each runs in a subshell that stops
# at its first failure, in an empty directory of its own. ONLY=regex picks some of them.
set -uo pipefail
export LC_ALL=C

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck disable=SC2034 # for the tests
vmtax=${VMTAX:-$top/build/vmtax}

fail() {
    echo "$*" >&2
    exit 1
}

skip() {
    echo "$*" >"$skip_file"
    exit 0
}

# A figure that is shown even when the test passes.
measured() {
    echo "# measured: $*" >&3
}

# Usage: expect STATUS COMMAND... Leaves what the command printed in the files out and err.
expect() {
    local wanted=$1 status=0
    shift
    "$@" >out 2>err || status=$?
    ((status == wanted)) || fail "'$*' exited with $status, not $wanted"$'\n'"$(tail -n 40 out err)"
}

# Usage: has FILE TEXT. Line breaks and runs of spaces count as one space.
has() {
    [[ $(tr -s ' \n' ' ' <"$1") == *"$2"* ]] || fail "'$2' is not in $1:"$'\n'"$(tail -n 60 "$1")"
}

lacks() {
    ! grep -qF -- "$2" "$1" || fail "'$2' is in $1:"$'\n'"$(tail -n 60 "$1")"
}

same() {
    [[ $1 == "$2" ]] || fail "got '$1', not '$2'"
}

# Usage: prints_nothing COMMAND... The command must succeed too, so filter with sed and not grep.
prints_nothing() {
    local printed
    printed=$("$@") || fail "'$*' exited with $?"
    [[ -z $printed ]] || fail "'$*' printed:"$'\n'"$printed"
}

# Usage: holds FILE JQ_CONDITION
holds() {
    jq -e "$2" "$1" >/dev/null || fail "not true of $1: $2"$'\n'"$(head -c 6000 "$1")"
}

# Usage: await SECONDS COMMAND...
await() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || fail "'$*' did not come true"$'\n'"$(tail -n 20 err 2>&1)"
        sleep 0.1
    done
}

# Tests run in the order of their definitions.
list_tests() {
    shopt -s extdebug
    local name
    for name in $(compgen -A function test_ | grep -E "${ONLY:-.}"); do
        declare -F "$name"
    done | sort -k 2,2n | cut -d ' ' -f 1
}

run_tests() {
    local names name number=0 failures=0 status
    mapfile -t names < <(list_tests)
    suite_directory=$(mktemp -d /var/tmp/vmtax-test.XXXXXX)
    chmod 755 "$suite_directory"
    touch "$suite_directory/log.start"
    trap 'rm -rf "$suite_directory"' EXIT
    echo "1..${#names[@]}"
    for name in "${names[@]}"; do
        mkdir "$suite_directory/$name"
        skip_file=$suite_directory/$name.skip
        (
            set -eE
            trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
            cd "$suite_directory/$name"
            "$name"
        ) 3>&1 >"$suite_directory/log" 2>&1
        status=$?
        ((++number))
        if ((status != 0)); then
            ((++failures))
            sed 's/^/# /' "$suite_directory/log"
            echo "not ok $number $name"
        elif [[ -e $skip_file ]]; then
            echo "ok $number $name # SKIP $(<"$skip_file")"
        else
            echo "ok $number $name"
        fi
    done
    ((failures == 0))
}
