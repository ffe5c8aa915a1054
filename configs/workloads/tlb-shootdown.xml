<?xml version="1.0" encoding="UTF-8"?>
<workload name="tlb-shootdown" class="mechanism"
          title="Dropping a page while a thread runs on every other CPU"
          origin="built-in" time-limit="2m">
  <command>vmtax-agent bench tlb-shootdown threads=${threads} ${length}</command>
  <metric name="shootdown" unit="ns" better="lower" pattern="^ns-per-shootdown (\S+)$"/>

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
