<?xml version="1.0" encoding="UTF-8"?>
<workload name="ebizzy" class="scheduler" title="ebizzy: mapping, copying and searching in one address space"
          origin="re-implementation" time-limit="2m" systems="linux windows">
  <command>vmtax-agent bench ebizzy threads=${threads*2} ${length}</command>
  <metric name="records" unit="records/s" better="higher" pattern="^searches-per-s (\S+)$"/>
  <reference studies="l1tf meltdown">ebizzy</reference>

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
