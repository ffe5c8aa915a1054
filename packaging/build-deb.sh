#!/bin/sh
# Usage: build-deb.sh VERSION BUILD_DIRECTORY
# Builds the Debian package from a copy of the tree, and leaves it in that directory.
set -eu
version=$1 work=$2/deb
top=$(dirname "$(readlink -f "$0")")/..

rm -rf "$work"
mkdir -p "$work/vmtax"
tar -C "$top" -cf - --files-from "$top/packaging/sources" | tar -C "$work/vmtax" -xf -
cp -r "$top/packaging/debian" "$work/vmtax"
cp "$top/LICENSE" "$work/vmtax/debian/copyright"
cat >"$work/vmtax/debian/changelog" <<END
vmtax ($version) unstable; urgency=medium

  * Version $version.

 -- $(sed -n 's/^Maintainer: //p' "$top/packaging/debian/control")  $(date -R -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END
(cd "$work/vmtax" && env -u MAKEFLAGS -u MAKELEVEL -u BUILD dpkg-buildpackage --build=binary --no-sign)
mv "$work"/vmtax_*.deb "$2"
rm -r "$work"
