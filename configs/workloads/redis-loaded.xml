<?xml version="1.0" encoding="UTF-8"?>
<workload name="redis-loaded" class="service" time-limit="5m"
          title="Redis over loopback, GET of keys that it has, one request at a time">
  <packages>redis-server redis-tools</packages>
  <variable name="port" value="16381"/>
  <variable name="keys" value="500000"/>
  <variable name="clients" value="50"/>

  <setup shell="sh">
    awk "BEGIN { for (i = 0; i != $keys; i++) printf \"SET key:%012d %0100d\r\n\", i, i }" >keys
  </setup>
  <server>
    <start>
      redis-server --bind 127.0.0.1 --port ${port} --save '' --appendonly no --dir ${scratch}
    </start>
    <probe shell="sh">redis-cli -h 127.0.0.1 -p "$port" ping | grep -x PONG</probe>
  </server>
  <prepare shell="sh">redis-cli -h 127.0.0.1 -p "$port" --pipe &lt;keys</prepare>
  <!-- Without a pipeline, each request enters the kernel four times. -->
  <command>
    redis-benchmark -h 127.0.0.1 -p ${port} -t get -r ${keys} -n ${requests} -c ${clients} -P 1 --csv
  </command>
  <fail-on pattern="(?i)\berror\b|could not connect"/>
  <!-- The header is part of the patterns, in case the columns move. Before version 6.2 there is
       none, and the rate is the only column. -->
  <require pattern='^"test","rps","avg_latency_ms",(?:"[^"]*",){3}"p99_latency_ms",|^"GET","[^"]*"$'/>
  <metric name="requests" unit="requests/s" better="higher"
          pattern='(?|^"test","rps".*\n"GET","([^"]*)"|^"GET","([^"]*)"$)'/>
  <metric name="mean" unit="ms" better="lower" optional="true"
          pattern='^"test","rps","avg_latency_ms".*\n"GET","[^"]*","([^"]*)"'/>
  <metric name="p99" unit="ms" better="lower" optional="true"
          pattern='^"test",(?:"[^"]*",){5}"p99_latency_ms".*\n"GET",(?:"[^"]*",){5}"([^"]*)"'/>
  <check shell="bash">
    redis-cli -h 127.0.0.1 -p "$port" info stats | tr -d '\r' | grep -x keyspace_misses:0
  </check>

  <size name="smoke" time-limit="2m" typical="1s" scratch="8M">
    <variable name="keys" value="1000"/>
    <variable name="requests" value="1000"/>
    <variable name="clients" value="5"/>
  </size>
  <size name="standard" typical="7s" scratch="128M">
    <variable name="requests" value="600000"/>
  </size>
  <size name="full" typical="25s" scratch="128M">
    <variable name="requests" value="3000000"/>
  </size>
</workload>
