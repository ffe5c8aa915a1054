#!/bin/bash
# Building images where apt is set up as on Ubuntu, and gets out only through a proxy.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"
((EUID == 0)) || fail "Bail out! This needs root, for its namespaces."

# The proxy passes each request on, without its password, to the server of this machine's own mirror.
server=$("$top/images/apt-sources.sh" bookworm main | sed -n '1s|^deb http://\([^/]*\).*|\1|p')
[[ $server ]] || fail "Bail out! This needs a Debian mirror over HTTP in apt's sources."
[[ $server == *:* ]] || server+=:80

# Such an apt has no line and no key of Debian's.
set_up_apt() {
    mkdir -p apt/{lists,none}
    echo 'deb http://ubuntu.invalid/ubuntu noble main' >apt/sources.list
    cat >apt/settings <<END
Dir::Etc::SourceList "$PWD/apt/sources.list"; Dir::Etc::SourceParts "$PWD/apt/none";
Dir::State::Lists "$PWD/apt/lists";
Dir::Etc::Trusted "$PWD/apt/none/keys.gpg"; Dir::Etc::TrustedParts "$PWD/apt/none";
Acquire::http::Proxy "http://builder:hunter22@127.0.0.1:3128";
END
    export APT_CONFIG=$PWD/apt/settings VMTAX_CACHE_DIR=$PWD/cache
    prints_nothing "$top/images/apt-sources.sh" bookworm main
    echo "sed -u /^Proxy-Authorization/d | socat - TCP:$server" >forward
    socat -r requests UNIX-LISTEN:proxy,fork 'EXEC:sh forward' &
    proxy=$!
    trap 'kill $proxy' EXIT
    await 10 test -S proxy
}

# Usage: behind_proxy COMMAND... It runs in a network of its own, which has nothing but the proxy.
behind_proxy() {
    # shellcheck disable=SC2016 # the inner shell expands them
    unshare --net sh -c 'ip link set lo up
        setpriv --pdeathsig TERM socat TCP-LISTEN:3128,bind=127.0.0.1,fork UNIX:proxy &
        echo $$ >pid && exec "$@"' sh "$@"
}

test_the_build_of_the_l1tf_image_gets_past_its_sources() {
    set_up_apt
    behind_proxy "$vmtax" image build l1tf >out 2>err &
    await 900 grep -qE 'image: extracting|cannot build' err
    kill "$(<pid)"
    wait $! || true
    lacks err "cannot build"
    grep -qa 'GET http://.*/source/' requests
    has requests "Proxy-Authorization: Basic $(printf builder:hunter22 | base64)"
}

test_an_image_with_a_source_package_holds_no_password() {
    set_up_apt
    cat >look.xml <<'END'
<workload>
  <install name="look" sources="base-files">ls base-files_*.dsc</install>
  <command>true</command><metric name="time" wall-time="true"/>
</workload>
END
    echo '<study><configuration name="a"/><workload file="look.xml"/></study>' >study.xml
    VMTAX_MIRROR=http://${server%:80}/debian expect 0 behind_proxy "$vmtax" image build study.xml
    grep -qa base-files_ "cache/images/$(<out)/root.img"
    expect 1 grep -rlaF -e hunter22 -e "deb-src http://${server%:80}/debian bookworm" cache
}

test_a_keyring_that_is_too_old_is_named() {
    set_up_apt
    VMTAX_KEYRING=/usr/share/keyrings/debian-archive-removed-keys.gpg \
        expect 3 behind_proxy "$vmtax" image build quick
    has err "install a newer debian-archive-keyring, or name a keyring in VMTAX_KEYRING"
}

test_a_mirror_out_of_reach_is_named() {
    set_up_apt
    VMTAX_MIRROR=http://guest:hunter22@mirror.invalid/debian \
        expect 3 unshare --net "$vmtax" image build quick
    lacks err hunter22
    has err "the mirror cannot be reached; check apt's proxy"
}

run_tests
