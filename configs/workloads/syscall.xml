<?xml version="1.0" encoding="UTF-8"?>
<workload name="syscall" class="mechanism" title="A system call that does no work" origin="built-in"
          time-limit="2m" systems="linux windows">
  <command>vmtax-agent bench syscall ${length}</command>
  <metric name="call" unit="ns" better="lower" pattern="^ns-per-call (\S+)$"/>

  <size name="smoke" typical="1s">
    <variable name="length" value="seconds=0.5"/>
  </size>
  <size name="standard" typical="5s">
    <variable name="length" value="seconds=5"/>
  </size>
  <size name="full" typical="20s">
    <variable name="length" value="seconds=20"/>
  </size>
</workload>
