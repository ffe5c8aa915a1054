<?xml version="1.0" encoding="UTF-8"?>
<workload name="postgresql" class="service" title="PostgreSQL: pgbench">
  <packages>postgresql-15</packages>
  <install name="postgresql">
    PATH=/usr/lib/postgresql/15/bin:$PATH
    initdb --pgdata=data --username=bench --auth=trust --encoding=SQL_ASCII --locale=C \
      --no-sync >/dev/null
    printf '%s\n' "listen_addresses = ''" 'autovacuum = off' \
      'dynamic_shared_memory_type = mmap' >>data/postgresql.conf
    pg_ctl --pgdata=data --silent --log=/dev/null --wait start \
      --options="-k $PWD -c fsync=off -c wal_level=minimal -c max_wal_senders=0"
    trap 'pg_ctl --pgdata=data --silent --wait stop' EXIT
    pgbench --host="$PWD" --username=bench --initialize --quiet postgres
  </install>
  <variable name="bin" value="/usr/lib/postgresql/15/bin"/>
  <variable name="jobs" value="${threads}"/>
  <variable name="clients" value="${threads*4}"/>
  <environment name="PGHOST" value="${scratch}"/>
  <environment name="PGUSER" value="bench"/>
  <environment name="PGDATABASE" value="postgres"/>

  <setup>cp -R /opt/vmtax/postgresql/data data</setup>
  <setup>chmod 700 data</setup>
  <!-- The server refuses to run as root. -->
  <server>
    <start>
      unshare --map-user=65534 --map-group=65534
          ${bin}/postgres -D data -k ${scratch} -c max_connections=${threads*20}
    </start>
    <probe>${bin}/pg_isready --quiet</probe>
  </server>
  <command>
    ${bin}/pgbench --builtin=${script} --jobs=${jobs} --client=${clients} ${length} --random-seed=1
  </command>
  <fail-on pattern="(?i)\b(?:error|fatal|aborted)\b|^number of failed transactions: (?!0 )"/>
  <!-- Up to version 13 there are two such lines, and the other one includes connecting. -->
  <metric name="transactions" unit="transactions/s" better="higher"
          pattern="^tps = (\S+) \((?:without initial connection time|excluding connections establishing)\)$"/>

  <!-- The image's database has scale 1. -->
  <size name="smoke" time-limit="2m" typical="1s" scratch="128M">
    <variable name="clients" value="${threads*2}"/>
    <variable name="length" value="--transactions=25"/>
  </size>
  <size name="standard" typical="11s" scratch="2G">
    <prepare>${bin}/pgbench --initialize --quiet --scale=20</prepare>
    <prepare>${bin}/psql --command=CHECKPOINT</prepare>
    <variable name="length" value="--time=5"/>
  </size>
  <!-- The references derive the scale from the memory, which differs between the places. This is
       the L1TF study's. -->
  <size name="full" time-limit="30m" typical="90s" scratch="6G">
    <prepare>${bin}/pgbench --initialize --quiet --scale=141</prepare>
    <prepare>${bin}/psql --command=CHECKPOINT</prepare>
    <variable name="length" value="--time=60"/>
  </size>

  <variant name="read-only" title="read-only, normal load">
    <reference studies="l1tf mds taa">
      PostgreSQL pgbench: Scaling: Buffer Test - Test: Normal Load - Mode: Read Only
    </reference>
    <variable name="script" value="select-only"/>
  </variant>
  <variant name="read-write" title="read-write, normal load">
    <reference studies="l1tf mds taa">
      PostgreSQL pgbench: Scaling: Buffer Test - Test: Normal Load - Mode: Read Write
    </reference>
    <variable name="script" value="tpcb-like"/>
  </variant>
  <variant name="heavy-read-only" title="read-only, heavy contention">
    <reference studies="taa">
      PostgreSQL pgbench: Scaling: Buffer Test - Test: Heavy Contention - Mode: Read Only
    </reference>
    <variable name="script" value="select-only"/>
    <variable name="jobs" value="${threads*2}"/>
    <variable name="clients" value="${threads*16}"/>
    <size name="smoke">
      <variable name="clients" value="${threads*4}"/>
    </size>
  </variant>
  <variant name="heavy-read-write" title="read-write, heavy contention">
    <reference studies="taa">
      PostgreSQL pgbench: Scaling: Buffer Test - Test: Heavy Contention - Mode: Read Write
    </reference>
    <variable name="script" value="tpcb-like"/>
    <variable name="jobs" value="${threads*2}"/>
    <variable name="clients" value="${threads*16}"/>
    <size name="smoke">
      <variable name="clients" value="${threads*4}"/>
    </size>
  </variant>
</workload>
