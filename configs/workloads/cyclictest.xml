<?xml version="1.0" encoding="UTF-8"?>
<workload name="cyclictest" class="scheduler"
          title="cyclictest: how late a timer wakes each CPU's thread, without real-time priority"
          origin="re-implementation" time-limit="2m">
  <command>vmtax-agent bench cyclictest threads=${threads} ${length}</command>
  <metric name="median" unit="us" better="lower" pattern="^median-ns (\S+)$" scale="1e-3"/>
  <metric name="mean" unit="us" better="lower" pattern="^mean-ns (\S+)$" scale="1e-3" summary="false"/>
  <metric name="p99" unit="us" better="lower" pattern="^p99-ns (\S+)$" scale="1e-3" summary="false"/>
  <metric name="longest" unit="us" better="lower" pattern="^longest-ns (\S+)$" scale="1e-3" summary="false"/>

  <size name="smoke" typical="1s">
    <variable name="length" value="seconds=0.2"/>
  </size>
  <size name="standard" typical="5s">
    <variable name="length" value="seconds=5"/>
  </size>
  <size name="full" typical="20s">
    <variable name="length" value="seconds=20"/>
  </size>
</workload>
