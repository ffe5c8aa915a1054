<?xml version="1.0" encoding="UTF-8"?>
<workload name="page-faults" class="mechanism"
          title="Page faults over 4 GiB, or at most half the memory"
          origin="built-in" time-limit="2m">
  <variable name="memory" value="${memory_mib}"/>
  <command>vmtax-agent bench page-faults memory=${memory} ${length}</command>
  <metric name="fault" unit="ns" better="lower" pattern="^ns-per-fault (\S+)$"/>

  <size name="smoke" typical="1s">
    <variable name="length" value="seconds=0.2"/>
    <variable name="memory" value="16"/>
  </size>
  <size name="standard" typical="8s">
    <variable name="length" value="seconds=5"/>
  </size>
  <size name="full" typical="23s">
    <variable name="length" value="seconds=20"/>
  </size>
</workload>
