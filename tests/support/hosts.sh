# shellcheck shell=bash
# For tests that run on an emulated host.

# Usage: on_host HOST SCRIPT IMAGE_ID [OPTION...]
# Runs tests/hosts/inside/SCRIPT there, with the plain build and a guest image that was built here.
on_host() {
    local host=$1 script=$2 image=$3
    shift 3
    "${top:?}/images/hosts/run" "$host" "$@" \
        --copy "${VMTAX_PLAIN:-${vmtax:?}}:/opt/vmtax/build/vmtax" \
        --copy "$top/tests/support:/opt/vmtax/tests/support" \
        --copy "$VMTAX_CACHE_DIR/images/$image:/var/cache/vmtax/images/$image" \
        "$top/tests/hosts/inside/$script"
}
