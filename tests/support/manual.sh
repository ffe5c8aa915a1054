# shellcheck shell=bash
# For the tests that keep the README and the tutorial true.

# Prints each of their commands once, in the order of a first reading. They follow "$ ".
manual_commands() {
    sed -n 's/^    \$ //p' "${top:?}/README.md" "$top/docs/tutorial.md" | sed 's/  *# .*//' |
        awk '!seen[$0]++'
}

# Usage: try_manual_commands RUNNER... Gives it each command that needs no privilege, as one word, and
# keeps their output in `said`. Whether this host is safe is not a test's business, so `advise` may say no.
try_manual_commands() {
    local command
    while read -r command; do
        "$@" "$command" >>said 2>&1 </dev/null || [[ $? == 1 && $command == 'vmtax advise' ]] ||
            fail "'$command' failed:"$'\n'"$(tail -n 20 said)"
    done < <(manual_commands | grep -v ^sudo)
}
