# shellcheck shell=bash
# One workload of each family, for real. `make check-workloads` runs them all.

families=(
    redis-set sqlite-speedtest nginx       # a server; a source package; the web
    iozone-1m build-linux stress-ng-switch # non-free; a build; the kernel
    osbench-threads mcperf-set             # re-implementations, one with a real server
    file-tree-create encrypt-file          # stand-ins
    exit-port-io exit-timer virtio-net     # what the reference studies lack
)

# Usage: families_give_every_metric PLACE
families_give_every_metric() {
    {
        echo '<study><guest max-vcpus="2" memory="1G"/><method size="smoke" rounds="1"/>'
        echo "<configuration name='$1' place='$1'/>"
        printf '<workload name="%s"/>\n' "${families[@]}"
        echo '</study>'
    } >study.xml
    expect 0 "${vmtax:?}" run study.xml --connect qemu:///embed --store store.db
    "$vmtax" list workloads --size smoke --format json "${families[@]/#/--workload=}" |
        jq -r --arg place "$1" '.[] | select(.places | index($place)) |
            "\(.name)|\(.metrics[].name)"' | sort >wanted
    if [[ $1 == guest ]] && { ((EUID != 0)) || [[ ! -e /dev/net/tun ]]; }; then
        has err "The workloads that cross virtio-net are left out"
        sed -i /^virtio-net/d wanted
    fi
    query store.db "SELECT workload, metric FROM sample WHERE status = 'ok' AND value > 0" | sort >got
    diff wanted got
    prints_nothing query store.db 'SELECT workload FROM execution WHERE version IS NULL'
}
