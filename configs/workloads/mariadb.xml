<?xml version="1.0" encoding="UTF-8"?>
<workload name="mariadb" class="service" title="MariaDB: mariadb-slap's generated reads and writes"
          scratch="512M">
  <packages>mariadb-server mariadb-client</packages>
  <!-- The log is small in the image. The server resizes it as it starts. -->
  <install name="mariadb">
    mariadb-install-db --no-defaults --datadir="$PWD/data" --tmpdir="$PWD" --skip-test-db \
      --skip-name-resolve --auth-root-authentication-method=normal \
      --innodb-log-file-size=4M --innodb-use-native-aio=0 >/dev/null
  </install>
  <variable name="log" value="96M"/>
  <variable name="iterations" value="1"/>
  <variable name="seconds" value="0"/>

  <setup>cp -R /opt/vmtax/mariadb/data data</setup>
  <server>
    <start>
      mariadbd --no-defaults --user=root --datadir=${scratch}/data --socket=${scratch}/socket
               --skip-networking --max-connections=300 --innodb-log-file-size=${log}
    </start>
    <probe>mariadb --no-defaults --socket=socket --user=root --execute='SELECT 1'</probe>
  </server>
  <!-- A batch is the same work on any number of vCPUs. More of them only finish more batches. -->
  <command shell="bash">
    while :; do
      mariadb-slap --no-defaults --socket=socket --user=root --concurrency="$clients" \
        --iterations="$iterations" --auto-generate-sql --number-int-cols=4 --number-char-cols=4 \
        --auto-generate-sql-add-autoincrement --auto-generate-sql-execute-number="$queries"
      [ "$SECONDS" -lt "$seconds" ] || break
    done
  </command>
  <!-- A client that fails ends early, and the time is printed all the same. -->
  <fail-on pattern="(?i)\berror\b|^mariadb-slap:"/>
  <require pattern="Number of clients running queries: ${clients}$"/>
  <require pattern="Average number of queries per client: ${queries}$"/>
  <variable name="queries" value="1000"/>
  <metric name="queries" unit="queries/s per client" better="higher" scale="1000" invert="true"
          pattern="Average number of seconds.*: (\S+) seconds$" matches="any" combine="mean"/>
  <!-- A client that is turned away tries again in silence, and its wait becomes part of the time. -->
  <check shell="bash">
    mariadb --no-defaults --socket=socket --user=root --skip-column-names \
      --execute="SHOW GLOBAL STATUS LIKE 'Connection_errors_max_connections'" >refused
    cat refused
    [ "$(cut -f2 refused)" -eq 0 ]
  </check>

  <size name="smoke" time-limit="2m" typical="2s" scratch="64M">
    <variable name="log" value="4M"/>
    <variable name="queries" value="20"/>
    <metric name="queries" unit="queries/s per client" better="higher" scale="20" invert="true"
            pattern="Average number of seconds.*: (\S+) seconds$" matches="any" combine="mean"/>
  </size>
  <size name="standard" typical="9s">
    <variable name="seconds" value="4"/>
  </size>
  <!-- The figure is the mean of the iterations, of which the reference has 200. -->
  <size name="full" time-limit="1h" typical="45s">
    <variable name="iterations" value="10"/>
  </size>

  <variant name="8" title="8 clients">
    <reference studies="l1tf">MariaDB: Clients: 8</reference>
    <variable name="clients" value="8"/>
    <!-- Two fast CPUs take 0.3 s for each 1,000 queries, and a batch should last over a second. -->
    <size name="standard">
      <variable name="queries" value="8000"/>
      <metric name="queries" unit="queries/s per client" better="higher" scale="8000" invert="true"
              pattern="Average number of seconds.*: (\S+) seconds$" matches="any" combine="mean"/>
    </size>
  </variant>
  <variant name="256" title="256 clients">
    <reference studies="taa">MariaDB: Clients: 256</reference>
    <variable name="clients" value="256"/>
    <size name="smoke" title="cut to 12">
      <variable name="clients" value="12"/>
    </size>
    <size name="standard">
      <variable name="queries" value="250"/>
      <metric name="queries" unit="queries/s per client" better="higher" scale="250" invert="true"
              pattern="Average number of seconds.*: (\S+) seconds$" matches="any" combine="mean"/>
    </size>
  </variant>
</workload>
