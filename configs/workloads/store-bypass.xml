<?xml version="1.0" encoding="UTF-8"?>
<workload name="store-bypass" class="mechanism"
          title="A load after a store, in a program that asks for the store-bypass mitigation"
          origin="built-in" time-limit="2m">
  <command>vmtax-agent bench store-bypass ${length}</command>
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
