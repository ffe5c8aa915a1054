<?xml version="1.0" encoding="UTF-8"?>
<workload name="redis-pipelined" class="service" origin="stand-in"
          title="redis-benchmark: SET, then GET, of random keys in pipelines of 120">
  <reference studies="taa" metric="requests">Memtier_benchmark: Protocol: Redis</reference>
  <original profile="pts/memtier-benchmark"/>
  <packages>redis-server redis-tools</packages>
  <variable name="port" value="16380"/>

  <server>
    <start>
      redis-server --bind 127.0.0.1 --port ${port} --save '' --appendonly no --dir ${scratch}
                   --maxclients ${threads*500}
    </start>
    <probe shell="sh">redis-cli -h 127.0.0.1 -p "$port" ping | grep -x PONG</probe>
  </server>
  <!-- One thread, like the server: with more, the client notices the end only every 250 ms. -->
  <command>
    redis-benchmark -h 127.0.0.1 -p ${port} -t set,get -n ${requests} -c ${clients} -P 120 -d 32
                    -r 10000000 --csv
  </command>
  <fail-on pattern="(?i)\berror\b|could not connect"/>
  <!-- Before version 6.2 there is no header, and the rate is the only column. -->
  <require pattern='^"test","rps",(?:"[^"]*",){4}"p99_latency_ms",|^"GET","[^"]*"$'/>
  <metric name="requests" unit="requests/s" better="higher" pattern='^"[SG]ET","([^"]*)"'
          matches="2" combine="mean"/>
  <metric name="p99" unit="ms" better="lower" optional="true"
          pattern='^"[SG]ET",(?:"[^"]*",){5}"([^"]*)"' matches="2" combine="mean"/>

  <size name="smoke" time-limit="2m" typical="1s">
    <variable name="requests" value="12000"/>
    <variable name="clients" value="2"/>
  </size>
  <size name="standard" typical="8s">
    <variable name="requests" value="1920000"/>
    <variable name="clients" value="400"/>
  </size>
  <size name="full" time-limit="30m" typical="70s">
    <variable name="requests" value="20000000"/>
    <variable name="clients" value="${threads*100}"/>
  </size>
</workload>
