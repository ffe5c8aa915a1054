<?xml version="1.0" encoding="UTF-8"?>
<workload name="exit-timer" class="mechanism" title="Setting and cancelling the local timer"
          origin="built-in" time-limit="2m">
  <command>vmtax-agent bench exit-timer ${length}</command>
  <metric name="timer" unit="ns" better="lower" pattern="^ns-per-timer (\S+)$"/>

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
