# shellcheck shell=bash
# For tests that run on an emulated host.

# Usage: on_host HOST SCRIPT IMAGE_ID [OPTION...]
# Runs SCRIPT there, with the program and a guest image that was built here.
on_host() {
    local host=$1 script=$2 image=$3 part parts=()
    shift 3
    # Not the image's unpacked trees, which are as large again and belong to this machine's users.
    for part in manifest.json root.img kernel modules; do
        parts+=(--copy "$VMTAX_CACHE_DIR/images/$image/$part:/var/cache/vmtax/images/$image/$part")
    done
    "${top:?}/images/hosts/run" "$host" "$@" \
        --copy "${vmtax:?}:/opt/vmtax/build/vmtax" \
        --copy "$top/tests/support:/opt/vmtax/tests/support" \
        "${parts[@]}" \
        "$script"
}
