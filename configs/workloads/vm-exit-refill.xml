<?xml version="1.0" encoding="UTF-8"?>
<workload name="vm-exit-refill" class="mechanism"
          title="A round trip to the hypervisor, and a walk through 32 KiB"
          origin="built-in" time-limit="2m" systems="linux windows">
  <command>vmtax-agent bench vm-exit-refill ${length}</command>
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
