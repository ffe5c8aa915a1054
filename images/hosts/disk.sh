# shellcheck shell=bash
# Reads and writes a host's disk, root.img in $work, from outside: no mount, no privileges, and no
# emulated CPU time.

: "${work:?}"

# Runs the debugfs commands on standard input. debugfs exits with 0 whatever happens, so anything
# on its standard error but its version counts as failure, and is printed.
disk_commands() {
    local errors
    errors=$(debugfs "$@" -f - "$work/root.img" 2>&1 >/dev/null | sed '/^debugfs [0-9]/d')
    echo -n "$errors"
    [[ -z $errors ]]
}

disk_change() {
    local errors
    errors=$(printf '%s\n' "$@" | disk_commands -w) || die "cannot write to the host's disk: $errors"
}

disk_has() {
    disk_commands <<<"stat \"$1\"" >/dev/null
}

# debugfs leaks an inode when told to make a directory that exists.
disk_make_directory() {
    if [[ $1 == / ]] || disk_has "$1/."; then
        return
    fi
    disk_make_directory "$(dirname "$1")"
    disk_change "mkdir \"$1\""
}

# Puts one file, link or empty directory into a directory that exists.
disk_put() {
    local source=$1 destination=$2 commands=()
    [[ $source$destination != *[\"$'\n']* ]] || die "cannot copy '$source': quote or newline in a name"
    if [[ -d $source && ! -L $source ]]; then
        disk_make_directory "$destination"
        return
    fi
    commands=("cd \"${destination%/*}/.\"")
    local name=${destination##*/}
    if disk_has "$destination"; then
        commands+=("rm \"./$name\"")
    fi
    if [[ -L $source ]]; then
        commands+=("symlink \"$name\" \"$(readlink "$source")\"")
    elif [[ -f $source ]]; then
        commands+=("write \"$source\" \"$name\"")
    else
        die "cannot copy '$source': not a file, directory or symbolic link"
    fi
    disk_change "${commands[@]}"
}

# Like cp -rT. Files keep their modes and their holes, and belong to root.
disk_copy() {
    local source destination path
    source=$(readlink -f -- "$1")
    destination=$(realpath --canonicalize-missing --no-symlinks -- "$2")
    disk_make_directory "$(dirname "$destination")"
    disk_put "$source" "$destination"
    while IFS= read -rd '' path; do
        disk_put "$source/$path" "${destination%/}/$path"
    done < <(find "$source" -mindepth 1 -printf '%P\0')
}

# The host powers off without unmounting, so its last writes may be in the journal only.
disk_replay_journal() {
    e2fsck -p -E journal_only "$work/root.img" >/dev/null 2>&1 || true
}

# Prints nothing for a file that does not exist.
disk_read() {
    debugfs -R "cat \"$1\"" "$work/root.img" 2>/dev/null
}
