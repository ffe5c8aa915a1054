# shellcheck shell=bash
# For the tests that keep the README and the tutorial true.

# Prints each of their commands once, in the order of a first reading. They follow "$ ".
manual_commands() {
    sed -n 's/^    \$ //p' "${top:?}/README.md" "$top/docs/tutorial.md" | sed 's/  *# .*//' |
        awk '!seen[$0]++'
}
