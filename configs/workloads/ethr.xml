<?xml version="1.0" encoding="UTF-8"?>
<workload name="ethr" class="network" title="Ethr: TCP round trips over loopback"
          origin="re-implementation" time-limit="2m" systems="linux windows">
  <variable name="port" value="19999"/>

  <server>
    <start>vmtax-agent bench ethr-server port=${port}</start>
    <probe>vmtax-agent bench ethr port=${port} count=1</probe>
  </server>
  <command>vmtax-agent bench ethr port=${port} ${length}</command>
  <metric name="round-trip" unit="us" better="lower" pattern="^mean-ns (\S+)$" scale="1e-3"/>
  <metric name="p99" unit="us" better="lower" pattern="^p99-ns (\S+)$" scale="1e-3" summary="false"/>
  <!-- The original opens one connection whatever its thread count, so both are this test. -->
  <reference studies="mds" metric="round-trip">
    Ethr: Server Address: localhost - Protocol: TCP - Test: Latency - Threads: 1
  </reference>
  <reference studies="mds" metric="round-trip">
    Ethr: Server Address: localhost - Protocol: TCP - Test: Latency - Threads: 32
  </reference>

  <size name="smoke" typical="1s">
    <variable name="length" value="count=100"/>
  </size>
  <size name="standard" typical="5s">
    <variable name="length" value="seconds=5"/>
  </size>
  <size name="full" typical="20s">
    <variable name="length" value="seconds=20"/>
  </size>
</workload>
