#!/bin/bash
# The source against docs/architecture.md.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# shellcheck disable=SC2016 # Markdown's backquotes
mapfile -t layers < <(sed -n 's/^| `\([a-z]*\)` |.*/\1/p' "$top/docs/architecture.md")

test_a_directory_includes_only_those_below_it() {
    same "$(printf '%s\n' "${layers[@]}" | sort)" "$(ls "$top/orchestrator")"
    local i above
    for ((i = 1; i < ${#layers[@]}; i++)); do
        above=$(IFS='|' && echo "${layers[*]:0:i}")
        prints_nothing find "$top/orchestrator/${layers[i]}" -type f \
            -exec sed -nE "\,#include \"($above)/,{F;p}" {} +
    done
}

# Usage: has_no_cycle OBJECT_DIRECTORY SOURCE_DIRECTORY...
has_no_cycle() {
    local source objects=()
    while read -r source; do
        [[ ! -e ${vmtax%/*}/$1/${source%.c}.o ]] || objects+=("${vmtax%/*}/$1/${source%.c}.o")
    done < <(cd "$top" && find "${@:2}" -name '*.c')
    prints_nothing "$top/scripts/file-cycles.sh" "${objects[@]}"
}

test_no_file_uses_itself_through_others() {
    has_no_cycle objects orchestrator guest-agent/wire
    has_no_cycle static guest-agent
    [[ ! -d ${vmtax%/*}/windows ]] || has_no_cycle windows guest-agent
    (cd "$top" && grep -ro --include='*.h' '^#include "[^"]*' orchestrator guest-agent) |
        sed -E 's,^[^/]*/,,; s,:#include ", ,' | tsort >/dev/null
}

test_a_cycle_would_be_seen() {
    echo 'void b(void); void a(void) { b(); }' >a.c
    echo 'void a(void); void b(void) { a(); }' >b.c
    cc -c a.c b.c
    expect 0 "$top/scripts/file-cycles.sh" a.o b.o
    has out "a.o"
}

# Usage: directories_with PATTERN
directories_with() {
    (cd "$top/orchestrator" && grep -rlE --include='*.[ch]' "$1" .) | cut -d / -f 2 | sort -u | xargs
}

test_only_the_store_has_sql_and_only_the_commands_print() {
    same "$(directories_with 'sqlite3|"(SELECT|INSERT|UPDATE) ')" store
    same "$(directories_with '\b(f?printf|f?puts|putchar|g_print|g_printerr|exit)\(')" cli
}

# Usage: only_kinds_have PATTERN [FILE...]
# Beside the files that are named after a kind, only the FILEs may match.
only_kinds_have() {
    local pattern=$1 file others=()
    for file in "${@:2}"; do
        others+=(! -path "$top/orchestrator/$file")
    done
    prints_nothing find "$top/orchestrator" -name '*.[ch]' "${others[@]}" \
        -regextype egrep ! -regex '.*/(built|own|linux|windows)\.[ch]' \
        -exec sed -nE "/$pattern/{F;p}" {} +
}

test_no_file_outside_a_kind_asks_which_kind_a_guest_is() {
    only_kinds_have '&(built|own|windows)_(guest|image)\b|_first_boot\b' image/source.c
    only_kinds_have 'system_find\("|system_table\[1|[=!]= SYSTEM_DEFAULT' image/source.c
    only_kinds_have '(cmp0?|equal)\(.*system->(name|title), "|\bis_(windows|linux|own_image)\b'
    only_kinds_have '(spec|image)(->|\.)is_template' 'study/*'
    only_kinds_have 'image->origin\b' image/{source,image,build}.c
    only_kinds_have 'study->(windows|image)\b' image/source.c image/recipe.c run/record.c 'study/*'
}

# The others parse what PTS, a workload, QEMU, qemu-img or an image's manifest wrote.
test_only_the_store_reads_a_record_by_its_keys() {
    local parsers='import/pts-.*|workload/output\.c|guest/(original|qemu-binary)\.c|image/(image|own)\.c'
    prints_nothing find "$top/orchestrator" -regextype posix-extended -name '*.[ch]' \
        ! -regex ".*/orchestrator/(store/.*|$parsers)" \
        -exec sed -nE '/json_(object_(get|foreach|iter)|unpack)/ { F; p }' {} +
}

# Comparing a command's output with the empty text would pass when the command fails.
test_no_test_takes_a_failure_for_silence() {
    prints_nothing find "$top/tests" -name '*.sh' -exec sed -nE -e ':join; /\\$/ { N; b join }' \
        -e "/\bsame .*\)\"[\\[:space:]]+(\"\"|'')(\s|;|$)/ { F; p }" {} +
}

run_tests
