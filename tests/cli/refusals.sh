#!/bin/bash
# The real program on recorded hosts. Each is laid over /sys and parts of /proc in a private
# namespace, which also hides the places where a run keeps its state, and a real run's claim.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

lay_out() {
    unshare --map-root-user --mount --net true || skip "user namespaces are not available"
    rm -rf root
    local path content
    cut -f 1 "$top/tests/fixtures/hosts/$1.txt" | sed 's|^|root|; s|/[^/]*$||' | sort -u | xargs mkdir -p
    while IFS=$'\t' read -r path content; do
        printf '%s\n' "$content" >>"root$path"
    done <"$top/tests/fixtures/hosts/$1.txt"
}

# Usage: as_user UID ARGUMENT...
as_user() {
    # shellcheck disable=SC2016
    VMTAX_CACHE_DIR=$PWD/cache unshare --map-root-user --mount --net sh -ec '
        mount --bind root/sys /sys
        for file in cpuinfo cmdline meminfo; do mount --bind "root/proc/$file" "/proc/$file"; done
        mount -t tmpfs none /run
        mount -t tmpfs none /var/lib
        user=$1
        shift
        exec unshare --map-user="$user" "$@"' sh "$1" "$vmtax" "${@:2}"
}

# Usage: is_refused HOST UID TEXT
is_refused() {
    lay_out "$1"
    cp -a root before
    expect 2 as_user "$2" run l1tf --store store.db
    has err "$3"
    same "$(wc -l <err)" 1
    diff -r before root
    [[ ! -e store.db && ! -e cache ]]
}

test_an_unaffected_cpu() {
    is_refused not-affected 0 "L1TF does not affect this CPU"
    has err "vmtax run quick"
}

test_an_unaffected_cpu_is_the_reason_even_without_privileges() {
    is_refused not-affected 1000 "L1TF does not affect this CPU"
}

test_no_ept() {
    is_refused ept0 0 "runs without EPT"
}

test_a_forced_mitigation() {
    is_refused l1tf-full-force 0 "booted with l1tf=full,force"
}

test_an_unloaded_module() {
    is_refused nomodule 0 "kvm_intel module is not loaded"
}

test_missing_privileges() {
    is_refused default 1000 "only root may"
}

test_anyone_may_plan_what_root_can_run() {
    lay_out default
    expect 0 as_user 1000 plan l1tf
    has out "full flush always, SMT off; 2 vCPU(s) on CPUs"
    has out "needs root and consent"
    has out "(overcommitted)"
}

# The limit is that of a namespace of our own, and the one that makes us a user uses it up.
without_user_namespaces() {
    local drop=()
    ((EUID != 0)) || drop=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    [[ -e vmtax ]] || cp "$vmtax" vmtax
    VMTAX_CACHE_DIR=$PWD/cache LSAN_OPTIONS='' "${drop[@]}" unshare --map-root-user --net sh -ec '
        echo 1 >/proc/sys/user/max_user_namespaces
        exec unshare --map-user=1000 --map-group=1000 ./vmtax "$@"' sh "$@"
}

test_no_user_namespaces() {
    without_user_namespaces --version || skip "user namespaces are not available"
    expect 2 without_user_namespaces run guest-vs-host --store store.db
    has err "cannot make namespaces"
    has err "user.max_user_namespaces"
    has err "--place guest"
    same "$(wc -l <err)" 1
    expect 2 without_user_namespaces run quick --place host --store store.db
    has err "cannot make namespaces"
    expect 0 without_user_namespaces plan guest-vs-host --place guest

    expect 0 without_user_namespaces plan quick
    has out "The study goes without 'host'"
    lacks out Sandbox
}

test_root_is_never_a_workloads_user() {
    ((EUID == 0)) || skip "only root can pass for another user"
    expect 2 unshare --map-user=1000 --net "$vmtax" run quick --place host --store store.db
    has err "this user is the host's root"
    expect 2 unshare --map-root-user --net "$vmtax" run quick --place host --store store.db
    has err "no spare user id"
    [[ ! -e store.db ]]
}

test_a_missing_image_or_directory_of_profiles_is_named() {
    echo '<study><image file="gone.qcow2"/><configuration name="a"/><workload name="syscall"/></study>' >own.xml
    expect 2 "$vmtax" plan own.xml
    has err "there is no image file $PWD/gone.qcow2"
    expect 2 "$vmtax" plan quick --profiles .
    has err "--profiles takes a directory that has pts/, system/ or local/ in it"
}

test_doctor_offers_no_study_while_something_is_to_fix() {
    # Without a PATH there is no QEMU for libvirt, and nothing to build an image with.
    expect 0 env PATH="$PWD" VMTAX_CACHE_DIR="$PWD/cache" "$vmtax" doctor --connect qemu:///embed
    has out "TO FIX: cannot build a guest image here"
    has out "quick not yet: see TO FIX above"
    lacks out "yes: "
}

run_tests
