<?xml version="1.0" encoding="UTF-8"?>
<workload name="random-access" class="parallel"
          title="Random reads over 4 GiB of small pages, or at most half the memory"
          origin="built-in" time-limit="2m">
  <variable name="memory" value="${memory_mib}"/>
  <command>vmtax-agent bench random-access threads=${threads} memory=${memory} ${length}</command>
  <metric name="reads" unit="reads/us" better="higher" pattern="^reads-per-s (\S+)$" scale="1e-6"/>

  <size name="smoke" typical="1s">
    <variable name="length" value="seconds=0.2"/>
    <variable name="memory" value="16"/>
  </size>
  <size name="standard" typical="6s">
    <variable name="length" value="seconds=5"/>
  </size>
  <size name="full" typical="21s">
    <variable name="length" value="seconds=20"/>
  </size>
</workload>
