<?xml version="1.0" encoding="UTF-8"?>
<workload name="sysbench" class="parallel" title="Sysbench" time-limit="2m">
  <packages>sysbench</packages>
  <fail-on pattern="^(?:FATAL|ALERT|PANIC)\b"/>

  <size name="smoke" typical="1s">
    <variable name="seconds" value="1"/>
  </size>
  <size name="standard" typical="5s">
    <variable name="seconds" value="5"/>
  </size>
  <size name="full" typical="10s">
    <variable name="seconds" value="10"/>
  </size>

  <variant name="cpu" title="prime numbers">
    <reference studies="l1tf">Sysbench: Test: CPU</reference>
    <variable name="test" value="cpu"/>
    <command>sysbench ${test} --threads=${threads} --time=${seconds} run</command>
    <metric name="events" unit="events/s" better="higher" pattern="^ *events per second: +(\S+)$"/>
  </variant>
  <variant name="memory" title="all threads writing one shared block of 1 KiB">
    <reference studies="l1tf">Sysbench: Test: Memory</reference>
    <!-- By default it stops after 100 GiB, which a large guest reaches before its time is up. -->
    <command>sysbench memory --memory-total-size=100T --threads=${threads} --time=${seconds} run</command>
    <metric name="events" unit="events/s" better="higher"
            pattern="^Total operations: \d+ \( *(\S+) per second\)$"/>
  </variant>
</workload>
