<?xml version="1.0" encoding="UTF-8"?>
<workload name="osbench" class="scheduler" title="OSBench" origin="re-implementation" time-limit="5m"
          systems="linux windows">
  <variable name="seconds" value="5"/>
  <command>vmtax-agent bench osbench-${test} batch=${batch} seconds=${seconds}</command>
  <!-- The original reports its fastest batch, which hides the costs that come now and then. -->
  <metric name="event" unit="us" better="lower" pattern="^fastest-ns (\S+)$" scale="1e-3" summary="false"/>
  <metric name="mean" unit="us" better="lower" pattern="^mean-ns (\S+)$" scale="1e-3"/>

  <size name="smoke" typical="1s">
    <variable name="seconds" value="0.1"/>
  </size>
  <size name="standard" typical="6s"/>
  <size name="full" typical="6s"/>

  <variant name="files" class="storage" title="creating files" scratch="1100M">
    <variable name="test" value="files"/>
    <variable name="batch" value="65534"/>
    <reference studies="meltdown mds taa" metric="event">OSBench: Test: Create Files</reference>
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
    <reference studies="mds taa" metric="event">OSBench: Test: Create Threads</reference>
    <size name="smoke"><variable name="batch" value="10"/></size>
  </variant>
  <variant name="processes" title="creating processes">
    <variable name="test" value="processes"/>
    <variable name="batch" value="100"/>
    <reference studies="taa" metric="event">OSBench: Test: Create Processes</reference>
    <size name="smoke"><variable name="batch" value="10"/></size>
  </variant>
  <variant name="programs" title="launching a small program">
    <variable name="test" value="programs"/>
    <variable name="batch" value="100"/>
    <reference studies="meltdown mds" metric="event">OSBench: Test: Launch Programs</reference>
    <size name="smoke"><variable name="batch" value="10"/></size>
  </variant>
  <variant name="memory" class="serial" title="allocating memory">
    <variable name="test" value="memory"/>
    <variable name="batch" value="1000000"/>
    <reference studies="meltdown mds taa" metric="event">OSBench: Test: Memory Allocations</reference>
    <metric name="event" unit="ns" better="lower" pattern="^fastest-ns (\S+)$" summary="false"/>
    <metric name="mean" unit="ns" better="lower" pattern="^mean-ns (\S+)$"/>
    <size name="smoke"><variable name="batch" value="10000"/></size>
  </variant>
</workload>
