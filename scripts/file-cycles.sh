#!/bin/bash
# Usage: file-cycles.sh OBJECT...
# Prints each cycle among the files of one program, and nothing if there is none. A file depends on
# another when it uses a function or variable that the other defines.
set -euo pipefail

edges=$(nm --print-file-name --extern-only "$@" | awk '
    { file = $1; sub(/:.*/, "", file) }
    $(NF - 1) == "U" { uses[file " " $NF] = 1; next }
    { home[$NF] = file }
    END {
        for (use in uses) {
            split(use, part, " ")
            if (part[2] in home) print part[1], home[part[2]]
        }
    }' | sort -u)
[[ $edges ]] || { echo "$0: these files do not use each other" >&2 && exit 2; }
# tsort names the loops on its standard error, and then fails.
{ tsort <<<"$edges" >/dev/null || true; } 2>&1
