<?xml version="1.0" encoding="UTF-8"?>
<workload name="winsat" class="storage" title="WinSAT's disk assessment" systems="windows"
          scratch="1100M" typical="15s">
  <command>winsat disk -${access} -read -drive c</command>
  <fail-on pattern="(?i)\berror\b"/>
  <metric name="read" unit="MB/s" better="higher"
          pattern="^> Disk +${label} +\S+ +Read +(\S+) MB/s"/>

  <variant name="sequential" title="sequential reads">
    <variable name="access" value="seq"/>
    <variable name="label" value="Sequential"/>
  </variant>
  <!-- The reference does not say which of the assessment's figures it took. -->
  <variant name="random" title="random reads">
    <variable name="access" value="ran"/>
    <variable name="label" value="Random"/>
    <reference studies="meltdown">WinSAT: Test: Disk</reference>
  </variant>
</workload>
