#!/bin/bash
# Reading a large composite.xml, and writing it as text, JSON and HTML.
# shellcheck source=bench/common.sh
. "$(dirname "$0")/../common.sh"

# Laid out as PTS saves it: 10 systems, and 5,000 results of 500 tests with 3 samples in each entry.
write_composite() {
    awk 'function tag(indent, name, text) { printf "%*s<%s>%s</%s>\n", indent, "", name, text, name }
    BEGIN {
        srand(1)
        systems = split("Unmitigated,Default,Always Flush,Full,No SMT,PTI Off,Retpolines,IBRS,SSBD,Host",
            names, ",")
        print "<?xml version=\"1.0\"?>\n<!--Phoronix Test Suite v10.8.6-->\n<PhoronixTestSuite>"
        print "  <Generated>"
        tag(4, "Title", "Mitigations on a Xeon")
        tag(4, "LastModified", "2026-01-15 10:00:00")
        tag(4, "TestClient", "Phoronix Test Suite v10.8.6")
        tag(4, "Description", "KVM guests of one host, under ten settings.")
        print "  </Generated>"
        for (s = 1; s <= systems; s++) {
            print "  <System>"
            tag(4, "Identifier", names[s])
            tag(4, "Hardware", "Processor: 2 x Intel Xeon Gold 6138 (64 Cores), Motherboard: QEMU " \
                "Standard PC, Memory: 64GB, Disk: 118GB, Network: Red Hat Virtio device")
            tag(4, "Software", "OS: Debian 12, Kernel: 6.1.0-" s "-amd64 (x86_64), Compiler: GCC " \
                "12.2.0, File-System: ext4, System Layer: KVM")
            tag(4, "User", "lab")
            tag(4, "TimeStamp", "2026-01-15 10:00:00")
            tag(4, "TestClientVersion", "10.8.6")
            tag(4, "Notes", "")
            tag(4, "JSON", "{\"security\":\"l1tf: Mitigation of PTE Inversion + meltdown: " \
                (s % 5 == 1 ? "Vulnerable" : "Mitigation of PTI") "\"}")
            print "  </System>"
        }
        for (r = 0; r < 5000; r++) {
            print "  <Result>"
            tag(4, "Identifier", "pts/suite" int(r / 10) "-1.2.0")
            tag(4, "Title", "Benchmark " int(r / 10))
            tag(4, "AppVersion", "3.36")
            tag(4, "Arguments", "randread " 2 ^ (r % 10) "k")
            tag(4, "Description", "Type: Random Read - Block Size: " 2 ^ (r % 10) "KB")
            tag(4, "Scale", r % 3 ? "MB/s" : "Seconds")
            tag(4, "Proportion", r % 3 ? "HIB" : "LIB")
            tag(4, "DisplayFormat", "BAR_GRAPH")
            print "    <Data>"
            level = 10 ^ (1 + 2 * rand())
            for (s = 1; s <= systems; s++) {
                mean = level * (1 + 0.2 * rand())
                spread = mean * 0.02 * rand()
                print "      <Entry>"
                tag(8, "Identifier", names[s])
                tag(8, "Value", sprintf("%.2f", mean))
                tag(8, "RawString", sprintf("%.2f:%.2f:%.2f", mean - spread, mean + spread, mean))
                print "      </Entry>"
            }
            print "    </Data>\n  </Result>"
        }
        print "</PhoronixTestSuite>"
    }'
}

# Usage: cpu_s HYPERFINE_OPTION... COMMAND. The mean CPU time, which other work disturbs little.
cpu_s() {
    median_s "$@" >/dev/null
    jq '.results[0] | .user + .system' times.json
}

write_composite >composite.xml
if set_up_pts; then
    install -D composite.xml "$pts_home/test-results/large/composite.xml"
    share_with_pts
fi

for format in text json html; do
    measure="A composite.xml of 50,000 entries ($(compute "$(wc -c <composite.xml) / 1e6") MB) as $format"
    own=("$vmtax" report composite.xml --format "$format" -o "report.$format")
    own_s=$(cpu_s --warmup 1 --runs 10 "${own[*]@Q}")
    own_mib=$(peak_mib "${own[@]}")
    figures="$(compute "$own_s") s and $own_mib MiB"
    if [[ -z ${PTS-} ]]; then
        row "$measure" "$figures"
        continue
    fi
    peer=("${pts[@]}" "result-file-to-$format" large)
    peer_s=$(cpu_s --warmup 1 --runs 5 "${peer[*]@Q}")
    peer_mib=$(peak_mib "${peer[@]}")
    figures+="; PTS $(compute "$peer_s") s and $peer_mib MiB: $(compute "$peer_s / $own_s") times as"
    row "$measure" "$figures fast, in $(compute "100 * $own_mib / $peer_mib")% of the memory" \
        "2 times as fast, in 25%" "$peer_s >= 2 * $own_s && $peer_mib >= 4 * $own_mib"
done
