<?xml version="1.0" encoding="UTF-8"?>
<workload name="t-test1" class="serial"
          title="t-test1: the allocator, in two short-lived threads at a time"
          origin="re-implementation" time-limit="5m" systems="linux windows">
  <variable name="actions" value="10000"/>
  <command>vmtax-agent bench t-test1 count=${count} actions=${actions}</command>
  <metric name="time" unit="s" better="lower" pattern="^seconds (\S+)$"/>
  <reference studies="mds">t-test1: Threads: 2</reference>

  <size name="smoke" typical="1s">
    <variable name="count" value="4"/>
    <variable name="actions" value="500"/>
  </size>
  <size name="standard" typical="6s">
    <variable name="count" value="1500"/>
  </size>
  <size name="full" typical="20s">
    <variable name="count" value="5000"/>
  </size>
</workload>
