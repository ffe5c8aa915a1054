#!/bin/sh
# Usage: embed.sh NAME=FILE...
# Prints C source that builds each FILE into the program as the resource NAME.
set -eu

echo '#include "base/resource.h"'
index=0
for pair; do
    printf '__asm__(".pushsection .rodata\\nstart_%d: .incbin \\"%s\\"\\n"\n' "$index" "${pair#*=}"
    printf '        "end_%d: .byte 0\\n.popsection");\n' "$index"
    printf 'extern const char start_%d[] __attribute__((visibility("hidden")));\n' "$index"
    printf 'extern const char end_%d[] __attribute__((visibility("hidden")));\n' "$index"
    index=$((index + 1))
done
echo 'const Resource resources[] = {'
index=0
for pair; do
    printf '    { "%s", start_%d, end_%d },\n' "${pair%%=*}" "$index" "$index"
    index=$((index + 1))
done
echo '    { NULL, NULL, NULL },'
echo '};'
