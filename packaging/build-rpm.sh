#!/bin/sh
# Usage: build-rpm.sh VERSION BUILD_DIRECTORY
# Builds the RPM package from a copy of the tree, and leaves it in that directory.
set -eu
version=$1 work=$(readlink -m "$2/rpm")
top=$(dirname "$(readlink -f "$0")")/..

rm -rf "$work"
mkdir -p "$work/SOURCES"
tar -C "$top" -czf "$work/SOURCES/vmtax-$version.tar.gz" --transform "s,^,vmtax-$version/," \
    --files-from "$top/packaging/sources"
# On Debian, rpm knows no installed package.
unchecked=
! command -v apt-get >/dev/null || unchecked=--nodeps
env -u MAKEFLAGS -u MAKELEVEL -u BUILD rpmbuild -bb $unchecked --define "_topdir $work" \
    --define "vmtax_version $version" "$top/packaging/vmtax.spec"
mv "$work"/RPMS/x86_64/vmtax-"$version"-*.rpm "$2"
rm -r "$work"
