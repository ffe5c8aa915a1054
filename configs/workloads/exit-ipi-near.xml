<?xml version="1.0" encoding="UTF-8"?>
<workload name="exit-ipi-near" class="mechanism"
          title="Interrupting another core of the same socket"
          origin="built-in" time-limit="2m">
  <!-- With one CPU it is the system call alone. The two cases do not compare, so they differ in version. -->
  <version pattern="^version (.+)$">vmtax-agent bench exit-ipi-near count=1</version>
  <command>vmtax-agent bench exit-ipi-near ${length}</command>
  <metric name="interrupt" unit="ns" better="lower" pattern="^ns-per-(?:interrupt|call) (\S+)$"/>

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
