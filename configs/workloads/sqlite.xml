<?xml version="1.0" encoding="UTF-8"?>
<workload name="sqlite" class="storage" title="SQLite: insertions that each reach the disk"
          scratch="64M">
  <packages>sqlite3</packages>
  <!-- Without BEGIN, each INSERT is a transaction of its own. -->
  <file name="generate.sql">
    SELECT 'CREATE TABLE IF NOT EXISTS t (i SMALLINT, at TIMESTAMP, a VARCHAR(4), b VARCHAR(16));';
    WITH RECURSIVE seeded(n, x) AS (
      SELECT 1, 20180814 UNION ALL
      SELECT n + 1, x * 48271 % 2147483647 FROM seeded WHERE n != ${rows})
    SELECT printf('INSERT INTO t VALUES (%d, CURRENT_TIMESTAMP, ''%04d'', ''%016d'');',
                  n, x % 10000, x * 1000003) FROM seeded;
  </file>
  <setup shell="sh">sqlite3 -bail :memory: '.read generate.sql' >inserts.sql</setup>

  <!-- Each database is new, and has one process, which is given the insertions $1 times. -->
  <file name="job" executable="true"><![CDATA[
    #!/bin/bash
    set -euo pipefail
    rm -f ./*.db
    for ((pass = 0; pass < $1; pass++)); do echo .read inserts.sql; done >passes.sql
    started=() first=$EPOCHREALTIME
    for ((copy = 1; copy <= ${copies}; copy++)); do
      sqlite3 -bail "$copy.db" <passes.sql &
      started+=($!)
    done
    for job in "$${started[@]}"; do wait "$job"; done
    awk "BEGIN { printf \"Each pass: %.6f s\n\", ($EPOCHREALTIME - $first) / $1 }"
  ]]></file>
  <command shell="sh">./job "$(cat amount)"</command>
  <fail-on pattern="(?i)\berror\b"/>
  <metric name="time" unit="s" better="lower" pattern="^Each pass: (\S+) s$"/>
  <check shell="sh">
    for copy in $(seq "$copies"); do
      [ "$(sqlite3 "$copy.db" 'SELECT count(*) FROM t')" -eq $((rows * $(cat amount))) ]
    done
  </check>

  <size name="smoke" time-limit="2m" typical="1s">
    <variable name="rows" value="10"/>
    <file name="amount">2</file>
  </size>
  <size name="standard" title="the time of 50" typical="8s">
    <variable name="rows" value="50"/>
    <prepare>vmtax-agent bench size-batch seconds=5</prepare>
  </size>
  <size name="full" title="the time of 7,500" time-limit="2h">
    <variable name="rows" value="7500"/>
    <file name="amount">1</file>
  </size>

  <variant name="1" title="one database">
    <reference studies="l1tf meltdown">SQLite: Timed SQLite Insertions</reference>
    <variable name="copies" value="1"/>
    <size name="full" typical="60s"/>
  </variant>
  <variant name="64" title="64 databases at once">
    <reference studies="taa">SQLite: Threads / Copies: 64</reference>
    <variable name="copies" value="64"/>
    <size name="smoke" title="cut to 3">
      <variable name="copies" value="3"/>
    </size>
    <size name="full" typical="10m"/>
  </variant>
</workload>
