<?xml version="1.0" encoding="UTF-8"?>
<workload name="redis" class="service" title="Redis over loopback, empty and pipelined" time-limit="5m">
  <packages>redis-server redis-tools</packages>
  <variable name="port" value="16379"/>
  <variable name="clients" value="50"/>

  <!-- Each sample has a new, empty server, so GET and LPOP find nothing, as in the reference. -->
  <server>
    <start>
      redis-server --bind 127.0.0.1 --port ${port} --save '' --appendonly no --dir ${scratch}
    </start>
    <probe shell="sh">redis-cli -h 127.0.0.1 -p "$port" ping | grep -x PONG</probe>
  </server>
  <command>
    redis-benchmark -h 127.0.0.1 -p ${port} -t ${test} -n ${requests} -c ${clients} -P 32 --csv
  </command>
  <fail-on pattern="(?i)\berror\b|could not connect"/>
  <!-- The header is part of the patterns, in case the columns move. Before version 6.2 there is
       none, and the rate is the only column. -->
  <require pattern='^"test","rps","avg_latency_ms",(?:"[^"]*",){3}"p99_latency_ms",|^"${test}","[^"]*"$'/>
  <metric name="requests" unit="requests/s" better="higher"
          pattern='(?|^"test","rps".*\n"${test}","([^"]*)"|^"${test}","([^"]*)"$)'/>
  <metric name="p99" unit="ms" better="lower" optional="true"
          pattern='^"test",(?:"[^"]*",){5}"p99_latency_ms".*\n"${test}",(?:"[^"]*",){5}"([^"]*)"'/>

  <size name="smoke" time-limit="2m" typical="1s">
    <variable name="requests" value="20000"/>
    <variable name="clients" value="5"/>
  </size>
  <size name="standard" typical="7s">
    <variable name="requests" value="8000000"/>
  </size>
  <!-- The reference's million requests would last half a second. -->
  <size name="full" typical="20s">
    <variable name="requests" value="32000000"/>
  </size>

  <variant name="get" title="GET">
    <reference studies="l1tf" metric="requests">Redis: Test: GET</reference>
    <variable name="test" value="GET"/>
  </variant>
  <variant name="set" title="SET">
    <reference studies="l1tf mds taa" metric="requests">Redis: Test: SET</reference>
    <variable name="test" value="SET"/>
  </variant>
  <variant name="lpush" title="LPUSH">
    <reference studies="l1tf meltdown" metric="requests">Redis: Test: LPUSH</reference>
    <variable name="test" value="LPUSH"/>
  </variant>
  <variant name="lpop" title="LPOP">
    <reference studies="l1tf" metric="requests">Redis: Test: LPOP</reference>
    <variable name="test" value="LPOP"/>
  </variant>
  <variant name="sadd" title="SADD">
    <reference studies="l1tf" metric="requests">Redis: Test: SADD</reference>
    <variable name="test" value="SADD"/>
  </variant>
</workload>
