#!/bin/bash
# The manual's examples and links, and what is made for a shell.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

# Usage: completed WORD... Prints what bash would offer for the last of them.
completed() {
    local COMP_WORDS=("$vmtax" "$@") COMP_CWORD=$# COMPREPLY
    # shellcheck source=packaging/completion.bash
    . "$top/packaging/completion.bash"
    _vmtax "$vmtax" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
}

# A choice of no configuration is looked at only once the whole file has been found valid.
test_every_example_is_valid() {
    awk '/^```/ { file = "" } file { print >file } /^```xml/ { file = "example-" ++count ".xml" }' \
        "$top"/README.md "$top"/docs/*.md
    local example studies=0
    for example in example-*.xml; do
        if grep -q '^<workload' "$example"; then
            echo "<study><configuration name='a'/><workload file='$example'/></study>" >study.xml
        elif grep -q '^<study' "$example"; then
            cp "$example" study.xml
            ((++studies))
            sed -n 's/.*<workload file="\(.*\)\.xml".*/\1/p' study.xml |
                while read -r name; do write_workload "$name" true; done
        else
            continue
        fi
        expect 2 "$vmtax" plan study.xml --configuration none-of-them
        has err "has no configuration 'none-of-them'"
    done
    ((studies >= 3))
}

test_every_link_leads_to_a_page_and_a_heading() {
    local page link target
    for page in "$top"/{README,CHANGELOG,tests/README}.md "$top"/docs/*.md; do
        while read -r link; do
            target=${page%/*}/${link%#*}
            [[ $link != '#'* ]] || target=$page
            [[ -e $target ]] || fail "$page links to $link"
            [[ $link != *'#'* ]] || grep -qix "#* ${link#*#}" <(tr -d "\`',:" <"$target" |
                sed -E 's/^(#+) /\1\n/; T; s/ /-/g; s/\n/ /') || fail "$page links to $link"
        done < <(grep -oP '\]\(\K[^):]+(?=\))' "$page")
    done
}

test_the_messages_that_the_manual_explains_are_the_programs() {
    local message count=0
    # shellcheck disable=SC2016 # Markdown's backquotes
    while read -r message; do
        grep -qaF -- "$message" "$vmtax" || fail "vmtax never says '$message'"
        ((++count))
    done < <(sed -n 's/^- `\([^`]*\)`: .*/\1/p' "$top/docs/troubleshooting.md")
    ((count >= 15))
}

test_bash_completes_commands_options_and_names() {
    same "$(completed re)" "resume restore report remove"
    same "$(completed run m)" "mds meltdown meltdown-windows mitigations"
    same "$(completed run quick --bo)" "--boot-method"
    same "$(completed report --format '')" "text html markdown json csv benchstat pts"
    same "$(completed check --format = j)" "json junit"
    same "$(completed run --workload sysc)" "syscall"
    same "$(completed run quick --add sysc) $(completed try sysc)" "syscall syscall"
    same "$(completed shell l1) $(completed try --fig)" "l1tf --figure"
    prints_nothing completed try -- gzip --fig
    prints_nothing completed run --store ''
    same "$(completed log --status v)" "void"
    cp "$top/tests/fixtures/stores/format-1.db" store.db
    "$vmtax" label 1 before --store store.db
    same "$(completed remove --store store.db '')" "1 before"
}

run_tests
