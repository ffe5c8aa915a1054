<?xml version="1.0" encoding="UTF-8"?>
<workload name="exit-port-io" class="mechanism" title="A round trip to QEMU (reading an I/O port)"
          origin="built-in" places="guest" time-limit="2m">
  <command>vmtax-agent bench exit-port-io ${length}</command>
  <metric name="exit" unit="ns" better="lower" pattern="^ns-per-exit (\S+)$"/>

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
