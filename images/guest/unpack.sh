#!/bin/sh
# Usage: unpack.sh DISK TREE OWNER
# Unpacks an image for place host, on whichever host that is. debugfs does it, never as root, so that
# each file is OWNER's and none is set-id. TREE appears by a rename once it is whole. Meanwhile
# TREE.progress has a line for each tenth that is done.
set -eu
disk=$1 tree=$2 owner=$3
unfinished=$tree.unfinished

discard() {
    chmod -R u+rwX "$unfinished" 2>/dev/null || true
    rm -rf "$unfinished" "$tree.progress"
}

# It holds the disk and is in the tree, so it need not be able to reach either.
as_owner() {
    if [ "$(id -u)" -eq 0 ]; then
        chown "$owner:$owner" .
        chroot --userspec="+$owner:+$owner" --groups= --skip-chdir / "$@"
    else
        "$@"
    fi
}

# debugfs exits with 0 whatever happens, so its output decides. It complains once for each file that
# it cannot give to root, which tells how far it is. Any other complaint is a failure.
follow() {
    # ext4's superblock starts with five counts: the inodes first, and the free ones last.
    files=$(od -An -j 1024 -N 20 -w20 -t u4 "$disk" | awk '{ print $1 - $5 }')
    awk -v files="$files" -v progress="$tree.progress" '
        /^debugfs / || /^$/ { next }
        / while changing ownership of / {
            if (int(++done * 10 / files) > told) { print ++told > progress; fflush(progress) }
            next
        }
        { print; exit 1 }' >&2
}

umask 022
mkdir -p "${tree%/*}"
exec 4<"${tree%/*}"
flock 4
[ ! -d "$tree" ] || exit 0
discard
trap discard EXIT
mkdir "$unfinished"
cd "$unfinished"
{ as_owner debugfs -R 'rdump / .' /proc/self/fd/3 3<"$disk" 4<&- 2>&1 || echo "debugfs failed"; } |
    follow
# Or an ordinary user could not remove what is in them.
find . -type d ! -perm -700 -exec chmod u+rwx {} \;
sync --file-system .
mv "$unfinished" "$tree"
