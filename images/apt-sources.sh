#!/bin/sh
# Usage: apt-sources.sh SUITE COMPONENT...
# Prints apt source lines for SUITE on the mirrors that VMTAX_MIRROR and VMTAX_SECURITY_MIRROR name,
# or else on the Debian mirrors that this machine uses itself. Other vendors' repositories are left
# out. Prints nothing on a machine without a Debian mirror, where mmdebstrap's default applies.
set -eu

suite=$1
shift
components=$*

# Debian's archives are known by their signed release files, whatever the mirror is called.
mirror_labelled() {
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $1" 2>/dev/null | head -n 1
}

# Before the first `apt-get update` there are no release files, only the suites' names.
mirror_of_suite() {
    # shellcheck disable=SC2016
    apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' 2>/dev/null |
        awk -v suite="$1" '$1 == suite && $2 ~ /\/debian(-security)?\/$/ { print $2; exit }'
}

# Usage: own_mirror LABEL SUITE_SUFFIX
own_mirror() {
    command -v apt-get >/dev/null || return 0
    mirror_labelled "$1" | grep . ||
        mirror_of_suite "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)$2"
}

archive=${VMTAX_MIRROR:-$(own_mirror Debian '')}
security=${VMTAX_SECURITY_MIRROR-}
# Whoever names a mirror may be unable to reach this machine's others, or need a suite that they lack.
[ -n "${VMTAX_MIRROR-}$security" ] || security=$(own_mirror Debian-Security -security)
[ -n "$archive" ] || exit 0

echo "deb $archive $suite $components"
case $suite in
sid | unstable) ;;
*) [ -z "$security" ] || echo "deb $security $suite-security $components" ;;
esac
