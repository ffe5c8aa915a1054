<?xml version="1.0" encoding="UTF-8"?>
<workload name="postgresql" class="service" title="PostgreSQL: pgbench">
  <packages>postgresql</packages>
  <version pattern="\(PostgreSQL\) (\S+)">/opt/vmtax/postgresql/bin/postgres --version</version>
  <install name="postgresql">
    ln -s "$(ls -dv /usr/lib/postgresql/*/bin | tail -n 1)" bin
    PATH=$PWD/bin:$PATH
    initdb --pgdata=data --username=bench --auth=trust --encoding=SQL_ASCII --locale=C \
      --no-sync >/dev/null
    printf '%s\n' "listen_addresses = ''" 'autovacuum = off' \
      'dynamic_shared_memory_type = mmap' >>data/postgresql.conf
    pg_ctl --pgdata=data --silent --log=/dev/null --wait start \
      --options="-k $PWD -c fsync=off -c wal_level=minimal -c max_wal_senders=0"
    trap 'pg_ctl --pgdata=data --silent --wait stop' EXIT
    pgbench --host="$PWD" --username=bench --initialize --quiet postgres
  </install>
  <variable name="bin" value="/opt/vmtax/postgresql/bin"/>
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
  <!-- TPC-B's transaction. The built-in one has a branch for each 100,000 accounts, so that hundreds
       of clients would only wait for one another's rows. -->
  <file name="read-write.sql">
    \set aid random(1, 100000 * :scale)
    \set bid random(1, 1000 * :scale)
    \set tid random(1, 10000 * :scale)
    \set delta random(-5000, 5000)
    BEGIN;
    UPDATE pgbench_accounts SET abalance = abalance + :delta WHERE aid = :aid;
    SELECT abalance FROM pgbench_accounts WHERE aid = :aid;
    UPDATE pgbench_tellers SET tbalance = tbalance + :delta WHERE tid = :tid;
    UPDATE pgbench_branches SET bbalance = bbalance + :delta WHERE bid = :bid;
    INSERT INTO pgbench_history VALUES (:tid, :bid, :aid, :delta, CURRENT_TIMESTAMP);
    END;
  </file>
  <file name="read-only.sql">
    \set aid random(1, 100000 * :scale)
    SELECT abalance FROM pgbench_accounts WHERE aid = :aid;
  </file>
  <!-- The image's database has scale 1. -->
  <prepare shell="sh"><![CDATA[
    [ "$scale" -eq 1 ] || "$bin/pgbench" --initialize --quiet --scale="$scale"
    "$bin/psql" --quiet --set=ON_ERROR_STOP=1 <<END
      INSERT INTO pgbench_branches SELECT bid, 0 FROM generate_series($scale + 1, 1000 * $scale) bid;
      INSERT INTO pgbench_tellers
        SELECT tid, (tid + 9) / 10, 0 FROM generate_series(10 * $scale + 1, 10000 * $scale) tid;
      VACUUM ANALYZE pgbench_branches, pgbench_tellers;
      CHECKPOINT;
    END
  ]]></prepare>
  <!-- pgbench's time limit includes connecting, which takes seconds for a thousand clients. So it is
       timed beforehand and added, and only the seconds after the warm-up are counted. -->
  <prepare shell="bash"><![CDATA[
    "$bin/pgbench" --no-vacuum --file=read-only.sql --define=scale="$scale" --jobs="$jobs" \
      --client="$clients" --transactions=1 >/dev/null
    echo $((2 * SECONDS)) >allowance
  ]]></prepare>
  <command shell="bash"><![CDATA[
    "$bin/pgbench" --no-vacuum --file="$script" --define=scale="$scale" --jobs="$jobs" \
      --client="$clients" --random-seed=1 --progress=1 --progress-timestamp \
      --time=$(($(<allowance) + warm_up + seconds + 1)) 2>&1 |
      awk -v warm_up="$warm_up" '{ print }
        $1 == "progress:" {
          if (++lines > warm_up) { done += $4 * ($2 - before); taken += $2 - before }
          before = $2
        }
        END { if (taken) printf "After the warm-up: %.3f tps for %.1f s\n", done / taken, taken }'
  ]]></command>
  <fail-on pattern="(?i)\b(?:error|fatal|aborted)\b|^number of failed transactions: (?!0 )"/>
  <metric name="transactions" unit="transactions/s" better="higher"
          pattern="^After the warm-up: (\S+) tps "/>

  <size name="smoke" time-limit="2m" typical="4s" scratch="128M">
    <variable name="clients" value="${threads*2}"/>
    <variable name="scale" value="1"/>
    <variable name="warm_up" value="1"/>
    <variable name="seconds" value="2"/>
  </size>
  <size name="standard" typical="17s" scratch="3G">
    <variable name="scale" value="20"/>
    <variable name="warm_up" value="3"/>
    <variable name="seconds" value="7"/>
  </size>
  <!-- The references derive the scale from the memory, which differs between the places. This is
       the L1TF study's. -->
  <size name="full" time-limit="30m" typical="100s" scratch="8G">
    <variable name="scale" value="141"/>
    <variable name="warm_up" value="5"/>
    <variable name="seconds" value="60"/>
  </size>

  <variant name="read-only" title="read-only, normal load">
    <reference studies="l1tf mds taa">
      PostgreSQL pgbench: Scaling: Buffer Test - Test: Normal Load - Mode: Read Only
    </reference>
    <variable name="script" value="read-only.sql"/>
  </variant>
  <variant name="read-write" title="read-write, normal load">
    <reference studies="l1tf mds taa">
      PostgreSQL pgbench: Scaling: Buffer Test - Test: Normal Load - Mode: Read Write
    </reference>
    <variable name="script" value="read-write.sql"/>
  </variant>
  <variant name="heavy-read-only" title="read-only, heavy contention">
    <reference studies="taa">
      PostgreSQL pgbench: Scaling: Buffer Test - Test: Heavy Contention - Mode: Read Only
    </reference>
    <variable name="script" value="read-only.sql"/>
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
    <variable name="script" value="read-write.sql"/>
    <variable name="jobs" value="${threads*2}"/>
    <variable name="clients" value="${threads*16}"/>
    <size name="smoke">
      <variable name="clients" value="${threads*4}"/>
    </size>
  </variant>
  <!-- pgbench draws the moments of the requests beforehand, and counts each one's time from its
       moment. So a stall delays all the requests that it holds up, and not only one for each client. -->
  <variant name="paced" title="read-only, at a fixed rate">
    <variable name="rate" value="5000"/>
    <variable name="jobs" value="4"/>
    <variable name="clients" value="16"/>
    <command shell="bash"><![CDATA[
      "$bin/pgbench" --no-vacuum --file=read-only.sql --define=scale="$scale" --jobs="$jobs" \
        --client="$clients" --random-seed=1 --rate="$rate" --log --log-prefix=times \
        --time=$(($(<allowance) + warm_up + seconds))
      # A line has the transaction's microseconds in its third field, and its end in the next but one.
      sort -k5,5n -k6,6n times.* |
        awk -v warm_up="$warm_up" '{ at = $5 + $6 / 1e6 } NR == 1 { first = at }
          at >= first + warm_up { print $3 }' | sort -n |
        awk '{ times[NR] = $1; sum += $1 }
          END { if (NR) printf "median-us %d\nmean-us %.1f\np99-us %d\n",
                  times[int((NR + 1) / 2)], sum / NR, times[int((99 * NR + 99) / 100)] }'
    ]]></command>
    <metric name="median" unit="us" better="lower" pattern="^median-us (\S+)$"/>
    <metric name="mean" unit="us" better="lower" pattern="^mean-us (\S+)$" summary="false"/>
    <metric name="p99" unit="us" better="lower" pattern="^p99-us (\S+)$" summary="false"/>
    <size name="smoke">
      <variable name="rate" value="50"/>
      <variable name="jobs" value="1"/>
      <variable name="clients" value="2"/>
    </size>
  </variant>
</workload>
