# shellcheck shell=sh
# For prepare.sh: list_missing, install_packages and fetch_sources, by apt or by dnf.

# Workloads name Debian's packages. Most have the same name elsewhere.
name_for_dnf() {
    case $1 in
    apache2-bin) echo httpd-core ;;
    apache2-utils) echo httpd-tools ;;
    default-jdk-headless) echo java-devel ;;
    g++) echo gcc-c++ ;;
    golang-go) echo golang ;;
    graphicsmagick) echo GraphicsMagick ;;
    libblas3) echo blas ;;
    libc6-dev) echo glibc-devel ;;
    libelf-dev) echo elfutils-libelf-devel ;;
    liblapack3) echo lapack ;;
    libsqlite3-0) echo sqlite-libs ;;
    libsqlite3-dev) echo sqlite-devel ;;
    libssl-dev) echo openssl-devel ;;
    mariadb-client) echo mariadb ;;
    redis-server | redis-tools) echo redis ;;
    rt-tests) echo realtime-tests ;;
    sqlite3) echo sqlite ;;
    vpx-tools) echo libvpx-utils ;;
    xz-utils) echo xz ;;
    *) echo "$1" ;;
    esac
}

apt_get() {
    DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=600 "$@" >&2
}

has_apt() {
    command -v apt-get >/dev/null
}

list_missing() {
    for package; do
        if has_apt; then
            [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
                echo "$package"
        else
            for name in $(name_for_dnf "$package"); do
                rpm -q --quiet --whatprovides "$name" || echo "$name"
            done
        fi
    done | sort -u | xargs
}

is_offered() {
    if has_apt; then
        apt-get -qq --simulate --no-install-recommends install "$1" >/dev/null 2>&1
    else
        [ -n "$(dnf -q repoquery --whatprovides "$1")" ]
    fi
}

name_unavailable() {
    unavailable=$(for package; do is_offered "$package" || echo "$package"; done | xargs)
    [ -z "$unavailable" ] ||
        give_up "its repositories do not offer the packages $unavailable; add one that does," \
            "or leave their workloads out"
    give_up "cannot install the packages $*"
}

install_packages() {
    if has_apt; then
        printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
        chmod +x /usr/sbin/policy-rc.d
        apt_get update || true
        apt_get --no-install-recommends install "$@" || name_unavailable "$@"
    else
        dnf -q -y --setopt=install_weak_deps=False install "$@" >&2 || name_unavailable "$@"
    fi
}

# Usage: fetch_sources DIRECTORY PACKAGE... From the guest's own repositories, as deb-src.
fetch_sources() (
    has_apt || give_up "a workload is built from Debian's source packages, and it has no apt"
    own=$(mktemp -d /var/tmp/vmtax-sources.XXXXXX)
    mkdir -p "$own/parts" "$own/lists/partial"
    for list in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
        [ ! -f "$list" ] ||
            sed '/^deb-src /d; s/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$list" \
                >"$own/parts/${list##*/}"
    done
    cd "$1" || exit
    shift
    options="-o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=$own/parts
        -o Dir::State::Lists=$own/lists -o APT::Sandbox::User=root"
    # shellcheck disable=SC2086 # a list of words
    apt_get $options update || give_up "cannot download the source packages $*"
    for source; do
        # As in the image that vmtax builds, a name such as llvm stands for the default version.
        default=$(apt-cache depends "$source" 2>/dev/null |
            grep -oP "Depends: \\K\\Q$source\\E-[0-9.]+\$") || true
        # shellcheck disable=SC2086
        apt_get $options source --download-only --only-source "$source" ||
            { [ -n "$default" ] && apt_get $options source --download-only "$default"; } ||
            give_up "cannot download the source package $source"
    done
    rm -r "$own"
)
