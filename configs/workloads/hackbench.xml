<?xml version="1.0" encoding="UTF-8"?>
<workload name="hackbench" title="Hackbench: messages over Unix sockets">
  <packages>rt-tests</packages>
  <!-- A group is `pairs` senders, each of which writes `loops` messages to as many receivers. -->
  <variable name="pairs" value="20"/>
  <command>hackbench ${mode} --groups ${groups} --fds ${pairs} --loops ${loops}</command>
  <fail-on pattern="(?i)error|exited with|signal \d+ caught"/>
  <metric name="time" unit="s" better="lower" pattern="^Time: (\S+)$"/>

  <size name="smoke" time-limit="2m" typical="1s">
    <variable name="pairs" value="4"/>
    <variable name="loops" value="200"/>
  </size>
  <!-- 16 million messages in each variant. The work is fixed, so few vCPUs take longer. -->
  <size name="standard" time-limit="15m"/>
  <size name="full" time-limit="2h">
    <variable name="loops" value="50000"/>
  </size>

  <variant name="process-4" title="4 groups of processes">
    <variable name="mode" value="--process"/>
    <variable name="groups" value="4"/>
    <size name="standard" typical="8s">
      <variable name="loops" value="10000"/>
    </size>
    <size name="full" typical="20s"/>
  </variant>
  <variant name="process-8" title="8 groups of processes">
    <variable name="mode" value="--process"/>
    <variable name="groups" value="8"/>
    <size name="standard" typical="8s">
      <variable name="loops" value="5000"/>
    </size>
    <size name="full" typical="40s"/>
  </variant>
  <variant name="process-16" title="16 groups of processes">
    <variable name="mode" value="--process"/>
    <variable name="groups" value="16"/>
    <size name="standard" typical="8s">
      <variable name="loops" value="2500"/>
    </size>
    <size name="full" typical="80s"/>
  </variant>
  <variant name="thread-4" title="4 groups of threads">
    <variable name="mode" value="--threads"/>
    <variable name="groups" value="4"/>
    <size name="standard" typical="8s">
      <variable name="loops" value="10000"/>
    </size>
    <size name="full" typical="20s"/>
  </variant>
  <variant name="thread-8" title="8 groups of threads">
    <variable name="mode" value="--threads"/>
    <variable name="groups" value="8"/>
    <size name="standard" typical="8s">
      <variable name="loops" value="5000"/>
    </size>
    <size name="full" typical="40s"/>
  </variant>
  <variant name="thread-16" title="16 groups of threads">
    <variable name="mode" value="--threads"/>
    <variable name="groups" value="16"/>
    <size name="standard" typical="8s">
      <variable name="loops" value="2500"/>
    </size>
    <size name="full" typical="80s"/>
  </variant>
</workload>
