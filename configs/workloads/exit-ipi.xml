<?xml version="1.0" encoding="UTF-8"?>
<workload name="exit-ipi" class="mechanism"
          title="Interrupting another CPU (with one CPU, the system call alone)" origin="built-in"
          time-limit="2m" systems="linux windows">
  <!-- The two cases do not compare, so they differ in version. -->
  <version pattern="^version (.+)$">vmtax-agent bench exit-ipi count=1</version>
  <command>vmtax-agent bench exit-ipi ${length}</command>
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
