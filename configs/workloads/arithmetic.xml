<?xml version="1.0" encoding="UTF-8"?>
<workload name="arithmetic" class="control"
          title="Arithmetic in the registers of one CPU, which no mitigation should slow"
          origin="built-in" time-limit="2m" systems="linux windows">
  <command>vmtax-agent bench arithmetic ${length}</command>
  <metric name="step" unit="ns" better="lower" pattern="^ns-per-step (\S+)$"/>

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
