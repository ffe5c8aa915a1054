#!/bin/sh
# Usage: check-build.sh LIBRARY...
# Names what the build lacks, by pkg-config's names, and the command that installs it. It installs
# nothing. CC and PKG_CONFIG are the Makefile's.
set -eu

missing=
for library; do
    $PKG_CONFIG --exists "$library" 2>/dev/null || missing="$missing $library"
done
# The compiler repeats the bare name of a file that it does not find. The agent is linked statically.
static=$($CC -print-file-name=libc.a 2>/dev/null) || static=
case $static in
/*) [ -n "$missing" ] || exit 0 ;;
*) static= ;;
esac

exec >&2
[ -z "$missing" ] || echo "The build needs pkg-config, and the development files of:$missing"
[ -n "$static" ] || echo "The build needs a C compiler, and the static C library (libc.a)."
provided=
for library in $missing; do
    provided="$provided 'pkgconfig($library)'"
done
if command -v dnf >/dev/null; then
    echo "Run: sudo dnf install gcc glibc-static$provided"
    echo "On RHEL and its rebuilds, some of these are in the repository CRB."
elif command -v zypper >/dev/null; then
    echo "Run: sudo zypper install gcc glibc-devel-static$provided"
elif command -v apt-get >/dev/null; then
    echo "Run: scripts/prerequisites.sh build"
fi
exit 1
