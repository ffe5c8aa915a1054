<?xml version="1.0" encoding="UTF-8"?>
<workload name="dgemm" class="parallel"
          title="ACES DGEMM: multiplying matrices with a plain triple loop" origin="re-implementation"
          time-limit="5m" systems="linux windows">
  <variable name="order" value="3072"/>
  <command>vmtax-agent bench dgemm order=${order} threads=${threads} ${length}</command>
  <metric name="rate" unit="GFLOP/s" better="higher" pattern="^gflop-per-s (\S+)$"/>
  <reference studies="taa">ACES DGEMM: Sustained Floating-Point Rate</reference>

  <size name="smoke" typical="1s">
    <variable name="order" value="64"/>
    <variable name="length" value="count=4"/>
  </size>
  <!-- The same matrices as at full size, but only as many rows as fit into the time. -->
  <size name="standard" typical="6s">
    <variable name="length" value="seconds=5"/>
  </size>
  <size name="full" typical="2m" time-limit="2h">
    <variable name="length" value="count=4"/>
  </size>
</workload>
