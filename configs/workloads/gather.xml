<?xml version="1.0" encoding="UTF-8"?>
<workload name="gather" class="mechanism" title="An AVX2 gather, which the GDS microcode slows"
          origin="built-in" cpu-flag="avx2" time-limit="2m">
  <command>vmtax-agent bench gather ${length}</command>
  <metric name="gather" unit="ns" better="lower" pattern="^ns-per-gather (\S+)$"/>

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
