<?xml version="1.0" encoding="UTF-8"?>
<workload name="rdrand" class="mechanism"
          title="The RDRAND instruction, which the SRBDS microcode slows" origin="built-in"
          cpu-flag="rdrand" time-limit="2m">
  <command>vmtax-agent bench rdrand ${length}</command>
  <metric name="number" unit="ns" better="lower" pattern="^ns-per-number (\S+)$"/>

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
