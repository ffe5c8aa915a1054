<?xml version="1.0" encoding="UTF-8"?>
<workload name="hackbench" class="scheduler" title="Hackbench: messages over Unix sockets">
  <packages>rt-tests</packages>
  <!-- A group is `pairs` senders, each of which writes `loops` messages to as many receivers. -->
  <variable name="pairs" value="20"/>

  <file name="job" executable="true">
    #!/bin/bash
    set -euo pipefail
    hackbench ${mode} --groups ${groups} --fds ${pairs} --loops "$1" |
      awk -v loops="$1" '{ print } $1 == "Time:" {
        printf "Rate: %.1f messages/s\n", ${groups} * ${pairs} * ${pairs} * loops / $2 }'
  </file>
  <command shell="sh">./job "$(cat amount)"</command>
  <fail-on pattern="(?i)error|exited with|signal \d+ caught"/>
  <require pattern="^Time: \S+$"/>
  <metric name="messages" unit="messages/s" better="higher" pattern="^Rate: (\S+) messages/s$"/>

  <size name="smoke" time-limit="2m" typical="1s">
    <variable name="pairs" value="4"/>
    <file name="amount">200</file>
  </size>
  <!-- In a short batch, waking and reaping the tasks would be a large part of the time. -->
  <size name="standard" time-limit="5m" typical="8s">
    <prepare>vmtax-agent bench size-batch batch=10 seconds=5</prepare>
  </size>
  <size name="full" time-limit="2h">
    <file name="amount">50000</file>
  </size>

  <variant name="process-4" title="4 groups of processes">
    <reference studies="l1tf">Hackbench: Count: 4 - Type: Process</reference>
    <variable name="mode" value="--process"/>
    <variable name="groups" value="4"/>
    <size name="full" typical="20s"/>
  </variant>
  <variant name="process-8" title="8 groups of processes">
    <reference studies="l1tf">Hackbench: Count: 8 - Type: Process</reference>
    <variable name="mode" value="--process"/>
    <variable name="groups" value="8"/>
    <size name="full" typical="40s"/>
  </variant>
  <variant name="process-16" title="16 groups of processes">
    <reference studies="l1tf">Hackbench: Count: 16 - Type: Process</reference>
    <variable name="mode" value="--process"/>
    <variable name="groups" value="16"/>
    <size name="full" typical="80s"/>
  </variant>
  <variant name="process-32" title="32 groups of processes">
    <reference studies="mds taa">Hackbench: Count: 32 - Type: Process</reference>
    <variable name="mode" value="--process"/>
    <variable name="groups" value="32"/>
    <size name="full" typical="160s"/>
  </variant>
  <variant name="thread-4" title="4 groups of threads">
    <reference studies="l1tf">Hackbench: Count: 4 - Type: Thread</reference>
    <variable name="mode" value="--threads"/>
    <variable name="groups" value="4"/>
    <size name="full" typical="20s"/>
  </variant>
  <variant name="thread-8" title="8 groups of threads">
    <reference studies="l1tf">Hackbench: Count: 8 - Type: Thread</reference>
    <variable name="mode" value="--threads"/>
    <variable name="groups" value="8"/>
    <size name="full" typical="40s"/>
  </variant>
  <variant name="thread-16" title="16 groups of threads">
    <reference studies="l1tf">Hackbench: Count: 16 - Type: Thread</reference>
    <variable name="mode" value="--threads"/>
    <variable name="groups" value="16"/>
    <size name="full" typical="80s"/>
  </variant>
</workload>
