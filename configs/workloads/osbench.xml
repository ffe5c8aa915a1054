<?xml version="1.0" encoding="UTF-8"?>
<workload name="osbench" class="scheduler" title="OSBench" origin="re-implementation" time-limit="5m"
          systems="linux windows">
  <variable name="seconds" value="5"/>
  <command>vmtax-agent bench osbench-${test} batch=${batch} seconds=${seconds}</command>
  <metric name="event" unit="us" better="lower" pattern="^us-per-event (\S+)$"/>

  <size name="smoke" typical="1s">
    <variable name="seconds" value="0.1"/>
  </size>
  <size name="standard" typical="6s"/>
  <size name="full" typical="6s"/>

  <variant name="files" class="storage" title="creating files" scratch="1100M">
    <variable name="test" value="files"/>
    <variable name="batch" value="65534"/>
    <reference studies="meltdown mds taa">OSBench: Test: Create Files</reference>
    <!-- The space is for the inodes: ext4 has one for each 16 KiB. -->
    <size name="smoke" scratch="8M">
      <variable name="batch" value="100"/>
    </size>
    <size name="standard" scratch="200M">
      <variable name="batch" value="10000"/>
    </size>
  </variant>
  <variant name="threads" title="creating threads">
    <variable name="test" value="threads"/>
    <variable name="batch" value="100"/>
    <reference studies="mds taa">OSBench: Test: Create Threads</reference>
    <size name="smoke"><variable name="batch" value="10"/></size>
  </variant>
  <variant name="processes" title="creating processes">
    <variable name="test" value="processes"/>
    <variable name="batch" value="100"/>
    <reference studies="taa">OSBench: Test: Create Processes</reference>
    <size name="smoke"><variable name="batch" value="10"/></size>
  </variant>
  <variant name="programs" title="launching a small program">
    <variable name="test" value="programs"/>
    <variable name="batch" value="100"/>
    <reference studies="meltdown mds">OSBench: Test: Launch Programs</reference>
    <size name="smoke"><variable name="batch" value="10"/></size>
  </variant>
  <variant name="memory" class="serial" title="allocating memory">
    <variable name="test" value="memory"/>
    <variable name="batch" value="1000000"/>
    <reference studies="meltdown mds taa">OSBench: Test: Memory Allocations</reference>
    <metric name="event" unit="ns" better="lower" pattern="^ns-per-event (\S+)$"/>
    <size name="smoke"><variable name="batch" value="10000"/></size>
  </variant>
</workload>
