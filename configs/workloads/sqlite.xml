<?xml version="1.0" encoding="UTF-8"?>
<workload name="sqlite" class="storage" title="SQLite: insertions that each reach the disk"
          scratch="64M">
  <packages>sqlite3</packages>
  <variable name="passes" value="1"/>
  <variable name="seconds" value="0"/>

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

  <!-- A batch is fixed work on new databases. A quicker disk only finishes more batches. -->
  <command shell="bash"><![CDATA[
    insert() {
      for ((pass = 0; pass < passes; pass++)); do sqlite3 -bail "$1.db" <inserts.sql; done
    }
    batch() {
      local copy job started=()
      for ((copy = 1; copy <= copies; copy++)); do
        insert "$copy" &
        started+=($!)
      done
      for job in "${started[@]}"; do wait "$job"; done
    }
    TIMEFORMAT='Batch: %3R s'
    while :; do
      rm -f ./*.db
      time batch
      [ "$SECONDS" -lt "$seconds" ] || break
    done
  ]]></command>
  <fail-on pattern="(?i)\berror\b"/>
  <metric name="time" unit="s" better="lower" pattern="^Batch: (\S+) s$" matches="any"
          combine="mean"/>
  <check shell="sh">
    for copy in $(seq "$copies"); do
      [ "$(sqlite3 "$copy.db" 'SELECT count(*) FROM t')" -eq $((rows * passes)) ]
    done
  </check>

  <size name="smoke" time-limit="2m" typical="1s">
    <variable name="rows" value="20"/>
  </size>
  <size name="standard" typical="7s">
    <variable name="seconds" value="6"/>
  </size>
  <size name="full" time-limit="2h">
    <variable name="rows" value="2500"/>
    <variable name="passes" value="3"/>
  </size>

  <variant name="1" title="one database">
    <reference studies="l1tf meltdown">SQLite: Timed SQLite Insertions</reference>
    <variable name="copies" value="1"/>
    <size name="standard" title="batches of 250">
      <variable name="rows" value="250"/>
    </size>
    <size name="full" typical="60s"/>
  </variant>
  <variant name="64" title="64 databases at once">
    <reference studies="taa">SQLite: Threads / Copies: 64</reference>
    <variable name="copies" value="64"/>
    <size name="smoke" title="cut to 3">
      <variable name="copies" value="3"/>
    </size>
    <size name="standard" title="batches of 50 each">
      <variable name="rows" value="50"/>
    </size>
    <size name="full" typical="10m"/>
  </variant>
</workload>
