<?xml version="1.0" encoding="UTF-8"?>
<workload name="hackbench" class="scheduler" title="Hackbench: messages over Unix sockets">
  <packages>rt-tests</packages>
  <!-- A group is `pairs` senders, each of which writes `loops` messages to as many receivers. -->
  <variable name="pairs" value="20"/>
  <variable name="seconds" value="0"/>

  <!-- A batch is the same work on any number of vCPUs. More of them only finish more batches. -->
  <command shell="bash">
    while :; do
      hackbench "$mode" --groups "$groups" --fds "$pairs" --loops "$loops"
      [ "$SECONDS" -lt "$seconds" ] || break
    done
  </command>
  <fail-on pattern="(?i)error|exited with|signal \d+ caught"/>
  <metric name="time" unit="s" better="lower" pattern="^Time: (\S+)$" matches="any" combine="mean"/>

  <size name="smoke" time-limit="2m" typical="1s">
    <variable name="pairs" value="4"/>
    <variable name="loops" value="200"/>
  </size>
  <size name="standard" title="batches of 1.28 million" time-limit="5m" typical="7s">
    <variable name="seconds" value="6"/>
  </size>
  <size name="full" time-limit="2h">
    <variable name="loops" value="50000"/>
  </size>

  <variant name="process-4" title="4 groups of processes">
    <reference studies="l1tf">Hackbench: Count: 4 - Type: Process</reference>
    <variable name="mode" value="--process"/>
    <variable name="groups" value="4"/>
    <size name="standard">
      <variable name="loops" value="800"/>
    </size>
    <size name="full" typical="20s"/>
  </variant>
  <variant name="process-8" title="8 groups of processes">
    <reference studies="l1tf">Hackbench: Count: 8 - Type: Process</reference>
    <variable name="mode" value="--process"/>
    <variable name="groups" value="8"/>
    <size name="standard">
      <variable name="loops" value="400"/>
    </size>
    <size name="full" typical="40s"/>
  </variant>
  <variant name="process-16" title="16 groups of processes">
    <reference studies="l1tf">Hackbench: Count: 16 - Type: Process</reference>
    <variable name="mode" value="--process"/>
    <variable name="groups" value="16"/>
    <size name="standard">
      <variable name="loops" value="200"/>
    </size>
    <size name="full" typical="80s"/>
  </variant>
  <variant name="process-32" title="32 groups of processes">
    <reference studies="mds taa">Hackbench: Count: 32 - Type: Process</reference>
    <variable name="mode" value="--process"/>
    <variable name="groups" value="32"/>
    <size name="standard">
      <variable name="loops" value="100"/>
    </size>
    <size name="full" typical="160s"/>
  </variant>
  <variant name="thread-4" title="4 groups of threads">
    <reference studies="l1tf">Hackbench: Count: 4 - Type: Thread</reference>
    <variable name="mode" value="--threads"/>
    <variable name="groups" value="4"/>
    <size name="standard">
      <variable name="loops" value="800"/>
    </size>
    <size name="full" typical="20s"/>
  </variant>
  <variant name="thread-8" title="8 groups of threads">
    <reference studies="l1tf">Hackbench: Count: 8 - Type: Thread</reference>
    <variable name="mode" value="--threads"/>
    <variable name="groups" value="8"/>
    <size name="standard">
      <variable name="loops" value="400"/>
    </size>
    <size name="full" typical="40s"/>
  </variant>
  <variant name="thread-16" title="16 groups of threads">
    <reference studies="l1tf">Hackbench: Count: 16 - Type: Thread</reference>
    <variable name="mode" value="--threads"/>
    <variable name="groups" value="16"/>
    <size name="standard">
      <variable name="loops" value="200"/>
    </size>
    <size name="full" typical="80s"/>
  </variant>
</workload>
