<?xml version="1.0" encoding="UTF-8"?>
<workload name="rocksdb" class="storage" title="RocksDB: db_bench">
  <packages>rocksdb-tools</packages>
  <fail-on pattern="(?i)\berror\b|Corruption:"/>
  <metric name="operations" unit="operations/s" better="higher" stream="stdout"
          pattern="^${test} +: +\S+ micros/op (\S+) ops/sec\b"/>
  <metric name="p99" unit="us" better="lower" stream="stdout" summary="false"
          pattern="^Microseconds per write:\n.*\n.*\nPercentiles: .* P99: (\S+) "/>

  <size name="smoke" time-limit="2m" typical="1s" scratch="256M"/>
  <size name="standard" typical="7s" scratch="2G"/>
  <size name="full" typical="65s" scratch="8G"/>

  <variant name="fillrandom" title="writing keys at random">
    <reference studies="taa" metric="operations">Facebook RocksDB: Test: Random Fill</reference>
    <variable name="test" value="fillrandom"/>
    <command>
      db_bench --benchmarks=${test} --compression_type=none --threads=${threads} ${length} --seed=1
               --db=rocks --histogram=1
    </command>
    <size name="smoke"><variable name="length" value="--num=2000"/></size>
    <size name="standard"><variable name="length" value="--duration=5"/></size>
    <size name="full"><variable name="length" value="--duration=60"/></size>
  </variant>
  <variant name="fillseq" title="writing keys in order">
    <reference studies="taa" metric="operations">Facebook RocksDB: Test: Sequential Fill</reference>
    <variable name="test" value="fillseq"/>
    <!-- This test ignores a duration, and each thread writes all the keys. So they are shared out. -->
    <command shell="sh">
      exec db_bench --benchmarks="$test" --compression_type=none --threads="$threads" \
        --num=$((keys / threads + 1)) --seed=1 --db=rocks --histogram=1
    </command>
    <size name="smoke"><variable name="keys" value="2000"/></size>
    <size name="standard"><variable name="keys" value="2000000"/></size>
    <size name="full"><variable name="keys" value="20000000"/></size>
  </variant>
</workload>
