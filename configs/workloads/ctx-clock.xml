<?xml version="1.0" encoding="UTF-8"?>
<workload name="ctx-clock" class="mechanism"
          title="ctx_clock: the quickest way into the kernel and back" origin="re-implementation"
          time-limit="5m">
  <command>vmtax-agent bench ctx-clock ${length}</command>
  <metric name="fewest" unit="ticks" better="lower" pattern="^fewest-ticks (\S+)$"/>
  <reference studies="mds taa">ctx_clock: Context Switch Time</reference>

  <size name="smoke" typical="1s">
    <variable name="length" value="count=10000"/>
  </size>
  <size name="standard" typical="5s">
    <variable name="length" value="seconds=5"/>
  </size>
  <size name="full" typical="20s">
    <variable name="length" value="count=100000000"/>
  </size>
</workload>
