<?xml version="1.0" encoding="UTF-8"?>
<workload name="mcperf" class="service" title="mcperf: memcached over loopback, one request at a time"
          origin="re-implementation" time-limit="10m">
  <packages>memcached</packages>
  <variable name="port" value="21211"/>

  <version pattern="^memcached (\S+)$">memcached -V</version>
  <server>
    <start>
      unshare --map-user=65534 --map-group=65534 memcached -l 127.0.0.1 -p ${port} -U 0
    </start>
    <probe>vmtax-agent bench mcperf-get port=${port} count=1</probe>
  </server>
  <!-- The client checks every reply, and prints no figure after a wrong one. -->
  <command>vmtax-agent bench mcperf-${test} port=${port} ${length}</command>
  <metric name="requests" unit="requests/s" better="higher" pattern="^requests-per-s (\S+)$"/>
  <metric name="p99" unit="us" better="lower" pattern="^p99-ns (\S+)$" scale="1e-3" summary="false"/>

  <size name="smoke" typical="1s">
    <variable name="length" value="count=200"/>
  </size>
  <size name="standard" typical="6s">
    <variable name="length" value="seconds=5"/>
  </size>
  <size name="full" typical="30s">
    <variable name="length" value="count=1000000"/>
  </size>

  <variant name="get" title="get of absent keys">
    <variable name="test" value="get"/>
    <reference studies="mds taa" metric="requests">Memcached mcperf: Method: Get</reference>
  </variant>
  <variant name="set" title="set">
    <variable name="test" value="set"/>
    <reference studies="mds taa" metric="requests">Memcached mcperf: Method: Set</reference>
  </variant>
  <variant name="add" title="add">
    <variable name="test" value="add"/>
    <reference studies="taa" metric="requests">Memcached mcperf: Method: Add</reference>
  </variant>
</workload>
