# shellcheck shell=bash
# For tests that run on an emulated host.

# Usage: choose_copies IMAGE_ID
# Sets the array `copies` to the options that put the program, the tests' own files and a guest image
# that was built here on a host.
choose_copies() {
    local part
    copies=(--copy "${vmtax:?}:/opt/vmtax/build/vmtax")
    for part in faults large; do
        [[ ! -d ${vmtax%/*}/$part ]] || copies+=(--copy "${vmtax%/*}/$part:/opt/vmtax/build/$part")
    done
    for part in support hosts/inside; do
        copies+=(--copy "${top:?}/tests/$part:/opt/vmtax/tests/$part")
    done
    # Not the image's unpacked trees, which are as large again and belong to this machine's users.
    for part in manifest.json root.img kernel modules kernels; do
        copies+=(--copy "$VMTAX_CACHE_DIR/images/$1/$part:/var/cache/vmtax/images/$1/$part")
    done
}

# Usage: on_host HOST SCRIPT IMAGE_ID [OPTION...]
on_host() {
    local copies
    choose_copies "$3"
    "$top/images/hosts/run" "$1" "${@:4}" "${copies[@]}" "$2"
}
