<?xml version="1.0" encoding="UTF-8"?>
<workload name="wake-up" class="mechanism"
          title="Waking a thread on a CPU that has been idle for a millisecond"
          origin="built-in" time-limit="2m">
  <command>vmtax-agent bench wake-up ${length}</command>
  <metric name="median" unit="ns" better="lower" pattern="^median-ns (\S+)$"/>
  <metric name="mean" unit="ns" better="lower" pattern="^mean-ns (\S+)$" summary="false"/>
  <metric name="p99" unit="ns" better="lower" pattern="^p99-ns (\S+)$" summary="false"/>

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
