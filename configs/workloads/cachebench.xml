<?xml version="1.0" encoding="UTF-8"?>
<workload name="cachebench" class="serial" title="CacheBench" origin="re-implementation"
          time-limit="5m" systems="linux windows">
  <!-- The length is for each of 25 array sizes. -->
  <command>vmtax-agent bench cachebench-${test} ${length}</command>
  <metric name="bandwidth" unit="MiB/s" better="higher" pattern="^mib-per-s (\S+)$"/>

  <size name="smoke" typical="1s">
    <variable name="length" value="seconds=0.01"/>
  </size>
  <size name="standard" typical="5s">
    <variable name="length" value="seconds=0.2"/>
  </size>
  <size name="full" typical="125s">
    <variable name="length" value="seconds=5"/>
  </size>

  <variant name="read" title="reading">
    <variable name="test" value="read"/>
    <reference studies="meltdown">CacheBench: Test: Read</reference>
  </variant>
  <variant name="write" title="writing">
    <variable name="test" value="write"/>
    <reference studies="meltdown">CacheBench: Test: Write</reference>
  </variant>
  <!-- Counts each byte twice: once read, once written. -->
  <variant name="modify" title="reading, modifying and writing">
    <variable name="test" value="modify"/>
    <reference studies="meltdown">CacheBench: Test: Read / Modify / Write</reference>
  </variant>
</workload>
